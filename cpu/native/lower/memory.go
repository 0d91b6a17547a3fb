package lower

import (
	"slices"

	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/cpu/native/ssa"
)

// contents is a value that is known to be in guest memory, in its low bytes.
type contents struct {
	span
	value ssa.Value
}

// operand returns the memory that the operation refers to.
func (c *Compiler) operand(size uint32) span {
	op, f := c.op, &c.f
	b, x, scale := c.b(), c.get(op.X), op.Scale()
	if scale > 3 {
		b, x = f.Index(b, x, scale), ssa.Zero
	}
	base, from := f.Split(b)
	index, step := f.Split(x)
	s := span{anchor{base, index, scale}, from + step<<scale, size}
	switch {
	case index == ssa.None:
		s.scale = 0
	case base == ssa.None && scale == 0:
		s.anchor = anchor{base: index}
	}
	return s
}

func (c *Compiler) reference() {
	op := c.op
	size, write := op.Extent()
	s, how := c.operand(size), accessFor(write)
	if op.Code == micro.Load && c.pinned(s) {
		return
	}
	if table := (span{from: op.ImmB, size: op.ImmA}); op.Noted(micro.InTable) && table.fixed() && c.care&crossing == 0 {
		c.set(op.D, c.loadEntry(table))
		return
	}
	if op.Noted(micro.Usually) && c.care&unusual == 0 && c.first != nil {
		c.set(op.D, c.loadUsual(s))
		return
	}
	if op.Code.Is(micro.Probe) || size == 8 || write {
		c.probe(s, how)
	}
	for i := uint32(0); i < size && !op.Code.Is(micro.Probe); i += 4 {
		if cell, long := micro.Reg(i/4), s.part(i, min(size, 4)); op.Code == micro.Store {
			c.store(long, c.f.Plus(c.get(op.A+cell), op.ImmA))
		} else {
			c.set(op.D+cell, c.load(long, op.Code == micro.LoadSigned))
		}
	}
}

// maybeDevice lowers a reference that is likely to miss in the TLB, and that the processor then makes.
func (c *Compiler) maybeDevice() {
	size, write := c.op.Extent()
	c.first = nil
	c.newWindow(c.operand(size), accessFor(write), c.block.Mode, Routine)
	c.reference()
}

// loadUsual relies on a load's giving its usual value, so that the host need not wait for it. That is
// how a RET's count of arguments is kept from holding up every later use of the stack.
func (c *Compiler) loadUsual(s span) ssa.Value {
	v, usual := c.load(s, false), c.f.Long(c.op.ImmA)
	if _, known := c.f.Constant(v); known {
		return v
	}
	c.rely(ssa.Longs(micro.Eql, v, usual), unusual)
	return usual
}

// loadEntry lowers a load from a CASE's table. That is found in the TLB without waiting for the index.
func (c *Compiler) loadEntry(table span) ssa.Value {
	op, f, w := c.op, &c.f, c.window(table, reading)
	return f.LoadAt(w.host, f.Index(f.Long(table.from&mmu.OffsetMask), c.get(op.X), op.Scale()), op.Size, true)
}

// pinned lowers a load that a flow is specialised for, such as an entry mask, if that is from a page
// of code. It is then enough to check that the page is mapped, as a call has to anyway.
func (c *Compiler) pinned(s span) bool {
	if c.op.Attr&micro.InCode == 0 || !s.fixed() || c.care&unsure != 0 {
		return false
	}
	v, page := c.code.Pin(s.from, s.size, c.block.Mode, c.block.Key)
	if page == nil {
		return false
	}
	if !slices.Contains(c.pages, page) {
		c.checkPage(page, c.block.Key.Tag(s.from), c.exitBefore(Before, unsure))
	}
	c.set(c.op.D, c.f.Long(v))
	return true
}

// byBytes reports whether an operand has to be taken apart.
func (c *Compiler) byBytes(s span, how access) bool {
	return c.care&unaligned != 0 && s.size > 1 && c.covering(s, how) == nil
}

func (c *Compiler) load(s span, signed bool) (v ssa.Value) {
	f, size := &c.f, uint8(s.size)
	if i := slices.IndexFunc(c.known, func(k contents) bool { return k.anchor == s.anchor && k.from == s.from && k.size >= s.size }); i >= 0 {
		v = c.known[i].value
	} else if c.byBytes(s, reading) {
		v = ssa.Zero
		for i := range s.size {
			v = f.Do(ssa.Or, 4, v, f.With(ssa.Shl, 4, c.load(s.part(i, 1), false), int64(8*i)))
		}
	} else {
		host, at := c.reach(s, reading)
		v = f.Load(host, at, size, signed)
		c.known = append(c.known, contents{s, v})
	}
	if signed {
		return f.Extend(v, size, 4)
	}
	return f.Truncate(v, size)
}

func (c *Compiler) store(s span, v ssa.Value) {
	if c.byBytes(s, writing) {
		for i := range s.size {
			c.store(s.part(i, 1), c.f.With(ssa.Shr, 4, v, int64(8*i)))
		}
		return
	}
	host, at := c.reach(s, writing)
	c.f.Store(host, at, uint8(s.size), v)
	c.wrote(s)
	c.known = append(c.known, contents{s, v})
}

// wrote forgets what a store may have changed.
func (c *Compiler) wrote(s span) {
	c.first, c.stored = nil, true
	c.known = slices.DeleteFunc(c.known, func(k contents) bool { return k.overlaps(s) })
}
