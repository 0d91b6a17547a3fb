package cpu

import (
	"encoding/binary"
	"unsafe"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/cpu/portable"
	"github.com/vax11/vax11/sbi"
)

// view returns the TLB's tables for the current mode.
func (c *CPU) view() *mmu.View {
	if c.idle.probing || c.intervening {
		return &c.s.TLB.Empty
	}
	return &c.s.TLB.Views[c.s.Mode()]
}

// translate finds va for a real reference, and enters its page in the TLB unless a probe for
// idleness is under way.
func (c *CPU) translate(va uint32, write bool) (sbi.Addr, mmu.Fault) {
	mode := c.s.Mode()
	t, fault := c.mmu.Translate(va, mode, write)
	if fault == 0 && !c.idle.probing {
		c.fill(mode, va, t, write)
	}
	return t.PA, fault
}

// fill enters a page in the TLB, leaving out watched bytes and, for writing, decoded code.
func (c *CPU) fill(mode isa.AccessMode, va uint32, t mmu.Translation, write bool) {
	if !c.ram.Holds(t.PA|mmu.OffsetMask, 1) {
		c.s.TLB.FillDevice(mode, write, va, t.PA)
		return
	}
	page, hole := &c.ram.Bytes()[t.PA&^mmu.OffsetMask], c.debug.watched(va, write)
	if write {
		c.unguard(int(t.PA >> mmu.PageShift))
		c.code.ClaimForWriting(c.op, t.PA, va, &hole)
	}
	c.s.TLB.Fill(mode, write, va, page, &hole)
	c.fillPageTable(va, t)
}

// fillPageTable enters the page of va's page table in the TLB, so that generated code can handle
// misses on neighbouring pages without returning to Go.
func (c *CPU) fillPageTable(va uint32, t mmu.Translation) {
	if c.native == nil || va >= mmu.SystemBase || !c.mmu.Enabled {
		return
	}
	entry := c.mmu.ProcessPTE(va)
	if _, ok := c.s.TLB.Views[isa.Kernel].Read.Find(entry, 4); !ok {
		c.fill(isa.Kernel, entry, mmu.Translation{PA: t.PTEAddr}, false)
	}
}

// located is an operand's physical addresses. Its first bytes are at pa[0], and if it
// crosses into another page the rest are at pa[1].
type located struct {
	pa    [2]sbi.Addr
	first uint32
}

func inOnePage(pa sbi.Addr, n uint32) located { return located{[2]sbi.Addr{pa}, n} }

func (p located) byteAt(i uint32) sbi.Addr {
	if i < p.first {
		return p.pa[0] + sbi.Addr(i)
	}
	return p.pa[1] + sbi.Addr(i-p.first)
}

// locate translates all of an operand. The fault, if any, names the page that failed.
func (c *CPU) locate(va, n uint32, write bool) (p located, fault mmu.Fault, at uint32) {
	p.first = mmu.InPage(va, n)
	if p.pa[0], fault = c.translate(va, write); fault != 0 || p.first == n {
		return p, fault, va
	}
	p.pa[1], fault = c.translate(va+p.first, write)
	return p, fault, va + p.first
}

// mustLocate is locate for a routine, which a fault abandons.
func (c *CPU) mustLocate(va, n uint32, write bool) located {
	p, fault, at := c.locate(va, n, write)
	if fault != 0 {
		panic(memoryException(fault, at))
	}
	return p
}

// reference does a memory operation that the TLB could not serve.
func (c *CPU) reference(op *micro.Op) *micro.Op {
	va := c.s.Address(op)
	n, write := op.Extent()
	if op.Attr&micro.Alone != 0 {
		if pa, ok := c.view().Table(write).FindDevice(va, n); ok {
			return c.transfer(op, inOnePage(pa, n), va, n)
		}
	}
	if p, ok := c.view().Table(write).FindPartial(va, n); ok {
		return portable.Reference(&c.s, op, p)
	}
	if c.idle.probing && !c.intervening { // a probe needs to see only what is written
		switch p, ok := c.s.TLB.Views[c.s.Mode()].Table(write).Find(va, n); {
		case ok && !write:
			return portable.Reference(&c.s, op, p)
		case ok && op.Link == nil:
			return c.transfer(op, inOnePage(sbi.Addr(uintptr(p)-uintptr(unsafe.Pointer(c.s.RAM))), n), va, n)
		}
	}
	if op.Link != nil {
		return c.restart(op) // it needed its own block before, and very likely does again
	}
	p, fault, at := c.locate(va, n, write)
	if fault != 0 {
		if op.Noted(micro.InLongword) {
			at &^= 3
		}
		c.fault(op, memoryException(fault, at))
		return nil
	}
	if _, ok := c.view().Table(write).Find(va, n); ok {
		return op
	}
	if op.Attr&(micro.Alone|micro.Checked) == 0 && c.mustRunAlone(p, va, n, write) {
		return c.restart(op)
	}
	return c.transfer(op, p, va, n)
}

// transfer does a memory operation whose operand has been located, and returns the next.
func (c *CPU) transfer(op *micro.Op, p located, va, n uint32) *micro.Op {
	switch {
	case op.Code == micro.Store:
		c.storeAt(p, va, n, c.s.Stored(op))
	case op.Noted(micro.InLongword) && !c.ram.Holds(p.pa[0], 1):
		portable.Loaded(&c.s, op, c.loadAt(inOnePage(p.pa[0]&^3, 4), va&^3, 4)>>(va&3*8))
	case !op.Code.Is(micro.Probe):
		portable.Loaded(&c.s, op, c.loadAt(p, va, n))
	}
	if !c.goesOn(op) && !c.timed() {
		c.s.Deadline, c.s.Budget = c.s.Now(), 0 // so that the engine comes back when the instruction ends
	}
	return op.Next()
}

// mustRunAlone reports whether the instruction that makes this reference needs a
// block of its own: it reaches a device, the running code, or something watched.
func (c *CPU) mustRunAlone(p located, va, n uint32, write bool) bool {
	for i, size := range [2]uint32{p.first, n - p.first} {
		if size > 0 && (!c.ram.Holds(p.pa[i], int(size)) || write && c.code.Holds(c.op.PC, p.pa[i], size)) {
			return true
		}
	}
	return c.debug.hit(va, n, write)
}

func (c *CPU) loadAt(p located, va, n uint32) (v uint64) {
	c.checkWatch(va, n, false)
	for i, width := uint32(0), uint32(0); i < n; i += width {
		width = busWidth(p.byteAt(i), n-i)
		v |= uint64(c.readFor(c.origin(), p.byteAt(i), width)) << (8 * i)
	}
	return v
}

func (c *CPU) storeAt(p located, va, n uint32, v uint64) {
	c.checkWatch(va, n, true)
	for i, width := uint32(0), uint32(0); i < n; i += width {
		width = busWidth(p.byteAt(i), n-i)
		c.writeFor(c.origin(), p.byteAt(i), width, uint32(v>>(8*i)))
	}
}

// busWidth returns how many of n bytes one aligned reference at pa can carry.
func busWidth(pa sbi.Addr, n uint32) uint32 {
	width := uint32(4)
	for width > n || uint32(pa)&(width-1) != 0 {
		width /= 2
	}
	return width
}

// read returns 1, 2, 4 or 8 bytes of virtual memory. Like all that follow, it
// is for routines, and abandons the instruction if it faults.
func (c *CPU) read(va, n uint32) uint64 {
	c.observeReference(va, n, false)
	if p, ok := c.view().Read.Find(va, n); ok {
		return binary.LittleEndian.Uint64((*[8]byte)(p)[:]) & (1<<(8*n) - 1) // within the slack after RAM
	}
	return c.loadAt(c.mustLocate(va, n, false), va, n)
}

// readLong is read for a longword.
func (c *CPU) readLong(va uint32) uint32 { return uint32(c.read(va, 4)) }

// write stores 1, 2, 4 or 8 bytes.
func (c *CPU) write(va, n uint32, v uint64) {
	c.observeReference(va, n, true)
	if p, ok := c.view().Write.Find(va, n); ok {
		mmu.Put(p, n, v)
	} else {
		c.storeAt(c.mustLocate(va, n, true), va, n, v)
	}
}

// writeLong is write for a longword.
func (c *CPU) writeLong(va, v uint32) { c.write(va, 4, uint64(v)) }

// probe checks that from 1 to 512 bytes may be read, or written.
func (c *CPU) probe(va, n uint32, write bool) {
	if _, ok := c.view().Table(write).Find(va, n); !ok {
		c.mustLocate(va, n, write)
	}
}

// faults reports whether a reference to va faults, and then takes the fault. The routine must return
// at once. A kernel's copies often fault, and this is far quicker than abandoning them by a panic.
func (c *CPU) faults(va uint32, write bool) bool {
	if _, ok := c.view().Table(write).Find(va, 1); ok {
		return false
	}
	_, fault := c.translate(va, write)
	if fault != 0 {
		c.fault(c.op, memoryException(fault, va))
	}
	return fault != 0
}

// span returns RAM itself, from va for n bytes or to the end of the page if that comes first. If
// write is set it takes them all to be written. It returns nil for I/O space: use read and write
// there.
func (c *CPU) span(va, n uint32, write bool) []byte {
	n = mmu.InPage(va, n)
	if p, ok := c.view().Table(write).Find(va, n); ok {
		c.observeRun(va, n, write)
		return unsafe.Slice((*byte)(p), n)
	}
	pa := c.mustLocate(va, n, write).pa[0]
	if !c.ram.Holds(pa, int(n)) {
		return nil
	}
	c.observeRun(va, n, write)
	c.checkWatch(va, n, write)
	if write {
		c.overwrite(pa, int(n))
	}
	return c.ram.Bytes()[pa:][:n]
}
