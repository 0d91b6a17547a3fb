package timing

import (
	"encoding/binary"

	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/sbi"
)

// stream is where the instruction buffer has got to. How long an instruction
// waits for bytes that are in the cache is part of its Issue; here are the misses.
type stream struct {
	Next uint32 // the address after the last instruction
	// Page is the tag of the page being run, whose translation is kept, or zero.
	Page, Offset uint32

	// A prefetch may be under way, of the block before Awaited.
	Awaited uint32
	Arrives sbi.Cycle
}

// glance is how many blocks Begin looks at in one step.
const glance = 8

// inCache has, for each value of an Issue's blocks, what that many bytes of
// cache.present are when all hit; or for too many, what they never are.
var inCache = func() (masks [256]uint64) {
	for n := range masks {
		masks[n] = 2
		if n <= glance {
			masks[n] = 0x0101010101010101 >> (8 * (glance - n))
		}
	}
	return masks
}()

// Begin is an instruction's fetching and all of its work but its references.
func (m *Model) Begin(now sbi.Cycle, pc uint32, length uint8, issue Issue) int32 {
	var jumped uint32
	if pc != m.stream.Next {
		jumped = 1
	}
	m.stream.Next = pc + uint32(length)
	m.mix.count(issue)
	stall := issue.stall(jumped)
	m.stats.Instructions++
	m.stats.InstructionBytes += uint64(length)
	m.stats.Jumps += uint64(jumped)
	m.stats.Stalls[FetchStall] += sbi.Cycle(stall)
	cycles := int32(issue.cycles() + stall + jumped*m.costs.jump)

	if m.stream.Page == tag(pc) {
		first, want := (pc+m.stream.Offset)>>blockShift, inCache[issue.blocks()]
		if binary.LittleEndian.Uint64(m.cache.present[first:first+glance])&want == want {
			return cycles
		}
	}
	m.now = now
	m.fetchInstruction(pc, uint32(length), uint32(issue.blocks()))
	return cycles + int32(m.now-now)
}

// Last returns an address in the instruction that has just run, if pc follows
// it, or else pc.
func (m *Model) Last(pc uint32) uint32 {
	if pc == m.stream.Next {
		return pc - 1
	}
	return pc
}

// fetchInstruction waits for the blocks that an instruction lies in, and starts
// to fetch the first of the others that the cache lacks.
func (m *Model) fetchInstruction(pc, length, blocks uint32) {
	if m.stream.Page != tag(pc) {
		m.stats.PageCrossings++
		pa := m.translate(pc, false, &m.stats.FetchTranslationMisses)
		if pa >= m.memory {
			m.stream.Page = 0
			return
		}
		m.stream.Page, m.stream.Offset = tag(pc), pa-pc
	}
	pa := pc + m.stream.Offset
	for i := range blocks &^ straddles {
		block := pa>>blockShift + i
		if m.cache.present[block] != 0 {
			continue
		}
		if block<<blockShift >= pa+length {
			m.prefetch(block)
			return
		}
		m.stall(FetchStall, m.fetch(block, &m.stats.FetchMisses))
	}
	if blocks&straddles != 0 {
		here := mmu.PageSize - pc&mmu.OffsetMask
		m.fetchInstruction(pc+here, length-here, (length-here+blockMask)>>blockShift)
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
