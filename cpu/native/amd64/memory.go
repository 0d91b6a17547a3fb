package amd64

import (
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/cpu/native/backend"
)

// checkedRange is a run of guest memory that has been checked, and that rcx leads to.
type checkedRange struct {
	base, index micro.Reg
	shift       uint8
	write       bool
	from, size  uint32 // as the operations' ImmB count; no size if nothing has been checked
	offset      int32  // of from, from rcx
}

// serves reports whether an operation needs no more than has been checked. A table for
// writing serves for reading too, but not the other way round.
func (h checkedRange) serves(op *micro.Op) bool {
	size, write := op.Extent()
	return h.size >= size && op.ImmB-h.from <= h.size-size &&
		h.base == op.B && h.index == op.X && h.shift == op.Scale() && (h.write || !write)
}

func (h checkedRange) absolute() bool { return h.base == micro.Zero && h.index == micro.Zero }

// needs returns the memory that operation i refers to. If it is a read, that
// includes what the reads just after it want from near by, such as other
// arguments or the rest of a frame, and then wider is set.
func (c *Compiler) needs(i int) (h checkedRange, wider bool) {
	op := c.op
	size, write := op.Extent()
	h = checkedRange{base: op.B, index: op.X, shift: op.Scale(), write: write, from: op.ImmB, size: size}
	for ; !write && h.index == micro.Zero && !h.absolute() && (!c.ops[i].Code.Is(micro.Control) || c.ops[i].Code == micro.Guard); i++ {
		next := &c.ops[i]
		if n, write := next.Extent(); next.Code.Is(micro.Memory) {
			from := h.from + uint32(min(int32(next.ImmB-h.from), 0))
			n = max(h.from-from+h.size, next.ImmB-from+n)
			if write || next.B != h.base || next.X != micro.Zero || n > copied || h.from-from > copied || next.ImmB-from > copied {
				break
			}
			h.from, h.size = from, n
		}
		// A branch may be the test that the rest is there to be read.
		if next.D == h.base && next.Code != micro.ProbeRead || next.Code.Is(micro.Conditional) && h.base < micro.AP {
			break
		}
	}
	return h, h.size > size
}

// address puts the operation's address, with another displacement, in a
// register. It may use rax and rcx.
func (c *Compiler) address(dst reg, displacement uint32) reg {
	op := c.op
	if op.X == micro.Zero {
		return c.load(dst, backend.Value{Reg: op.B, Imm: displacement})
	}
	base, index, scale := none, c.register(cell(op.X), rax), op.Scale()
	if op.B != micro.Zero {
		base = c.register(cell(op.B), rcx)
	}
	if scale > 3 {
		c.lea(4, rax, indexed(index, index, 0, 0))
		index, scale = rax, 3
	}
	c.lea(4, c.scratch(dst), indexed(base, index, scale, int32(displacement)))
	return dst
}

// find is the fast path. It sets rcx, and returns its jump for when the TLB
// does not hold the whole operand.
func (c *Compiler) find(h *checkedRange) (miss uint32) {
	t := tableOf(c.mode, h.write)
	if va := h.from; h.absolute() && va&mmu.OffsetMask+h.size <= mmu.PageSize {
		slot := int32(uint16(va >> mmu.PageShift))
		c.alu(cmp, 4, t.base.plus(4*slot), imm(va&^mmu.OffsetMask))
		miss = c.jump(notEqual, 0)
		c.mov(8, r(rcx), t.host.plus(8*slot))
		h.offset = int32(va & mmu.OffsetMask)
		return miss
	}
	c.rorx(4, rax, r(c.address(rcx, h.from)), mmu.PageShift)
	c.widen(false, 2, rax, r(rax))
	c.alu(sub, 4, r(rcx), t.base.by(rax, 2))
	c.alu(cmp, 4, r(rcx), imm(mmu.PageSize-h.size))
	miss = c.jump(above, 0)
	c.alu(add, 8, r(rcx), t.host.by(rax, 3))
	return miss
}

// lookUp is the slow path. Unless that fails too, it sets rcx as find would have.
func (c *Compiler) lookUp(h checkedRange, reason backend.Reason, retry uint32) {
	c.address(rcx, h.from)
	c.mov(4, r(rax), imm(h.size))
	c.call(c.memory.operand[c.mode][micro.Bit(h.write)])
	found := c.jump(aboveOrEqual, 0)
	c.site(reason, retry-origin)
	c.land(found)
	if h.offset != 0 {
		c.alu(sub, 8, r(rcx), imm(uint32(h.offset)))
	}
}

// reference compiles memory operation i of the block. It returns how many more
// it has compiled, because they write to what it has found.
func (c *Compiler) reference(i int) int {
	if c.checked.serves(c.op) {
		c.access()
		return 0
	}
	retry, last, reason := c.at, c.lastWriter(i), backend.Retry
	h, wider := c.needs(i)
	if wider {
		reason = backend.Interpret // what is missing may not be this operation's
	}
	miss := c.find(&h)
	rest := func() {
		c.op, c.checked = &c.ops[i], h
		c.access()
		c.lowerAll(i+1, last+1)
	}
	if !h.write {
		found := c.at
		c.aim(miss, c.cold(func() {
			c.lookUp(h, reason, retry)
			c.jump(always, found)
		}))
		rest()
		return 0
	}
	// What the slow path finds may be a copy of the ends of two pages, so it
	// has writes of its own, and then puts the copy back.
	var done uint32
	c.aim(miss, c.cold(func() {
		c.lookUp(h, reason, retry)
		rest()
		if c.checked.size != 0 && c.checked == h {
			c.call(c.memory.putBack)
		}
		done = c.jump(always, 0)
	}))
	rest()
	c.land(done)
	c.checked = checkedRange{}
	return last - i
}

// lastWriter returns the last operation that writes to what operation i finds.
func (c *Compiler) lastWriter(i int) int {
	switch op := &c.ops[i]; {
	case op.Code == micro.ProbeWrite && op.Moves() != 0:
		return i + op.Moves()
	case op.Code != micro.ProbeWrite && op.Code != micro.LoadModify:
		return i
	}
	next := i + 1
	for !c.ops[next].Code.Is(micro.MayExit) && c.ops[next].Attr&micro.First == 0 {
		next++
	}
	if c.ops[next].Code == micro.Store && c.ops[next].Attr&micro.Checked != 0 {
		return next
	}
	return i
}

// access does the operation on memory that has been checked.
func (c *Compiler) access() {
	op, at := c.op, mem(rcx, c.checked.offset+int32(c.op.ImmB-c.checked.from))
	switch {
	case op.Code.Is(micro.Probe):
	case op.Code == micro.Store:
		// A pair goes by halves, as it may have been written, or the host would stall.
		for i := range micro.Reg(op.Size+3) / 4 {
			c.copy(min(op.Size, 4), at.plus(4*int32(i)), backend.Value{Reg: op.A + i, Imm: op.ImmA})
		}
	case op.Size == 8: // into temporaries that have no host registers
		c.overwriting(op.D)
		c.overwriting(op.D + 1)
		c.mov(8, r(rax), at)
		c.mov(8, stored(op.D), r(rax))
	default:
		c.overwriting(op.D)
		c.widen(op.Code == micro.LoadSigned, op.Size, target(op.D), at)
		c.result(4, target(op.D))
	}
}
