package amd64

import (
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/mmu"
)

// stringStubs holds the routines of the operations that are attempted. Each
// takes a in esi, b in edi and the count in edx, and may use those. It returns
// D in eax, and any more in ecx.
type stringStubs struct {
	copy, fill, differ, deliver [4]uint32
	physical                    uint32
	find, reach                 [4][2]uint32
	hard                        uint32
}

// attempt compiles operation i of the block.
func (c *Compiler) attempt(i int) {
	op, s := c.op, &c.strings
	c.overwriting(op.D)
	c.overwriting(op.D + 1)
	saved := c.saveTemps(i + 1)
	c.load(rax, c.a())
	c.load(rcx, c.b())
	c.load(rdx, cell(op.X))
	c.mov(4, r(rsi), r(rax))
	c.mov(4, r(rdi), r(rcx))
	switch op.Code {
	case micro.Copy:
		c.call(s.copy[c.mode])
	case micro.Fill:
		c.call(s.fill[c.mode])
	case micro.Find:
		c.call(s.find[c.mode][micro.Bit(op.Cond == micro.Neq)])
	case micro.Differ:
		c.call(s.differ[c.mode])
		c.mov(4, cells[op.D+1], r(rcx))
	case micro.LoadPhysical:
		c.call(s.physical)
	case micro.StoreAs:
		c.lea(8, rsi, stored(micro.Reg(op.ImmA)))
		c.call(s.deliver[op.Mode()])
	case micro.CheckAccess:
		c.call(s.reach[op.Mode()][micro.Bit(op.Attr&micro.Writes != 0)])
	}
	c.restore(saved)
	c.result(4, rax)
}

func (c *Compiler) emitStringStubs() {
	s := &c.strings
	s.hard = c.stub(func() {
		c.mov(4, r(rax), imm(micro.Declined))
		c.ret()
	})
	s.physical = c.stub(func() {
		c.shift(shr, 4, r(rcx), mmu.PageShift)
		c.alu(cmp, 4, r(rcx), frameCountField)
		c.jump(aboveOrEqual, s.hard)
		c.alu(add, 8, r(rdi), field(&layout.RAM))
		c.mov(4, r(rax), mem(rdi, 0))
		c.ret()
	})
	for mode := range isa.User + 1 {
		s.deliver[mode] = c.stub(func() {
			c.toHost(mode, true, rdi)
			c.moveBytes(c.fromSource)
		})
		s.copy[mode] = c.stub(func() { c.emitCopy(mode) })
		s.fill[mode] = c.stub(func() { c.emitFill(mode) })
		s.differ[mode] = c.stub(func() { c.emitDiffer(mode) })
		for i, second := range []bool{false, true} {
			s.find[mode][i] = c.stub(func() { c.emitFind(mode, second) })
			s.reach[mode][i] = c.stub(func() { c.emitReach(mode, second) })
		}
	}
}

// emitReach asks the page tables, since filling the TLB would set the modify bit.
func (c *Compiler) emitReach(mode isa.AccessMode, write bool) {
	c.mov(4, r(rcx), r(rsi))
	c.shift(shr, 4, r(rcx), mmu.PageShift)
	c.shift(shr, 4, r(rdi), mmu.PageShift)
	next := c.at
	c.usable(mode, write, c.strings.hard)
	c.alu(cmp, 4, r(rdi), r(rcx))
	c.mov(4, r(rdi), r(rcx))
	c.jump(notEqual, next)
	c.alu(xor, 4, r(rax), r(rax))
	c.ret()
}

// toHost replaces the address of edx bytes with where they lie in the host.
func (c *Compiler) toHost(mode isa.AccessMode, write bool, va reg) {
	t := tableOf(mode, write)
	c.rorx(4, rax, r(va), mmu.PageShift)
	c.widen(false, 2, rax, r(rax))
	c.mov(4, r(rcx), r(va))
	c.alu(sub, 4, r(rcx), t.base.by(rax, 2))
	c.alu(add, 8, r(rcx), r(rdx))
	c.alu(cmp, 8, r(rcx), imm(mmu.PageSize))
	var back uint32
	c.jump(above, c.cold(func() {
		c.test(4, r(rdx), r(rdx)) // an empty string must not set the modify bit
		c.jump(equal, c.strings.hard)
		c.mov(4, r(rcx), r(va))
		c.mov(4, r(rax), r(rdx))
		c.call(c.memory.run[mode][micro.Bit(write)])
		c.jump(below, c.strings.hard)
		back = c.jump(always, 0)
	}))
	c.alu(sub, 4, r(rcx), r(rdx))
	c.alu(add, 8, r(rcx), t.host.by(rax, 3))
	c.land(back)
	c.mov(8, r(va), r(rcx))
}

// moveBytes stores edx bytes at rdi. It is given how to get 16 of them into the
// first vector register, or fewer into rax, from an offset in rcx.
func (c *Compiler) moveBytes(get func(size uint8)) {
	piece := func(size uint8) {
		if get(size); size == 16 {
			c.vector(storeVector, 0, indexed(rdi, rcx, 0, 0))
		} else {
			c.mov(size, indexed(rdi, rcx, 0, 0), r(rax))
		}
	}
	// Whole pieces of the largest size that fits, and one more that ends at the end.
	for _, size := range []uint8{16, 4, 1} {
		c.mov(4, r(rcx), r(rdx))
		c.alu(sub, 4, r(rcx), imm(uint32(size)))
		smaller := c.jump(below, 0)
		loop := c.at
		piece(size)
		c.alu(sub, 4, r(rcx), imm(uint32(size)))
		c.jump(above, loop)
		c.alu(xor, 4, r(rcx), r(rcx))
		piece(size)
		c.mov(4, r(rax), r(rdx))
		c.ret()
		c.land(smaller)
	}
	c.mov(4, r(rax), r(rdx))
	c.ret()
}

func (c *Compiler) emitCopy(mode isa.AccessMode) {
	c.toHost(mode, false, rsi)
	c.toHost(mode, true, rdi)
	// Strings that overlap are hard.
	c.lea(8, rax, indexed(rsi, rdx, 0, -1))
	c.alu(sub, 8, r(rax), r(rdi))
	c.lea(4, rcx, indexed(rdx, rdx, 0, -1))
	c.alu(cmp, 8, r(rax), r(rcx))
	c.jump(below, c.strings.hard)
	c.moveBytes(c.fromSource)
}

// fromSource gets bytes for moveBytes from rsi.
func (c *Compiler) fromSource(size uint8) {
	if size == 16 {
		c.vector(loadVector, 0, indexed(rsi, rcx, 0, 0))
	} else {
		c.widen(false, size, rax, indexed(rsi, rcx, 0, 0))
	}
}

// spread fills eax and the first vector register with the low byte of esi.
func (c *Compiler) spread() {
	c.widen(false, 1, rax, r(rsi))
	c.imul(4, rax, imm(0x01010101))
	c.vector(toVector, 0, r(rax))
	c.vector(shuffle, 0, r(0))
	c.byte(0)
}

func (c *Compiler) emitFill(mode isa.AccessMode) {
	c.toHost(mode, true, rdi)
	c.spread()
	c.moveBytes(func(uint8) {})
}

// clamp cuts the count to what lies in the page of an address.
func (c *Compiler) clamp(va reg) {
	c.mov(4, r(rax), r(va))
	c.alu(or, 4, r(rax), imm(^uint32(mmu.OffsetMask)))
	c.unary(neg, 4, r(rax))
	c.alu(cmp, 4, r(rdx), r(rax))
	c.cmov(above, 4, rdx, r(rax))
}

// wanted holds the count from before it was clamped.
var wanted = stored(micro.Sink)

// search compares the first vector register, which get loads, with each sixteen
// of the edx bytes at rdi. It leaves in eax how many come before one that is
// alike, or unlike; or returns, with ecx zero, if that is all of them. It may
// read past the end, but not past the slack after RAM.
func (c *Compiler) search(unlike bool, get func()) {
	c.mov(4, r(rax), imm(^uint32(15)))
	loop := c.at
	c.alu(add, 4, r(rax), imm(16))
	c.alu(cmp, 4, r(rax), r(rdx))
	exhausted := c.jump(aboveOrEqual, 0)
	get()
	c.vector(loadVector, 1, indexed(rdi, rax, 0, 0))
	c.vector(compareBytes, 1, r(0))
	c.vector(byteSigns, rcx, r(1))
	c.alu(xor, 4, r(rcx), imm(0xFFFF*uint32(micro.Bit(unlike))))
	c.jump(equal, loop)
	c.tzcnt(4, rcx, r(rcx))
	c.alu(add, 4, r(rax), r(rcx))
	c.alu(cmp, 4, r(rax), r(rdx))
	found := c.jump(below, 0)
	c.land(exhausted)
	c.alu(cmp, 4, r(rdx), wanted)
	c.jump(notEqual, c.strings.hard)
	c.mov(4, r(rax), r(rdx))
	c.alu(xor, 4, r(rcx), r(rcx))
	c.ret()
	c.land(found)
}

func (c *Compiler) emitFind(mode isa.AccessMode, unlike bool) {
	c.mov(4, wanted, r(rdx))
	c.clamp(rdi)
	c.toHost(mode, false, rdi)
	c.spread()
	c.search(unlike, func() {})
	c.ret()
}

func (c *Compiler) emitDiffer(mode isa.AccessMode) {
	c.mov(4, wanted, r(rdx))
	c.clamp(rsi)
	c.clamp(rdi)
	c.toHost(mode, false, rsi)
	c.toHost(mode, false, rdi)
	c.search(true, func() { c.vector(loadVector, 0, indexed(rsi, rax, 0, 0)) })
	c.widen(false, 1, rcx, indexed(rdi, rax, 0, 0))
	c.shift(shl, 4, r(rcx), 8)
	c.alu(or, 1, r(rcx), indexed(rsi, rax, 0, 0))
	c.ret()
}
