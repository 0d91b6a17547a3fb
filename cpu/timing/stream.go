package timing

import (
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

// Fetched reports whether the cache holds an instruction and the bytes prefetched after it.
func (m *Model) Fetched(pc uint32, issue Issue) bool {
	return m.cache.holdsAll(m.stream.Frame+pc&mmu.OffsetMask, issue.blocks())
}

// Jump is the fast path to translate the target of a jump. If it returns false it has done nothing.
func (m *Model) Jump(pc uint32) bool {
	e := &m.tb.recent[slot(pc)]
	if e.read != pc&pageMask {
		return false
	}
	m.stream.Frame = e.frame
	return true
}

// Begin returns the cycles of a Fetched instruction, apart from its references.
func (m *Model) Begin(pc uint32, length uint8, issue Issue, how Arrival) sbi.Cycle {
	m.stream.Next = pc + uint32(length)
	m.stats.Instructions++
	m.mix.counts[issue>>shapeShift][how]++
	return sbi.Cycle(uint16(issue >> (cyclesBits * how)))
}

// Instruction is the slow path, which does the work of Follows, Jump, Fetched and Begin.
func (m *Model) Instruction(now sbi.Cycle, pc uint32, length uint8, issue Issue) sbi.Cycle {
	m.now = now
	how := JumpedTo
	if m.Follows(pc) {
		how = FallenInto
	}
	if how == JumpedTo || pc&mmu.OffsetMask == 0 {
		m.stream.Next = pc + 1 // so that a miss is this instruction's
		m.enterPage(pc)
	}
	work := m.Begin(pc, length, issue, how)
	m.fetchBlocks(pc, uint32(length), uint32(issue.blocks()&^atEdge), work)
	if over := int32(pc&mmu.OffsetMask) + int32(length) - mmu.PageSize; over > 0 {
		m.enterPage(pc + uint32(length))
		m.fetchBlocks(0, uint32(over), uint32(over+blockMask)>>blockShift, work)
	}
	return m.now + work
}

func (m *Model) enterPage(pc uint32) {
	if pa := m.translate(pc, false, &m.stats.FetchTranslationMisses); pa < m.memory {
		m.stream.Frame = pa & pageMask
	}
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
func (m *Model) fetchBlocks(pc, length, blocks uint32, work sbi.Cycle) {
	pa := m.stream.Frame + pc&mmu.OffsetMask
	for i := range blocks {
		at := pa&^blockMask + i*blockSize
		if m.cache.holds(at) {
			continue
		}
		m.missed(&m.stats.FetchMisses)
		arrives := m.fetch(at)
		if ahead := int32(at - pa - length); ahead >= 0 {
			m.stall(FetchStall, arrives-work-sbi.Cycle(ahead))
			return
		}
		m.stall(FetchStall, arrives)
	}
}
