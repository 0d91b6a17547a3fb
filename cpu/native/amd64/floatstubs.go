package amd64

import (
	"math/bits"

	"github.com/vax11/vax11/cpu/float"
	"github.com/vax11/vax11/cpu/micro"
)

// floatStubs holds where the floating routines are. Each takes its operands in
// rax and rcx with their words in order of significance, and may use rdx, rsi
// and rdi. It returns a result in rcx, or with carry set if it has none.
//
// The host's own formats will not do: D has three more bits than a double, and
// the VAX rounds halves away from zero.
type floatStubs struct {
	byCode  [micro.NumCodes][float.H]uint32
	convert [float.H][float.H]uint32

	zero uint32
	top  operand // the constant with only bit 63 set
}

// shape is the layout of a format in 64 bits.
type shape struct {
	exponent  uint8 // how many bits it has
	precision uint8
	bias      uint32
}

func shapeOf(f float.Format) shape {
	e := uint8(bits.OnesCount64(f.ExponentMask()))
	return shape{e, uint8(8*f.Size()) - e, 1 << (e - 1)}
}

func (c *Compiler) emitFloatStubs() {
	s := &c.floats
	s.top = mem(rip, int32(c.quad(1<<63)))
	s.zero = c.at
	c.alu(xor, 4, r(rcx), r(rcx))
	c.ret()

	for f := range float.H {
		sh := shapeOf(f)
		for code, emit := range map[micro.Code]func(){
			micro.FloatAdd:     func() { c.floatAdd(sh, false) },
			micro.FloatSub:     func() { c.floatAdd(sh, true) },
			micro.FloatMul:     func() { c.floatProduct(sh, false) },
			micro.FloatDiv:     func() { c.floatProduct(sh, true) },
			micro.FloatFromInt: func() { c.floatFromInt(sh) },
			micro.FloatToInt:   func() { c.floatToInt(sh) },
			micro.FloatCompare: func() { c.floatCompare(sh) },
		} {
			s.byCode[code][f] = c.stub(emit)
		}
		for to := range float.H {
			s.convert[f][to] = c.stub(func() { c.floatConvert(sh, shapeOf(to)) })
		}
	}
}

// exponent extracts one, and sets the zero flag from it.
func (c *Compiler) exponent(sh shape, dst, x reg) {
	c.rorx(8, dst, r(x), 63-sh.exponent)
	c.alu(and, 4, r(dst), imm(2*sh.bias-1))
}

// significand puts the fraction, with its hidden bit, at the top of its register.
func (c *Compiler) significand(sh shape, x reg) {
	c.shift(shl, 8, r(x), sh.exponent)
	c.alu(or, 8, r(x), c.floats.top)
}

// failIfReserved fails if a register holds a reserved operand, and uses rdx.
func (c *Compiler) failIfReserved(sh shape, x reg) {
	c.rorx(8, rdx, r(x), 63-sh.exponent)
	c.alu(and, 4, r(rdx), imm(4*sh.bias-1))
	c.alu(cmp, 4, r(rdx), imm(2*sh.bias))
	c.jump(equal, c.memory.fail)
}

// pack rounds and returns the fraction in rax, which is normalised, with the
// exponent less one in esi and the sign of rdi.
func (c *Compiler) pack(sh shape) {
	c.alu(cmp, 4, r(rsi), imm(2*sh.bias-3)) // one short of the largest, since rounding may carry
	c.jump(above, c.memory.fail)
	c.shift(shr, 8, r(rax), 63-sh.precision)
	c.alu(add, 8, r(rax), imm(1))
	c.shift(shr, 8, r(rax), 1)
	if spare := 64 - sh.exponent - sh.precision; spare != 0 {
		c.shift(shl, 8, r(rax), spare)
	}
	c.alu(and, 8, r(rdi), c.floats.top)
	c.rorx(8, rcx, r(rsi), sh.exponent+1)
	c.alu(or, 8, r(rcx), r(rdi))
	c.alu(add, 8, r(rcx), r(rax)) // the hidden bit makes up the exponent, and nothing carries out
	c.ret()
}

// normalise shifts rax, which is not zero, to the top, and takes that from esi.
func (c *Compiler) normalise() {
	c.lzcnt(8, rcx, r(rax))
	c.shiftBy(shl, 8, rax, r(rax), rcx)
	c.alu(sub, 4, r(rsi), r(rcx))
}

func (c *Compiler) floatAdd(sh shape, subtract bool) {
	if subtract {
		c.exponent(sh, rdx, rcx)
		zero := c.jump(equal, 0)
		c.alu(xor, 8, r(rcx), c.floats.top)
		c.land(zero)
	}
	// Put the larger in rdi and the smaller in rcx.
	c.lea(8, rdx, indexed(rax, rax, 0, 0))
	c.lea(8, rsi, indexed(rcx, rcx, 0, 0))
	c.mov(8, r(rdi), r(rax))
	c.alu(cmp, 8, r(rdx), r(rsi))
	c.cmov(below, 8, rdi, r(rcx))
	c.cmov(below, 8, rcx, r(rax))
	c.exponent(sh, rsi, rdi)
	c.exponent(sh, rdx, rcx)
	smallIsZero := c.jump(equal, 0)

	// Negating before the shift makes a difference truncate downward, as a sum does.
	c.mov(8, r(rax), r(rcx))
	c.alu(xor, 8, r(rax), r(rdi))
	c.shift(sar, 8, r(rax), 63)
	c.significand(sh, rcx)
	c.shift(shr, 8, r(rcx), 1)
	c.alu(xor, 8, r(rcx), r(rax))
	c.alu(sub, 8, r(rcx), r(rax))
	c.mov(4, r(rax), r(rsi))
	c.alu(sub, 4, r(rax), r(rdx))
	c.alu(cmp, 4, r(rax), imm(63))
	negligible := c.jump(above, 0)
	c.shiftBy(sar, 8, rcx, r(rcx), rax)
	c.mov(8, r(rax), r(rdi))
	c.significand(sh, rax)
	c.shift(shr, 8, r(rax), 1)
	c.alu(add, 8, r(rax), r(rcx))
	c.jump(equal, c.floats.zero)
	c.normalise()
	c.pack(sh)

	c.land(smallIsZero)
	c.failIfReserved(sh, rcx)
	c.failIfReserved(sh, rdi)
	c.land(negligible)
	c.test(4, r(rsi), r(rsi))
	c.jump(equal, c.floats.zero)
	c.mov(8, r(rcx), r(rdi))
	c.ret()
}

func (c *Compiler) floatProduct(sh shape, divide bool) {
	c.exponent(sh, rdx, rcx)
	secondIsZero := c.jump(equal, c.memory.fail)
	c.exponent(sh, rsi, rax)
	firstIsZero := c.jump(equal, 0)
	c.mov(8, r(rdi), r(rax))
	c.alu(xor, 8, r(rdi), r(rcx))
	c.significand(sh, rax)
	c.significand(sh, rcx)
	if divide {
		c.alu(sub, 4, r(rsi), r(rdx))
		c.alu(add, 4, r(rsi), imm(sh.bias))
		c.rorx(8, rdx, r(rax), 1)
		c.alu(xor, 4, r(rax), r(rax))
		c.unary(div, 8, r(rcx))
	} else {
		c.lea(4, rsi, indexed(rsi, rdx, 0, -int32(sh.bias)-1))
		c.unary(mul, 8, r(rcx))
		c.mov(8, r(rax), r(rdx))
	}
	c.normalise()
	c.pack(sh)

	c.land(firstIsZero)
	if !divide {
		c.land(secondIsZero)
	}
	c.failIfReserved(sh, rax)
	c.failIfReserved(sh, rcx)
	c.jump(always, c.floats.zero)
}

// unlessZero puts the exponent of rax in esi, or returns zero or fails if it has none.
func (c *Compiler) unlessZero(sh shape) {
	c.exponent(sh, rsi, rax)
	nonzero := c.jump(notEqual, 0)
	c.failIfReserved(sh, rax)
	c.jump(always, c.floats.zero)
	c.land(nonzero)
	c.mov(8, r(rdi), r(rax))
	c.significand(sh, rax)
}

func (c *Compiler) floatConvert(from, to shape) {
	c.unlessZero(from)
	c.alu(add, 4, r(rsi), imm(to.bias-from.bias-1))
	c.pack(to)
}

func (c *Compiler) floatFromInt(sh shape) {
	c.mov(8, r(rdi), r(rax))
	c.unary(neg, 8, r(rax))
	c.jump(equal, c.floats.zero)
	c.cmov(sign, 8, rax, r(rdi))
	c.mov(4, r(rsi), imm(sh.bias+63))
	c.normalise()
	c.pack(sh)
}

// floatToInt adds ecx to the number of halves, to round or not.
func (c *Compiler) floatToInt(sh shape) {
	c.unlessZero(sh)
	c.alu(sub, 4, r(rsi), imm(sh.bias))
	c.jump(below, c.floats.zero)
	c.alu(cmp, 4, r(rsi), imm(31))
	c.jump(above, c.memory.fail)
	c.alu(xor, 4, r(rsi), imm(63))
	c.shiftBy(shr, 8, rax, r(rax), rsi)
	c.alu(add, 8, r(rax), r(rcx))
	c.shift(shr, 8, r(rax), 1)
	c.mov(4, r(rcx), r(rax))
	c.unary(neg, 4, r(rcx))
	c.jump(overflow, c.memory.fail)
	c.test(8, r(rdi), r(rdi))
	c.cmov(noSign, 4, rcx, r(rax))
	c.ret()
}

// floatCompare returns -1, 0 or 1 as a longword.
func (c *Compiler) floatCompare(sh shape) {
	for _, x := range []reg{rax, rcx} {
		// Make an integer of the same order.
		c.failIfReserved(sh, x)
		c.test(4, r(rdx), r(rdx))
		c.cmov(equal, 8, x, r(rdx))
		c.mov(8, r(rdx), r(x))
		c.shift(sar, 8, r(rdx), 63)
		c.shift(shr, 8, r(rdx), 1)
		c.alu(xor, 8, r(x), r(rdx))
	}
	c.alu(cmp, 8, r(rax), r(rcx))
	c.set(greater, r(rax))
	c.set(less, r(rcx))
	c.alu(sub, 1, r(rax), r(rcx))
	c.widen(true, 1, rcx, r(rax))
	c.test(4, r(rcx), r(rcx))
	c.ret()
}
