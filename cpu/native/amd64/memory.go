package amd64

import (
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/cpu/native/backend"
)

// held is a run of guest memory that has been checked, and that rcx leads to.
type held struct {
	base, index micro.Reg
	shift       uint8
	write       bool
	from, size  uint32 // as the operations' ImmB count; no size if nothing is held
	offset      int32  // of from, from rcx
}

// serves reports whether an operation needs no more than is held. A table for
// writing serves for reading too, but not the other way round.
func (h held) serves(op *micro.Op) bool {
	size, write := op.Extent()
	return h.size >= size && op.ImmB-h.from <= h.size-size &&
		h.base == op.B && h.index == op.X && h.shift == op.Shift && (h.write || !write)
}

// address puts the operation's address in a register, and may use rax and rcx.
func (c *Compiler) address(dst reg) reg {
	op := c.op
	if op.X == micro.Zero {
		return c.load(dst, c.b())
	}
	base, index, scale := none, c.register(cell(op.X), rax), op.Shift
	if op.B != micro.Zero {
		base = c.register(cell(op.B), rcx)
	}
	if scale > 3 {
		c.lea(4, rax, indexed(index, index, 0, 0))
		index, scale = rax, 3
	}
	c.lea(4, c.scratch(dst), indexed(base, index, scale, int32(op.ImmB)))
	return dst
}

// find is the fast path. It sets rcx, and returns its jump for when the TLB
// does not hold the whole operand.
func (c *Compiler) find() (miss uint32, h held) {
	op := c.op
	size, write := op.Extent()
	t := tableOf(c.mode, write)
	h = held{base: op.B, index: op.X, shift: op.Shift, write: write, from: op.ImmB, size: size}
	if va := op.ImmB; op.B == micro.Zero && op.X == micro.Zero && va&mmu.OffsetMask+size <= mmu.PageSize {
		slot := int32(uint16(va >> mmu.PageShift))
		c.alu(cmp, 4, t.base.plus(4*slot), imm(va&^mmu.OffsetMask))
		miss = c.jump(notEqual, 0)
		c.mov(8, r(rcx), t.host.plus(8*slot))
		h.offset = int32(va & mmu.OffsetMask)
		return miss, h
	}
	c.rorx(4, rax, r(c.address(rcx)), mmu.PageShift)
	c.widen(false, 2, rax, r(rax))
	c.alu(sub, 4, r(rcx), t.base.by(rax, 2))
	c.alu(cmp, 4, r(rcx), imm(mmu.PageSize-size))
	miss = c.jump(above, 0)
	c.alu(add, 8, r(rcx), t.host.by(rax, 3))
	return miss, h
}

// lookUp is the slow path. Unless that fails too, it sets rcx as find would have.
func (c *Compiler) lookUp(h held, retry uint32) {
	c.address(rcx)
	c.mov(4, r(rax), imm(h.size))
	c.call(c.memory.operand[c.mode][micro.Bit(h.write)])
	found := c.jump(aboveOrEqual, 0)
	c.site(backend.Retry, retry-origin)
	c.land(found)
	if h.offset != 0 {
		c.alu(sub, 8, r(rcx), imm(uint32(h.offset)))
	}
}

// reference compiles memory operation i of the block. It returns how many more
// it has compiled, because they write to what it has found.
func (c *Compiler) reference(i int) int {
	if c.held.serves(c.op) {
		c.access()
		return 0
	}
	retry, last := c.at, c.lastWriter(i)
	miss, h := c.find()
	rest := func() {
		c.op, c.held = &c.ops[i], h
		c.access()
		c.lowerAll(i+1, last+1)
	}
	if !h.write {
		found := c.at
		c.aim(miss, c.cold(func() {
			c.lookUp(h, retry)
			c.jump(always, found)
		}))
		rest()
		return 0
	}
	// What the slow path finds may be a copy of the ends of two pages, so it
	// has writes of its own, and then puts the copy back.
	var done uint32
	c.aim(miss, c.cold(func() {
		c.lookUp(h, retry)
		rest()
		if c.held.size != 0 && c.held == h {
			c.call(c.memory.putBack)
		}
		done = c.jump(always, 0)
	}))
	rest()
	c.land(done)
	c.held = held{}
	return last - i
}

// lastWriter returns the last operation that writes to what operation i finds.
func (c *Compiler) lastWriter(i int) int {
	switch op := &c.ops[i]; {
	case op.Code == micro.ProbeWrite && op.D != 0:
		return i + int(op.D)
	case op.Code != micro.ProbeWrite && op.Code != micro.LoadModify:
		return i
	}
	next := i + 1
	for c.ops[next].Code < micro.FloatMove && c.ops[next].Attr&micro.First == 0 {
		next++
	}
	if c.ops[next].Code == micro.Store && c.ops[next].Attr&micro.Sure != 0 {
		return next
	}
	return i
}

// access does the operation on memory that is held.
func (c *Compiler) access() {
	op, at := c.op, mem(rcx, c.held.offset+int32(c.op.ImmB-c.held.from))
	for i := range micro.Reg(op.Size+3) / 4 {
		size, at := min(op.Size, 4), at.plus(4*int32(i))
		if op.Code == micro.Store {
			c.copy(size, at, backend.Value{Reg: op.A + i, Imm: op.ImmA})
			continue
		}
		c.overwriting(op.D + i)
		c.widen(op.Code == micro.LoadSigned, size, target(op.D+i), at)
		c.mov(4, cells[op.D+i], r(target(op.D+i)))
	}
}
