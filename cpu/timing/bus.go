package timing

import (
	"slices"

	"github.com/vax11/vax11/sbi"
)

// bus is the SBI and the memory behind it, which do one thing at a time. The
// write buffer holds one longword, so a write is over for the processor as soon
// as whatever went before it has finished.
type bus struct {
	free      Ticks // when the processor's last transfer ends
	transfers []sbi.DMA
	dmaFrom   Ticks // the first of their starts

	writeThrough Ticks // a copy from the table, for speed
}

const never = Ticks(sbi.Never)

// maxTransfers is more than the adaptors can have under way. A guest that
// starts and aborts them could otherwise make the list grow.
const maxTransfers = 16

// unibusSpace is where the UNIBUS adaptors' windows begin.
const unibusSpace sbi.Addr = 0x20100000

// Transfer is told of an adaptor's DMA, before it starts.
func (m *Model) Transfer(d sbi.DMA) {
	if d.Bytes <= 0 || d.Duration <= 0 {
		return
	}
	m.stats.AdaptorBytes += uint64(d.Bytes)
	m.stats.AdaptorBusy += (m.slot(d) * quadwords(d)).Cycles()
	b := &m.bus
	b.transfers = append(slices.Delete(b.transfers, 0, max(len(b.transfers)+1-maxTransfers, 0)), d)
	b.dmaFrom = min(b.dmaFrom, ticks(d.Start))
}

func quadwords(d sbi.DMA) Ticks { return Ticks(d.Bytes+7) / 8 }

// slot returns how long each quadword of a transfer holds the bus.
func (m *Model) slot(d sbi.DMA) Ticks {
	if d.ToMemory {
		return m.costs.dmaWrite
	}
	return m.costs.dmaRead
}

// acquire returns when the processor gets the bus, if it asks now.
func (m *Model) acquire(now sbi.Cycle) Ticks {
	start := max(ticks(now), m.bus.free)
	if start >= m.bus.dmaFrom {
		return m.waitForDMA(start)
	}
	return start
}

// occupy holds the bus from when it was acquired, and returns when it is free again.
func (m *Model) occupy(start, hold Ticks) Ticks {
	m.stats.ProcessorBusy += hold
	m.bus.free = start + hold
	return start + hold
}

// waitForDMA returns when the processor gets the bus that it wants at t. Adaptors have priority,
// and each takes the bus for one quadword at even intervals.
func (m *Model) waitForDMA(t Ticks) Ticks {
	b, asked := &m.bus, t
	b.transfers = slices.DeleteFunc(b.transfers, func(d sbi.DMA) bool { return d.Start+d.Duration <= asked.Cycles() })
	b.dmaFrom = never
	for _, d := range b.transfers {
		b.dmaFrom = min(b.dmaFrom, ticks(d.Start))
		if d.Start <= t.Cycles() {
			interval := max(ticks(d.Duration)/quadwords(d), 1)
			t += max(m.slot(d)-(t-ticks(d.Start))%interval, 0)
		}
	}
	m.stats.Contention += t - asked
	return t
}

func (m *Model) writeMemory() {
	m.stats.Writes++
	m.stall(WriteStall, m.bus.free.Cycles())
	m.occupy(m.acquire(m.now), m.costs.writeThrough)
}

// writeRun writes the quadwords that hold n bytes, evenly over a time.
func (m *Model) writeRun(time Ticks, n uint32) {
	m.stall(WriteStall, m.bus.free.Cycles())
	start, count := m.now, Ticks(n+7)/8
	if ticks(start)+time < m.bus.dmaFrom {
		m.stats.ProcessorBusy += count * min(m.costs.writeThrough, time/count)
		m.now += time.Cycles()
		m.bus.free = ticks(m.now)
		return
	}
	for i := range count {
		m.stall(WriteStall, m.bus.free.Cycles())
		m.occupy(m.acquire(m.now), min(m.costs.writeThrough, time/count))
		m.now += (time * (i + 1) / count).Cycles() - (time * i / count).Cycles()
	}
}

// register is a reference to I/O space, for which the processor always waits.
func (m *Model) register(pa sbi.Addr) {
	hold := m.costs.nexusRegister
	if pa >= unibusSpace {
		hold = m.costs.unibusRegister
	}
	m.stats.RegisterReferences++
	m.stall(RegisterStall, m.occupy(m.acquire(m.now), hold).Cycles())
}
