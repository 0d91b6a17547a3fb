package amd64

import (
	"github.com/vax11/vax11/cpu/float"
	"github.com/vax11/vax11/cpu/micro"
)

// floating compiles operation i of the block. It calls a stub for the easy
// cases, and leaves exceptions and the ends of the range to the exact routines.
func (c *Compiler) floating(i int) {
	op, f := c.op, c.op.Format()
	if op.Code == micro.FloatMove {
		c.floatMove(f)
		return
	}
	saved := c.saveTemps(i)
	stub := c.floats.byCode[op.Code][f]
	switch op.Code {
	case micro.FloatFromInt:
		c.movsxd(rax, c.stowed(c.a(), rax))
	case micro.FloatConvert:
		c.loadFloat(rax, f, op.A, rcx)
		stub = c.floats.convert[f][op.ImmB]
	case micro.FloatToInt:
		c.loadFloat(rax, f, op.A, rcx)
		c.mov(4, r(rcx), imm(op.ImmB))
	default:
		c.loadFloat(rax, f, op.A, rcx)
		c.loadFloat(rcx, f, op.B, rdx)
	}
	c.checked = checkedRange{}
	c.call(stub)
	c.restore(saved)
	c.giveUp(below)
	c.floatResult()
}

// loadFloat puts a datum in a register with its words in order of significance.
func (c *Compiler) loadFloat(dst reg, f float.Format, from micro.Reg, spare reg) {
	c.rorx(4, dst, c.stowed(cell(from), dst), 16)
	c.shift(shl, 8, r(dst), 32)
	if f != float.F {
		c.rorx(4, spare, cells[from+1], 16)
		c.alu(or, 8, r(dst), r(spare))
	}
}

// floatResult takes what a stub has left in rcx.
func (c *Compiler) floatResult() {
	op := c.op
	c.replacing()
	switch op.Code {
	case micro.FloatCompare:
		c.mov(8, leftField, r(rcx))
		c.mov(4, vField, imm(0))
		c.flags.v = zero
		return
	case micro.FloatToInt:
		c.result(4, rcx)
		c.setNZ(versusZero(cell(op.D), 4))
		c.setC(carryClear)
		return
	}
	if op.Size == 8 {
		c.overwriting(op.D + 1)
		c.rorx(4, target(op.D+1), r(rcx), 16)
		c.mov(4, cells[op.D+1], r(target(op.D+1)))
	}
	c.shift(shr, 8, r(rcx), 32)
	c.rorx(4, target(op.D), r(rcx), 16)
	c.result(4, target(op.D))
}

func (c *Compiler) floatMove(f float.Format) {
	op := c.op
	c.load(rcx, cell(op.A))
	c.test(4, r(rcx), imm(uint32(f.ExponentMask())))
	var back uint32
	c.jump(equal, c.cold(func() {
		c.test(4, r(rcx), imm(micro.FloatSign))
		c.giveUp(notEqual)
		c.alu(xor, 4, r(rcx), r(rcx))
		back = c.jump(always, 0)
	}))
	if op.ImmB != 0 {
		c.alu(xor, 4, r(rcx), imm(op.ImmB))
	}
	c.land(back)
	c.overwriting(op.D)
	if op.Size == 8 {
		c.overwriting(op.D + 1)
		c.load(rax, cell(op.A+1))
		c.test(4, r(rcx), r(rcx))
		c.cmov(equal, 4, rax, r(rcx))
		c.mov(4, cells[op.D+1], r(rax))
	}
	c.result(4, rcx)
}
