package timing

import (
	"math/bits"

	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/sbi"
)

// This file follows the instruction buffer. How long an instruction waits for bytes that are in the
// cache is part of its Issue; here are the misses.

// Arrival is how control came to an instruction.
type Arrival uint8

// The ways of arriving.
const (
	FallenInto Arrival = iota
	JumpedTo
)

// Follows reports whether the instruction at pc is the one after the last, and so was not jumped
// to.
func (m *Model) Follows(pc uint32) bool { return pc == m.next }

// Enter is the fast path to translate the target of a jump, in a page that Reads it.
func (m *Model) Enter(p *Page) { m.entered, m.code = p.read, p.row }

// Entered reports whether a jump's target is in the page that is being run, and the translation buffer
// is known to hold that still.
func (m *Model) Entered(k Key) bool { return k == m.entered }

// Begin starts an instruction. The caller also counts it in its Tally, and takes its Cycles.
func (m *Model) Begin(pc uint32, length uint8) {
	m.next = pc + uint32(length)
	m.stats.Instructions++
}

// Absent has a bit for each block of the page that is being run that the cache lacks. An instruction
// that has any of them among its Blocks must Fetch them.
func (m *Model) Absent() uint64 { return m.code.absent() }

// AtEdge reports whether an instruction starts a page or runs on into another, and so has no fast path.
func AtEdge(issue *micro.Op) bool { return !mmu.SamePage(issue.PC-1, issue.End()-1) }

// Instruction is the slow path to start an instruction.
func (m *Model) Instruction(now sbi.Cycle, issue *micro.Op) sbi.Cycle {
	pc, length, how := issue.PC, uint32(issue.Len), JumpedTo
	if m.Follows(pc) {
		how = FallenInto
	}
	if how == JumpedTo || pc&mmu.OffsetMask == 0 {
		m.next = pc + 1 // so that a miss is this instruction's
		now = m.enterPage(now, pc)
	}
	m.Begin(pc, issue.Len)
	issue.Issued().Tally[how]++
	work, end := sbi.Cycle(issue.Issued().Cycles[how]), pc&mmu.OffsetMask+length
	now += m.Fetch(now, issue.Issued().Blocks, end, work)
	if end > mmu.PageSize {
		now = m.enterPage(now, pc+length)
		now += m.Fetch(now, blocksOf(0, end-mmu.PageSize), end-mmu.PageSize, work)
	}
	return now + work
}

func (m *Model) enterPage(now sbi.Cycle, pc uint32) sbi.Cycle {
	m.now, m.entered = now, noAddress
	if pa := m.translate(pc, false, FetchTranslationMiss); pa < m.memory {
		m.code = m.cache.row(pa)
	}
	return m.now
}

// Last returns an address in the instruction that has just run, if pc follows
// it, or else pc.
func (m *Model) Last(pc uint32) uint32 {
	if m.Follows(pc) {
		return pc - 1
	}
	return pc
}

// Fetch reads those of an instruction's blocks that are absent, and returns how long it waits. It
// ends at an offset in the page. A block beyond that arrives while the instruction works, and we
// allow a further cycle for each byte of code before that block is needed.
func (m *Model) Fetch(now sbi.Cycle, blocks uint64, end uint32, work sbi.Cycle) sbi.Cycle {
	began, frame := now, m.cache.frame(m.code)
	for missing := blocks & m.Absent(); missing != 0; {
		at := uint32(bits.TrailingZeros64(missing)) * blockSize
		arrives := m.fill(now, frame+at, FetchMiss)
		if at >= end {
			now = max(now, arrives-work-sbi.Cycle(at-end))
			break
		}
		later := missing ^ -missing
		if m.cache.sets < pageBlocks { // one of the page's blocks may have replaced another
			missing = blocks & m.Absent()
		}
		now, missing = arrives, missing&later
	}
	m.stats.Stalls[FetchStall] += now - began
	return now - began
}
