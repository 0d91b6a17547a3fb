package amd64

import (
	"unsafe"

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
}

// view returns the offset in the state of a part of this mode's view of memory.
func (c *Compiler) view(part uintptr) operand {
	views := unsafe.Offsetof(layout.TLB) + unsafe.Offsetof(layout.TLB.Views)
	return field(views + uintptr(c.mode)*unsafe.Sizeof(layout.TLB.Blind) + part)
}

// table returns the two columns of a table of the TLB.
func (c *Compiler) table(write bool) (base, host operand) {
	at := unsafe.Offsetof(layout.TLB.Blind.Read)
	if write {
		at = unsafe.Offsetof(layout.TLB.Blind.Write)
	}
	return c.view(at + unsafe.Offsetof(layout.TLB.Blind.Read.Base)), c.view(at + unsafe.Offsetof(layout.TLB.Blind.Read.Host))
}

// address puts the operation's address in a register, and may use rax and rcx.
func (c *Compiler) address(dst reg) reg { return c.addressPlus(dst, 0) }

func (c *Compiler) addressPlus(dst reg, n uint32) reg {
	op := c.op
	if op.X == micro.Zero {
		return c.load(dst, backend.Value{Reg: op.B, Imm: op.ImmB + n})
	}
	base, index, scale := none, c.register(cell(op.X), rax), op.Shift
	if op.B != micro.Zero {
		base = c.register(cell(op.B), rcx)
	}
	if scale > 3 {
		c.lea(4, rax, indexed(index, index, 0, 0))
		index, scale = rax, 3
	}
	c.lea(4, c.scratch(dst), indexed(base, index, scale, int32(op.ImmB+n)))
	return dst
}

// translate looks up size bytes, n past the operation's address, and jumps to
// miss unless they lie in one page that the TLB holds.
func (c *Compiler) translate(n, size uint32, write bool, miss uint32) {
	op := c.op
	bases, hosts := c.table(write)
	h := held{base: op.B, index: op.X, shift: op.Shift, write: write, from: op.ImmB + n, size: size}
	if va := h.from; op.B == micro.Zero && op.X == micro.Zero && va&mmu.OffsetMask+size <= mmu.PageSize {
		slot := int32(uint16(va >> mmu.PageShift))
		c.alu(cmp, 4, bases.plus(4*slot), imm(va&^mmu.OffsetMask))
		c.jump(notEqual, miss)
		c.mov(8, r(rcx), hosts.plus(8*slot))
		h.from, h.size = va&^mmu.OffsetMask, mmu.PageSize
	} else {
		c.rorx(4, rax, r(c.addressPlus(rcx, n)), mmu.PageShift)
		c.widen(false, 2, rax, r(rax))
		c.alu(sub, 4, r(rcx), indexed(state, rax, 2, bases.n))
		c.alu(cmp, 4, r(rcx), imm(mmu.PageSize-size))
		c.jump(above, miss)
		c.alu(add, 8, r(rcx), indexed(state, rax, 3, hosts.n))
	}
	c.held = h
}

// retry returns a site that fills the TLB and comes back to here.
func (c *Compiler) retry() uint32 {
	here := c.at
	return c.cold(func() { c.site(backend.Retry, here-origin) })
}

// locate returns where the operation's operand lies in the host.
func (c *Compiler) locate() operand {
	op, h := c.op, &c.held
	size, write := op.Extent()
	// A table for writing serves for reading too, but not the other way round.
	if h.size < size || op.ImmB-h.from > h.size-size || h.base != op.B || h.index != op.X ||
		h.shift != op.Shift || write && !h.write {
		c.translate(0, size, write, c.retry())
	}
	return mem(rcx, int32(op.ImmB-h.from))
}

func (c *Compiler) reference() {
	op, at := c.op, c.locate()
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

// probe compiles a probe and the moves that it covers, and returns their number.
// Frames often lie across two pages, so that case has code of its own, in which
// each move finds its own page.
func (c *Compiler) probe(i int) int {
	op := c.op
	size, write := op.Extent()
	moves := int(op.D)
	if moves == 0 {
		c.locate()
		return 0
	}
	var back uint32
	var after progress
	split := c.cold(func() {
		miss := c.retry()
		c.translate(0, 1, write, miss)
		c.translate(size-1, 1, write, miss)
		c.held = held{}
		c.lowerAll(i+1, i+1+moves)
		back, after = c.jump(always, 0), c.progress
	})
	c.op = op
	c.translate(0, size, write, split)
	c.lowerAll(i+1, i+1+moves)
	c.land(back)
	c.progress, c.held = after, held{}
	return moves
}
