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
	transfers []transfer
	dmaFrom   Ticks     // the first of their starts
	review    sbi.Cycle // when one of them may be over

	writeThrough Ticks // a copy from the table, for speed
}

// A transfer takes the bus for one quadword at even intervals.
type transfer struct {
	sbi.DMA
	interval Ticks
}

func (b *bus) snapshot() (all []sbi.DMA) {
	for _, t := range b.transfers {
		all = append(all, t.DMA)
	}
	return all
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
	b, interval := &m.bus, max(ticks(d.Duration)/quadwords(d), 1)
	b.transfers = append(slices.Delete(b.transfers, 0, max(len(b.transfers)+1-maxTransfers, 0)), transfer{d, interval})
	b.dmaFrom, b.review = min(b.dmaFrom, ticks(d.Start)), 0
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

// waitForDMA returns when the processor gets the bus that it wants at t. Adaptors have priority.
func (m *Model) waitForDMA(t Ticks) Ticks {
	b, asked := &m.bus, t
	if t.Cycles() >= b.review {
		b.dropFinished(t.Cycles())
	}
	for i := range b.transfers {
		if d := &b.transfers[i]; d.Start <= t.Cycles() {
			t += max(m.slot(d.DMA)-(t-ticks(d.Start))%d.interval, 0)
		}
	}
	m.stats.Contention += t - asked
	return t
}

func (b *bus) dropFinished(now sbi.Cycle) {
	b.transfers = slices.DeleteFunc(b.transfers, func(d transfer) bool { return d.Start+d.Duration <= now })
	b.dmaFrom, b.review = never, sbi.Never
	for _, d := range b.transfers {
		b.dmaFrom, b.review = min(b.dmaFrom, ticks(d.Start)), min(b.review, d.Start+d.Duration)
	}
}

// writeMemory is Write at any time, and returns when the processor may go on. An adaptor delays only the
// write buffer.
func (m *Model) writeMemory(now sbi.Cycle) sbi.Cycle {
	start := m.BusFree(now)
	m.Wait(start.Cycles() - now)
	if m.BeforeDMA(start) {
		m.Write(start)
	} else {
		m.Write(m.waitForDMA(start))
	}
	return start.Cycles()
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
