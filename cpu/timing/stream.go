package timing

import (
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/sbi"
)

// stream is where the instruction buffer has got to. How long an instruction
// waits for bytes that are in the cache is part of its Issue; here are the misses.
type stream struct {
	Next uint32 // the address after the last instruction
	// Frame is the page that is being run. It is not translated again until a jump.
	Frame uint32
}

// Arrival is how control came to an instruction.
type Arrival uint8

// The ways of arriving.
const (
	FallenInto Arrival = iota
	JumpedTo
)

// Follows reports whether the instruction at pc is the one after the last, and so was not jumped
// to.
func (m *Model) Follows(pc uint32) bool { return pc == m.stream.Next }

func (m *Model) setStream(s stream) { m.stream, m.code = s, m.cache.row(s.Frame) }

// Enter is the fast path to translate the target of a jump, in a page that Reads it.
func (m *Model) Enter(p *Page) { m.stream.Frame, m.code = p.frame, p.row }

// Cached says which of the blocks from pc on are in the cache. See Needs.
//
//go:nocheckptr
func (m *Model) Cached(pc uint32) uint64 { return *(*uint64)(m.code.at(pc)) }

// Begin starts an instruction. The caller also adds one to its Tally.
func (m *Model) Begin(pc uint32, length uint8) {
	m.stream.Next = pc + uint32(length)
	m.stats.Instructions++
}

// Tally returns the counts of the instructions like this one, by Arrival.
func (m *Model) Tally(issue *micro.Op) *[2]uint64 { return &m.mix.counts[issue.ImmB>>blocksBits] }

// Instruction is the slow path to start an instruction.
func (m *Model) Instruction(now sbi.Cycle, issue *micro.Op) sbi.Cycle {
	pc, length, how := issue.PC, issue.Len, JumpedTo
	if m.Follows(pc) {
		how = FallenInto
	}
	if how == JumpedTo || pc&mmu.OffsetMask == 0 {
		m.stream.Next = pc + 1 // so that a miss is this instruction's
		now = m.enterPage(now, pc)
	}
	m.Begin(pc, length)
	m.Tally(issue)[how]++
	work := sbi.Cycle(Cycles(issue, how))
	now = m.fetchBlocks(now, pc, uint32(length), uint32(blocksOf(issue)&^atEdge), work)
	if over := int32(pc&mmu.OffsetMask) + int32(length) - mmu.PageSize; over > 0 {
		now = m.enterPage(now, pc+uint32(length))
		now = m.fetchBlocks(now, 0, uint32(over), uint32(over+blockMask)>>blockShift, work)
	}
	return now + work
}

func (m *Model) enterPage(now sbi.Cycle, pc uint32) sbi.Cycle {
	if p := m.Page(pc); p.Reads(pc, 1) {
		m.Enter(p)
		return now
	}
	m.now = now
	if pa := m.translate(pc, false, &m.stats.FetchTranslationMisses); pa < m.memory {
		m.setStream(stream{m.stream.Next, pa & pageMask})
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

// fetchBlocks reads the cache blocks that an instruction and its prefetching miss. A block beyond
// the instruction arrives while the instruction works, and we allow a further cycle for each byte
// of code before that block is needed.
func (m *Model) fetchBlocks(now sbi.Cycle, pc, length, blocks uint32, work sbi.Cycle) sbi.Cycle {
	pa, began := m.stream.Frame+pc&mmu.OffsetMask, now
	for at, end := pa&^blockMask, pa&^blockMask+blocks*blockSize; ; at += blockSize {
		if at += m.cache.heldFrom(at) * blockSize; at >= end {
			break
		}
		if m.cache.holds(at) { // past the last that heldFrom looks at
			continue
		}
		m.missed(&m.stats.FetchMisses)
		arrives := m.fetch(now, at)
		if ahead := int32(at - pa - length); ahead >= 0 {
			now = max(now, arrives-work-sbi.Cycle(ahead))
			break
		}
		now = arrives
	}
	m.stats.Stalls[FetchStall] += now - began
	return now
}
