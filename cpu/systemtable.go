package cpu

import (
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/sbi"
)

// Kernels use TBIA thousands of times a second, and then spend much of their time filling the TLB
// again with translations that have not changed. So the frames that hold the system page table are
// guarded: the TLB allows no write to them. TBIA keeps what a guarded frame maps, and the first write
// to that frame flushes it instead. So a translation may go sooner than the guest asks, as it may on
// the 780, but never later.
type systemTable struct {
	base, length uint32 // what SBR and SLR were when the frames were guarded
	first, end   int    // those frames
	written      []int  // the ones that have lost their guards since the last TBIA
}

// invalidateAll does TBIA to the soft TLB.
func (c *CPU) invalidateAll() {
	t := &c.systemTable
	if t.base == c.mmu.SBR && t.length == c.mmu.SLR && c.mmu.Enabled {
		for _, frame := range t.written {
			c.flushMappedBy(frame)
			c.guard(frame)
		}
		t.written = t.written[:0]
		c.s.TLB.FlushProcess()
		return
	}
	c.resetTLB()
	start, size := sbi.Addr(c.mmu.SBR)&sbi.AddrMask, 4*int(min(c.mmu.SLR, lengthMask))
	if !c.mmu.Enabled || !c.ram.Holds(start, size) {
		return
	}
	t.base, t.length = c.mmu.SBR, c.mmu.SLR
	t.first, t.end = int(start>>mmu.PageShift), min((int(start)+size+mmu.OffsetMask)>>mmu.PageShift, len(c.s.Frames))
	for frame := t.first; frame < t.end; frame++ {
		c.guard(frame)
	}
}

// resetTLB empties the soft TLB and forgets the guards, so that what it holds from now on does not depend on the past.
func (c *CPU) resetTLB() {
	c.s.TLB.FlushAll()
	c.systemTable = systemTable{}
}

func (c *CPU) guard(frame int) {
	c.s.Protect(frame)
	c.s.Frames[frame].Guarded = 1
}

// unguard is told that a frame is about to be written, or has been.
func (c *CPU) unguard(frame int) {
	if f, t := &c.s.Frames[frame], &c.systemTable; f.Guarded != 0 {
		if f.Guarded = 0; frame >= t.first && frame < t.end {
			c.flushMappedBy(frame)
			t.written = append(t.written, frame)
		}
	}
}

// unguardBytes is unguard for the frames that hold n bytes.
func (c *CPU) unguardBytes(pa sbi.Addr, n int) {
	t := &c.systemTable
	for frame := max(int(pa>>mmu.PageShift), t.first); frame < t.end && frame<<mmu.PageShift < int(pa)+n; frame++ {
		c.unguard(frame)
	}
}

func (c *CPU) flushMappedBy(frame int) {
	entry := (frame<<mmu.PageShift - int(sbi.Addr(c.systemTable.base)&sbi.AddrMask)) / 4
	c.s.TLB.FlushSystem(uint32(entry) << mmu.PageShift)
}
