package timing

import (
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/sbi"
)

// Model is the processor's buffers and its share of the SBI.
//
// Its methods are told the time at which something begins, and return the time
// at which it ends. For when everything hits, the engine has the pieces of a fast
// path, each small enough to be inlined anywhere.
type Model struct {
	next    uint32  // the address after the last instruction
	entered Key     // of the page that is being run, or noAddress
	code    pageRow // of that page, which is not translated again until a jump
	cache   cache
	bus     bus
	mix     mix
	random  random
	stats   Stats

	costs  *Table
	config Config
	mmu    *mmu.MMU
	memory uint32    // its size
	now    sbi.Cycle // the time that the current reference has reached
	onMiss func(Miss, uint32)

	tb translationBuffer
}

// New returns a model whose buffers are empty. The config must pass its Check.
func New(config Config, costs *Table, unit *mmu.MMU, memory int) *Model {
	m := &Model{config: config, mmu: unit, memory: uint32(memory), random: random(config.Seed)}
	m.cache.init(config, memory)
	m.tb.init(config)
	m.Reset(costs)
	m.Empty()
	return m
}

// Costs returns the table in use.
func (m *Model) Costs() *Table { return m.costs }

// Full reports whether the statistics hold so many shapes of instruction that it is time to Reset.
func (m *Model) Full() bool { return len(m.mix.tallies) > maxShapes }

// Reset sets the table of costs and forgets the shapes. No earlier Issue may be used again.
func (m *Model) Reset(costs *Table) {
	m.stats, m.mix = m.Stats(), mix{tallies: map[shape]*[2]uint64{}}
	m.costs, m.bus.writeThrough = costs, costs.writeThrough
}

// Empty forgets what the buffers hold and what the SBI is doing.
func (m *Model) Empty() {
	m.cache.empty()
	m.FlushAll()
	m.next, m.entered, m.code = 0, noAddress, m.cache.row(0)
	m.bus = bus{dmaFrom: never, writeThrough: m.costs.writeThrough}
}

// random is a linear congruential generator, with Knuth's constants for MMIX.
type random uint64

func (r *random) below(powerOfTwo uint32) uint32 {
	*r = *r*6364136223846793005 + 1442695040888963407
	return uint32(*r>>48) & (powerOfTwo - 1)
}

// Read counts a read of up to a longword from a page that Reads it. That takes one cycle, after any Miss.
func (m *Model) Read() { m.stats.Reads++ }

// Miss returns how long that read waits if its block is absent.
func (m *Model) Miss(now sbi.Cycle, page *Page, va uint32) sbi.Cycle {
	wait := m.fill(now, m.cache.frame(page.row)+va&mmu.OffsetMask, ReadMiss) - now
	m.stats.Stalls[ReadStall] += wait
	return wait
}

// BusFree returns when a write that is made now can start, if that is BeforeDMA.
func (m *Model) BusFree(now sbi.Cycle) Ticks { return max(ticks(now), m.bus.free) }

// BeforeDMA reports whether no adaptor wants the bus until after a time.
func (m *Model) BeforeDMA(t Ticks) bool { return t < m.bus.dmaFrom }

// Write starts a write of up to a longword at the time that BusFree gave. The processor must Wait
// until then, and the write takes one more cycle.
func (m *Model) Write(start Ticks) {
	m.bus.free = start + m.bus.writeThrough
	m.mix.writes++
}

// Wait counts the cycles that a Write waits, and returns them.
func (m *Model) Wait(cycles sbi.Cycle) int32 {
	m.stats.Stalls[WriteStall] += cycles
	return int32(cycles)
}

// Reference times the reading or writing of n bytes, a longword at a time. Apart from stalls, a
// longword takes each cycles.
func (m *Model) Reference(now sbi.Cycle, va, n uint32, write bool, each uint32) sbi.Cycle {
	key, offset, longwords := KeyOf(va, 4), va&mmu.OffsetMask, sbi.Cycle(n+3)/4
	switch page := m.Page(key); {
	case offset+n > mmu.PageSize:
	case !write && page.Reads(key):
		m.stats.Reads += uint64(longwords)
		if page.Absent()&blocksOf(offset, n) == 0 {
			return now + longwords*sbi.Cycle(each)
		}
		for pa := m.cache.frame(page.row) + offset; longwords > 0; pa, longwords = pa+4, longwords-1 {
			now = m.readMemory(now, pa, ReadStall) + sbi.Cycle(each)
		}
		return now
	case write && page.Writes(key) && ticks(sbi.Cycle(each)) <= m.bus.writeThrough && m.BeforeDMA(m.BusFree(now+longestWrites)):
		// The bus sets the pace, so each write starts as the one before it ends.
		last := m.BusFree(now) + Ticks(longwords-1)*m.bus.writeThrough
		m.bus.free = last + m.bus.writeThrough
		m.mix.writes += uint64(longwords)
		m.Wait(last.Cycles() - now - (longwords-1)*sbi.Cycle(each))
		return last.Cycles() + sbi.Cycle(each)
	}
	for end := va + n; int32(end-va) > 0; va += 4 {
		now = m.upToLongword(now, va, min(end-va, 4), write) + sbi.Cycle(each)
	}
	return now
}

// longestWrites is more than it takes to write the largest frame.
const longestWrites = 256

// upToLongword adds the stalls of a reference to up to four bytes, which is made as two if they lie in
// two longwords.
func (m *Model) upToLongword(now sbi.Cycle, va, n uint32, write bool) sbi.Cycle {
	if va&3+n > 4 {
		m.stats.Unaligned++
		m.stats.Stalls[UnalignedStall] += m.costs.unaligned + 1
		now = m.virtual(now+m.costs.unaligned, va+4, write) + 1
	}
	return m.virtual(now, va, write)
}

// virtual adds the stalls of a reference to one longword.
func (m *Model) virtual(now sbi.Cycle, va uint32, write bool) sbi.Cycle {
	key := KeyOf(va, 1)
	switch page := m.Page(key); {
	case write && page.Writes(key):
		return m.writeMemory(now)
	case !write && page.Reads(key):
		if m.Read(); page.Absent()&Block(va) != 0 {
			now += m.Miss(now, page, va)
		}
		return now
	}
	m.now = now
	m.physical(m.translate(va, write, DataTranslationMiss), write)
	return m.now
}

// Physical is Reference for the control blocks, whose addresses are not translated.
func (m *Model) Physical(now sbi.Cycle, pa sbi.Addr, longwords int, write bool) sbi.Cycle {
	m.now = now
	for i := range uint32(longwords) {
		m.physical(uint32(pa)+4*i, write)
		m.now++
	}
	return m.now
}

// Run times an instruction's reading or writing of n bytes of a string, which lie in one page.
func (m *Model) Run(now sbi.Cycle, opcode isa.Opcode, va, n uint32, write bool) sbi.Cycle {
	if n == 0 {
		return now
	}
	m.now = now
	pa, cost := m.translate(va, write, DataTranslationMiss), m.costs.Of(opcode)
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
			m.now = m.readMemory(m.now, block, ReadStall)
		}
		m.now += max((cost.read * Ticks(n)).Cycles(), 1)
	}
	return m.now
}

// Exception times the microcode's work to start the handler whose address is at entry, apart from
// the frame that it pushes.
func (m *Model) Exception(now sbi.Cycle, entry sbi.Addr, interrupt bool) sbi.Cycle {
	if interrupt {
		m.stats.Interrupts++
	} else {
		m.stats.Exceptions++
	}
	return m.Physical(now+m.costs.exception, entry, 1, false)
}

// physical adds the stalls of a reference to one longword. The caller adds its one cycle.
func (m *Model) physical(pa uint32, write bool) {
	switch {
	case pa == unmapped:
	case pa >= m.memory:
		m.register(sbi.Addr(pa))
	case write:
		m.now = m.writeMemory(m.now)
	default:
		m.stats.Reads++
		m.now = m.readMemory(m.now, pa, ReadStall)
	}
}

// readMemory waits for the block that holds pa, unless the cache has it, and returns the time.
func (m *Model) readMemory(now sbi.Cycle, pa uint32, why Stall) sbi.Cycle {
	if m.cache.holds(pa >> blockShift) {
		return now
	}
	arrives := m.fill(now, pa, ReadMiss)
	m.stats.Stalls[why] += arrives - now
	return arrives
}

// fill brings the block that holds pa into the cache, and returns when it is there.
func (m *Model) fill(now sbi.Cycle, pa uint32, kind Miss) sbi.Cycle {
	if c, block := &m.cache, pa>>blockShift; c.sets != 0 {
		way := &c.blocks[block&(c.sets-1)*c.ways+m.random.below(c.ways)]
		if *way != 0 {
			c.markAbsent(*way - 1)
		}
		c.put(way, block)
	}
	m.mix.misses[kind]++
	start := m.BusFree(now)
	if m.onMiss != nil || !m.BeforeDMA(start) {
		m.report(kind)
		start = m.acquire(now)
	}
	return m.occupy(start, m.costs.readMiss).Cycles()
}

// stall makes the processor wait until a time, if that has not passed.
func (m *Model) stall(why Stall, until sbi.Cycle) {
	wait := max(until-m.now, 0)
	m.stats.Stalls[why] += wait
	m.now += wait
}
