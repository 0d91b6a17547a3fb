package timing

import (
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/sbi"
)

// Model is the processor's buffers and its share of the SBI.
//
// Its methods are told the time at which something begins, and return the
// cycles that it takes. Each has a short way for when everything hits.
type Model struct {
	stream stream
	cache  cache
	tb     translationBuffer
	bus    bus
	random random
	stats  Stats
	mix    mix

	costs  *Table
	config Config
	mmu    *mmu.MMU
	memory uint32    // its size
	now    sbi.Cycle // how far the reference in hand has got
}

// New returns a model whose buffers are empty. The config must pass its Check.
func New(config Config, costs *Table, unit *mmu.MMU, memory int) *Model {
	m := &Model{config: config, costs: costs, mmu: unit, memory: uint32(memory), random: random(config.Seed)}
	m.cache.init(config, memory)
	m.tb.init(config)
	m.Empty()
	return m
}

// Config returns the sizes.
func (m *Model) Config() Config { return m.config }

// Costs returns the table in use.
func (m *Model) Costs() *Table { return m.costs }

// SetCosts changes the table. Issues made before then are stale.
func (m *Model) SetCosts(costs *Table) { m.costs = costs }

// Empty forgets what the buffers hold and what the SBI is doing.
func (m *Model) Empty() {
	m.cache.empty()
	m.FlushAll()
	m.stream, m.bus = stream{}, bus{dmaFrom: sbi.Never}
}

// random is a linear congruential generator, with Knuth's constants for MMIX.
type random uint64

func (r *random) below(powerOfTwo uint32) uint32 {
	*r = *r*6364136223846793005 + 1442695040888963407
	return uint32(*r>>48) & (powerOfTwo - 1)
}

// Read is the reading of an operand of up to four bytes.
func (m *Model) Read(now sbi.Cycle, va, n uint32) int32 {
	if e := &m.tb.set(va)[0]; e.Tag == tag(va) && va&3+n <= 4 && m.cache.holds(va+e.Offset) {
		m.stats.Reads++
		return 1
	}
	return m.Reference(now, va, n, false, 1)
}

// Write is the writing of an operand of up to four bytes.
func (m *Model) Write(now sbi.Cycle, va, n uint32) int32 {
	if e := &m.tb.set(va)[0]; e.WriteTag == tag(va) && va&3+n <= 4 && va+e.Offset < m.memory {
		m.now = now
		m.writeMemory()
		return int32(m.now-now) + 1
	}
	return m.Reference(now, va, n, true, 1)
}

// Reference is the reading or writing of n bytes a longword at a time, with
// each taking so many cycles if it need not wait.
func (m *Model) Reference(now sbi.Cycle, va, n uint32, write bool, each uint32) int32 {
	m.now = now
	for ; n > 0; va += 4 {
		size := min(n, 4)
		if va&3+size > 4 {
			m.stats.Unaligned++
			m.stall(UnalignedStall, m.now+m.costs.unaligned)
			m.physical(m.translate(va+4, write, &m.stats.DataTranslationMisses), write)
			m.stall(UnalignedStall, m.now+1)
		}
		m.physical(m.translate(va, write, &m.stats.DataTranslationMisses), write)
		m.now += sbi.Cycle(each)
		n -= size
	}
	return int32(m.now - now)
}

// Physical is Reference for the control blocks, whose addresses are not translated.
func (m *Model) Physical(now sbi.Cycle, pa sbi.Addr, longwords int, write bool) int32 {
	m.now = now
	for i := range uint32(longwords) {
		m.physical(uint32(pa)+4*i, write)
		m.now++
	}
	return int32(m.now - now)
}

// Run is an instruction's reading or writing of n bytes of a string, which lie
// in one page of memory.
func (m *Model) Run(now sbi.Cycle, opcode isa.Opcode, va, n uint32, write bool) int32 {
	if n == 0 {
		return 0
	}
	m.now = now
	pa, cost := m.translate(va, write, &m.stats.DataTranslationMisses), m.costs.Of(opcode)
	longwords := uint64(va&3+n+3) / 4
	switch {
	case pa >= m.memory: // by a stale translation, which the guest should have flushed
		m.now += sbi.Cycle(n)
	case write:
		m.stats.Writes += longwords
		m.writeRun(max(cost.write*Ticks(n), ticks(sbi.Cycle(4*longwords))), pa&7+n)
	default:
		m.stats.Reads += longwords
		for block := pa &^ blockMask; block < pa+n; block += blockSize {
			m.readMemory(block, ReadStall, &m.stats.ReadMisses)
		}
		m.now += max((cost.read * Ticks(n)).Cycles(), 1)
	}
	return int32(m.now - now)
}

// Exception is the microcode's work to start a handler, apart from its references.
func (m *Model) Exception(interrupt bool) int32 {
	if interrupt {
		m.stats.Interrupts++
	} else {
		m.stats.Exceptions++
	}
	return int32(m.costs.exception)
}

// physical is a reference to one longword, but for the cycle that starts it.
func (m *Model) physical(pa uint32, write bool) {
	switch {
	case pa == unmapped:
	case pa >= m.memory:
		m.register(sbi.Addr(pa))
	case write:
		m.writeMemory()
	default:
		m.stats.Reads++
		m.readMemory(pa, ReadStall, &m.stats.ReadMisses)
	}
}

// readMemory waits for the block that holds pa, unless the cache has it.
func (m *Model) readMemory(pa uint32, why Stall, misses *uint64) {
	if !m.cache.holds(pa) {
		m.stall(why, m.fetch(pa>>blockShift, misses))
	}
}

// stall makes the processor wait until a time, if that has not passed.
func (m *Model) stall(why Stall, until sbi.Cycle) {
	wait := max(until-m.now, 0)
	m.stats.Stalls[why] += wait
	m.now += wait
}
