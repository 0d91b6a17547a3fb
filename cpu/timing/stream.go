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

	// A prefetch may be under way, of the block before Awaited.
	Awaited uint32
	Arrives sbi.Cycle
}

// Arrival is how control came to an instruction.
type Arrival uint8

// The ways of arriving.
const (
	FallenInto Arrival = iota
	JumpedTo
)

// Follows reports whether the instruction at pc is FallenInto.
func (m *Model) Follows(pc uint32) bool { return pc == m.stream.Next }

// Fetched reports whether it and the prefetching behind it all hit.
func (m *Model) Fetched(pc uint32, issue Issue) bool {
	return m.running.run(pc) >= uint32(issue.blocks())
}

// Jump is the short way to translate the address of one that is JumpedTo. If it
// reports that there is none, it has done nothing.
func (m *Model) Jump(pc uint32) bool {
	e := &m.tb.recent[slot(pc)]
	if e.read != pc&pageMask {
		return false
	}
	m.running, m.stream.Frame = e.blocks, m.tb.frames[slot(pc)]
	return true
}

// Begin returns the cycles of a Fetched instruction, apart from its references.
func (m *Model) Begin(pc uint32, length uint8, issue Issue, how Arrival) sbi.Cycle {
	m.stream.Next = pc + uint32(length)
	m.stats.Instructions++
	m.mix.counts[issue>>shapeShift][how]++
	return sbi.Cycle(uint16(issue >> (cyclesBits * how)))
}

// Instruction is the long way to do all of that.
func (m *Model) Instruction(now sbi.Cycle, pc uint32, length uint8, issue Issue) sbi.Cycle {
	m.now = now
	how := JumpedTo
	if m.Follows(pc) {
		how = FallenInto
	}
	if how == JumpedTo || pc&mmu.OffsetMask == 0 {
		m.enterPage(pc)
	}
	m.fetchBlocks(pc, uint32(length), uint32(issue.blocks()&^atEdge))
	if over := int32(pc&mmu.OffsetMask) + int32(length) - mmu.PageSize; over > 0 {
		m.enterPage(pc + uint32(length))
		m.fetchBlocks(0, uint32(over), uint32(over+blockMask)>>blockShift)
	}
	return m.now + m.Begin(pc, length, issue, how)
}

func (m *Model) enterPage(pc uint32) {
	if pa := m.translate(pc, false, &m.stats.FetchTranslationMisses); pa < m.memory {
		m.run(pa & pageMask)
	}
}

func (m *Model) run(frame uint32) { m.running, m.stream.Frame = m.cache.page(frame), frame }

// Last returns an address in the instruction that has just run, if pc follows
// it, or else pc.
func (m *Model) Last(pc uint32) uint32 {
	if m.Follows(pc) {
		return pc - 1
	}
	return pc
}

// fetchBlocks waits for the blocks that an instruction lies in, and starts to
// fetch the first of the others that the cache lacks.
func (m *Model) fetchBlocks(pc, length, blocks uint32) {
	pa := m.stream.Frame + pc&mmu.OffsetMask
	for i := m.running.run(pc); i < blocks; i++ {
		switch block := pa>>blockShift + i; {
		case m.cache.present[block] != 0:
		case block<<blockShift >= pa+length:
			m.prefetch(block)
			return
		default:
			m.stall(FetchStall, m.fetch(block, &m.stats.FetchMisses))
		}
	}
}

// prefetch asks for a block ahead of need. It enters the cache when next looked
// for, so that until it has come, whatever wants it takes the long way.
func (m *Model) prefetch(block uint32) {
	switch s := &m.stream; {
	case s.Awaited != 0 && s.Arrives > m.now:
	case s.Awaited == block+1:
		m.receive()
	default:
		m.receive()
		m.stats.FetchMisses++
		s.Awaited, s.Arrives = block+1, m.occupy(m.costs.readMiss).Cycles()
	}
}

// receive puts the block that was prefetched in the cache.
func (m *Model) receive() {
	if block := m.stream.Awaited; block != 0 {
		m.stream.Awaited = 0
		m.cache.fill(block-1, &m.random)
	}
}

// fetch brings a block into the cache, and returns when it is there.
func (m *Model) fetch(block uint32, misses *uint64) sbi.Cycle {
	awaited := m.stream.Awaited == block+1
	m.receive()
	if awaited {
		return m.stream.Arrives
	}
	m.cache.fill(block, &m.random)
	*misses++
	return m.occupy(m.costs.readMiss).Cycles()
}
