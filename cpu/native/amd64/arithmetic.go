package amd64

import (
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/native/backend"
)

var aluOps = [micro.NumCodes]aluOp{
	micro.Minus: sub, micro.And: and, micro.Or: or, micro.Xor: xor,
	micro.Add: add, micro.Sub: sub, micro.Count: add, micro.AddCarry: adc, micro.SubCarry: sbb,
}

var shiftOps = [micro.NumCodes]shiftOp{micro.Left: shl, micro.Right: shr, micro.RightS: sar}

// plain compiles an operation that leaves the condition codes alone.
func (c *Compiler) plain() {
	op, t := c.op, target(c.op.D)
	if op.Code == micro.GetCodes {
		c.materialize(micro.AllFlags)
	}
	c.overwriting(op.D)
	switch op.Code {
	case micro.Lea, micro.Step:
		c.effective()
		return
	case micro.Minus, micro.And, micro.Or, micro.Xor:
		c.binary(4)
		return
	case micro.Merge:
		c.copy(op.Size, cells[op.D], c.a())
		return
	case micro.FlushPage:
		c.load(rcx, c.a())
		c.call(c.memory.forget)
		return
	case micro.Pair:
		c.pair()
		return
	case micro.Times:
		t = c.multiply()
	case micro.TimesHi:
		t = rax
		c.movsxd(c.scratch(rcx), c.stowed(c.b(), rcx))
		c.movsxd(rax, c.stowed(c.a(), rax))
		c.imul(8, rax, r(rcx))
		c.shift(shr, 8, r(rax), 32)
	case micro.Left, micro.Right, micro.RightS:
		if op.B == micro.Zero {
			c.shift(shiftOps[op.Code], 4, r(c.load(t, c.a())), uint8(op.ImmB&31))
		} else {
			c.shiftBy(shiftOps[op.Code], 4, t, c.stowed(c.a(), rax), c.register(c.b(), rcx))
		}
	case micro.Rotate:
		if op.B == micro.Zero {
			c.rorx(4, t, c.stowed(c.a(), rax), uint8(-op.ImmB&31))
		} else {
			c.load(rcx, c.b())
			c.rotateByCL(r(c.load(t, c.a())))
		}
	case micro.Below:
		c.compare(backend.Comparison{Left: c.a(), Right: c.b(), Size: 4})
		c.set(below, r(rax))
		c.widen(false, 1, t, r(rax))
	case micro.Lowest:
		c.tzcnt(4, t, c.stowed(c.a(), rax))
	case micro.Extend:
		c.widen(true, op.Size, t, c.stowed(c.a(), rax))
	case micro.GetCodes:
		t = rax
		c.scratch(rcx)
		c.call(c.stubs.codes)
	}
	c.result(4, t)
}

func (c *Compiler) effective() {
	switch op, dst := c.op, cells[c.op.D]; {
	case op.X != micro.Zero:
		c.result(4, c.address(target(op.D), op.ImmB))
	case op.B == op.D && dst.kind == inMemory:
		c.alu(add, 4, dst, imm(op.ImmB))
	default:
		c.copy(4, dst, c.b())
	}
}

func (c *Compiler) pair() {
	op := c.op
	c.overwriting(op.D + 1)
	high := c.operand(c.b(), rcx)
	if op.B == op.D || high.kind == inMemory {
		high = r(c.load(rcx, c.b()))
	}
	c.copy(4, cells[op.D], c.a())
	c.mov(4, cells[op.D+1], high)
}

// binary does D = a op b, and leaves the host's flags. With no D, it leaves rax.
func (c *Compiler) binary(size uint8) {
	op, dst, kind := c.op, cells[c.op.D], aluOps[c.op.Code]
	a, b := c.a(), c.b()
	if b == cell(op.D) && kind != sub && kind != sbb {
		a, b = b, a
	}
	src := c.operand(b, rcx)
	switch {
	case a == cell(op.D) && (dst.kind == inRegister || src.kind != inMemory):
		c.alu(kind, size, dst, src)
	case size == 4 && dst.kind == inRegister && src != dst:
		c.alu(kind, size, r(c.load(dst.base, a)), src)
	default:
		c.alu(kind, size, r(c.load(rax, a)), src)
		c.result(size, rax)
	}
}

// multiply returns the register in which it leaves a * b, with the host's flags.
func (c *Compiler) multiply() reg {
	t, src := target(c.op.D), c.operand(c.b(), rcx)
	if src.is(t) {
		t = rax
	}
	c.imul(4, c.load(t, c.a()), src)
	return t
}

// arithmetic compiles an operation that sets the condition codes.
func (c *Compiler) arithmetic() {
	op := c.op
	switch op.Code {
	case micro.Div, micro.DivPair:
		c.divide()
		return
	case micro.Shift:
		c.shiftArithmetic()
		return
	case micro.AddCarry, micro.SubCarry:
		c.materialize(micro.DeadC)
	}
	c.replacing()
	switch op.Code {
	case micro.Move, micro.FloatTest:
		c.move()
	case micro.FloatDone:
		c.move()
		c.setC(carryClear)
	case micro.Narrow:
		if op.Size == 4 || !c.live(micro.DeadNZV) {
			c.move()
			c.setC(carryClear)
		} else {
			c.narrow(c.register(c.a(), rax))
		}
	case micro.Compare:
		x := backend.Comparison{Left: c.a(), Right: c.b(), Size: op.Size}
		c.setNZ(x)
		c.setC(x)
	case micro.TestPair:
		c.compare(versusZero(c.a(), 4))
		c.set(notEqual, r(rax))
		c.widen(false, 1, rax, r(rax))
		c.alu(or, 4, r(rax), c.operand(c.b(), rcx))
		c.setResult(overflow, 4)
	case micro.SetCodes:
		c.setCodes()
	case micro.Mul:
		c.multiplySized()
	default:
		c.addOrSubtract()
	}
}

// replacing comes before an operation's result and codes are written, once
// nothing can hand it to the portable engine.
func (c *Compiler) replacing() {
	c.forget(c.op.Code.Sets())
	c.overwriting(c.op.D)
}

func (c *Compiler) move() {
	from := c.a()
	if d := c.op.D; d != micro.Sink {
		c.copy(c.op.Size, cells[d], from)
		if from.Reg != micro.Zero && (cells[d].kind == inRegister || from.Imm != 0 || cells[from.Reg].kind == inMemory) {
			from = cell(d)
		}
	}
	c.setNZ(versusZero(from, c.op.Size))
}

// narrow finishes an operation whose true result is the longword in a register.
func (c *Compiler) narrow(x reg) {
	size := c.op.Size
	if x == rax {
		c.mov(4, r(c.scratch(rcx)), r(rax))
		x = rcx
	}
	c.widen(true, size, rax, r(x))
	c.alu(cmp, 4, r(rax), r(x))
	c.result(size, rax)
	c.setResult(notEqual, size)
	c.setC(carryClear)
}

func (c *Compiler) addOrSubtract() {
	op := c.op
	if op.Code == micro.AddCarry || op.Code == micro.SubCarry {
		c.widen(false, 1, rax, cField)
		c.unary(neg, 4, r(rax))
	}
	c.binary(op.Size)
	if op.Code != micro.Count && c.live(micro.DeadC) {
		c.set(below, cField)
	}
	c.setResult(overflow, op.Size)
}

func (c *Compiler) multiplySized() {
	if size := c.op.Size; size < 4 {
		c.widen(true, size, c.scratch(rcx), c.stowed(c.b(), rcx))
		c.widen(true, size, rax, c.stowed(c.a(), rax))
		c.imul(4, rcx, r(rax))
		c.narrow(rcx)
		return
	}
	c.result(4, c.multiply())
	c.setResult(overflow, 4)
	c.setC(carryClear)
}

// divide leaves to the portable engine whatever would make the host trap.
func (c *Compiler) divide() {
	op, size := c.op, min(c.op.Size, 4)
	c.widen(true, size, c.scratch(rcx), c.stowed(c.b(), rcx))
	if op.B != micro.Zero || uint32(micro.Signed(op.ImmB, size))+1 <= 1 {
		c.lea(4, rax, mem(rcx, 1))
		c.alu(cmp, 4, r(rax), imm(1))
		c.giveUp(belowOrEqual)
	}
	if op.Code == micro.DivPair {
		c.dividePair()
	} else {
		c.replacing()
		c.widen(true, size, rax, c.stowed(c.a(), rax))
		c.push(rdx)
		c.signFill(4)
		c.unary(idiv, 4, r(rcx))
		c.pop(rdx)
		c.result(size, rax)
	}
	c.setNZ(versusZero(cell(op.D), size))
	c.setC(carryClear)
}

func (c *Compiler) dividePair() {
	op := c.op
	c.movsxd(rcx, r(rcx))
	c.push(rdx)
	c.load(rax, cell(op.A+1))
	c.shift(shl, 8, r(rax), 32)
	c.alu(or, 8, r(rax), r(c.load(rdx, cell(op.A))))
	c.signFill(8)
	c.unary(idiv, 8, r(rcx))
	c.mov(4, r(rcx), r(rdx))
	c.movsxd(rdx, r(rax))
	c.alu(cmp, 8, r(rdx), r(rax))
	c.pop(rdx)
	c.giveUp(notEqual)
	c.forget(micro.AllFlags)
	c.checked = checkedRange{}
	c.result(4, rax)
	c.mov(4, cells[op.D+1], r(rcx))
}

// shiftArithmetic shifts in 64 bits, where an overflow is easily seen.
func (c *Compiler) shiftArithmetic() {
	op := c.op
	if n := int8(op.ImmB); op.B == micro.Zero && n >= 0 && n < 31 {
		c.replacing()
		c.imul(4, c.load(target(op.D), c.a()), imm(1<<n))
		c.result(4, target(op.D))
		c.setResult(overflow, 4)
		c.setC(carryClear)
		return
	}
	c.widen(true, 1, c.scratch(rcx), c.stowed(c.b(), rcx))
	c.lea(4, rax, mem(rcx, 32))
	c.alu(cmp, 4, r(rax), imm(64))
	c.giveUp(above)
	c.replacing()
	c.movsxd(rax, c.stowed(c.a(), rax))
	c.test(4, r(rcx), r(rcx))
	left := c.jump(noSign, 0)
	c.unary(neg, 4, r(rcx))
	c.shiftBy(sar, 8, rax, r(rax), rcx)
	c.alu(xor, 4, r(rcx), r(rcx))
	c.land(left)
	c.shiftBy(shl, 8, rax, r(rax), rcx)
	c.movsxd(rcx, r(rax))
	c.alu(cmp, 8, r(rcx), r(rax))
	c.result(4, rax)
	c.setResult(notEqual, 4)
	c.setC(carryClear)
}
