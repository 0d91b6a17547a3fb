package micro

import "github.com/vax11/vax11/cpu/isa"

// The flows of the integer and logical instructions.
func init() {
	define(mov, isa.MOVB, isa.MOVW, isa.MOVL, isa.MOVQ, isa.MOVO)
	define(clr, isa.CLRB, isa.CLRW, isa.CLRL, isa.CLRQ, isa.CLRO)
	define(movz, isa.MOVZBW, isa.MOVZBL, isa.MOVZWL)
	define(cvt, isa.CVTBW, isa.CVTBL, isa.CVTWB, isa.CVTWL, isa.CVTLB, isa.CVTLW)
	define(mova, isa.MOVAB, isa.MOVAW, isa.MOVAL, isa.MOVAQ, isa.MOVAO)
	define(pusha, isa.PUSHAB, isa.PUSHAW, isa.PUSHAL, isa.PUSHAQ, isa.PUSHAO)
	define(pushl, isa.PUSHL)
	define(mcom, isa.MCOMB, isa.MCOMW, isa.MCOML)
	define(mneg, isa.MNEGB, isa.MNEGW, isa.MNEGL)
	define(cmp, isa.CMPB, isa.CMPW, isa.CMPL)
	define(tst, isa.TSTB, isa.TSTW, isa.TSTL)
	define(bit, isa.BITB, isa.BITW, isa.BITL)
	define(byOne(Add), isa.INCB, isa.INCW, isa.INCL)
	define(byOne(Sub), isa.DECB, isa.DECW, isa.DECL)
	define(arithmetic(Add), isa.ADDB2, isa.ADDB3, isa.ADDW2, isa.ADDW3, isa.ADDL2, isa.ADDL3)
	define(arithmetic(Sub), isa.SUBB2, isa.SUBB3, isa.SUBW2, isa.SUBW3, isa.SUBL2, isa.SUBL3)
	define(arithmetic(Mul), isa.MULB2, isa.MULB3, isa.MULW2, isa.MULW3, isa.MULL2, isa.MULL3)
	define(arithmetic(AddCarry), isa.ADWC)
	define(arithmetic(SubCarry), isa.SBWC)
	define(div, isa.DIVB2, isa.DIVB3, isa.DIVW2, isa.DIVW3, isa.DIVL2, isa.DIVL3)
	define(logical(Or), isa.BISB2, isa.BISB3, isa.BISW2, isa.BISW3, isa.BISL2, isa.BISL3)
	define(logical(Xor), isa.XORB2, isa.XORB3, isa.XORW2, isa.XORW3, isa.XORL2, isa.XORL3)
	define(bic, isa.BICB2, isa.BICB3, isa.BICW2, isa.BICW3, isa.BICL2, isa.BICL3)
	define(adawi, isa.ADAWI)
	define(ashl, isa.ASHL)
	define(fastPath(ashq), isa.ASHQ)
	define(logical(Rotate), isa.ROTL)
	define(emul, isa.EMUL)
	define(ediv, isa.EDIV)
	define(index, isa.INDEX)
}

func mov(d *Decoder) { d.moveAny(d.operands[0].value) }

func clr(d *Decoder) {
	var zeros [16]byte
	d.moveAny(d.immediate(zeros[:d.result().size]))
}

func (d *Decoder) moveAny(v value) {
	o := d.result()
	if o.size <= 4 {
		d.move(Move, o, v)
		return
	}
	d.put(o, v)
	if o.inReg {
		v = cell(o.reg) // the source may have been overwritten
	}
	top := v.reg + Reg(o.size/4-1)
	for r := v.reg + 1; r < top; r++ {
		v = d.calc(Or, v, cell(r))
	}
	d.operate(TestPair, 4, Sink, v, cell(top))
}

func movz(d *Decoder) { d.move(Move, d.result(), d.unsigned(&d.operands[0])) }

func cvt(d *Decoder) {
	src, dst := &d.operands[0], d.result()
	d.move(Narrow, dst, d.signed(src))
	if dst.size < src.size {
		d.checkOverflow()
	}
}

func mova(d *Decoder) { d.move(Move, d.result(), d.effective(d.operands[0].addr)) }

func pusha(d *Decoder) {
	d.operands[0].size, d.operands[0].value = 4, d.effective(d.operands[0].addr)
	pushl(d)
}

func pushl(d *Decoder) {
	top := d.stack() // first, since it adjusts an operand that uses SP
	d.move(Move, top, d.operands[0].value)
}

func mcom(d *Decoder) { d.move(Move, d.result(), d.not(d.operands[0].value)) }

func mneg(d *Decoder) {
	d.compute(Sub, d.result(), constant(0), d.operands[0].value)
	d.checkOverflow()
}

func cmp(d *Decoder) {
	d.operate(Compare, d.operands[0].size, Sink, d.operands[0].value, d.operands[1].value)
}

func tst(d *Decoder) { d.operate(Compare, d.operands[0].size, Sink, d.operands[0].value, constant(0)) }

func bit(d *Decoder) {
	d.operate(Move, d.operands[0].size, Sink, d.calc(And, d.operands[1].value, d.operands[0].value), constant(0))
}

func byOne(code Code) flow {
	return func(d *Decoder) {
		d.compute(code, d.result(), d.result().value, constant(1))
		d.checkOverflow()
	}
}

// With two operands or three, the result is the second combined with the first.
func arithmetic(code Code) flow {
	return func(d *Decoder) {
		d.compute(code, d.result(), d.operands[1].value, d.operands[0].value)
		d.checkOverflow()
	}
}

func logical(code Code) flow {
	return func(d *Decoder) {
		d.move(Move, d.result(), d.calc(code, d.operands[1].value, d.operands[0].value))
	}
}

func bic(d *Decoder) {
	d.operands[0].value = d.not(d.operands[0].value)
	logical(And)(d)
}

func div(d *Decoder) {
	divisor := &d.operands[0]
	if d.guardTest(divisor.value, Mask(divisor.size), Eql, 0) {
		d.move(Narrow, d.result(), d.signed(&d.operands[1]))
		d.divideByZero()
		return
	}
	arithmetic(Div)(d)
}

// divideByZero follows the writing of the dividend as the quotient.
func (d *Decoder) divideByZero() {
	d.setV()
	d.trap(IntegerDivideByZero)
}

func (d *Decoder) setV() { d.setCodes(d.calc(Or, d.codes(), constant(uint32(isa.PSLV)))) }

func (d *Decoder) codes() value {
	t := d.temp()
	d.operate(GetCodes, 4, t, constant(0), constant(0))
	return cell(t)
}

func (d *Decoder) setCodes(v value) { d.operate(SetCodes, 4, Sink, v, constant(0)) }

func adawi(d *Decoder) {
	if sum := d.result(); !sum.inReg && d.guardTest(d.effective(sum.addr), 1, Neq, 0) {
		d.fault(ReservedOperand)
		return
	}
	arithmetic(Add)(d)
}

func ashl(d *Decoder) {
	count, src := d.operands[0].value, d.operands[1].value
	if n := Signed(count.imm, 1); count.isConstant() && n <= 0 {
		d.move(Narrow, d.result(), d.calc(RightS, src, constant(uint32(min(-n, 31)))))
		return
	}
	arithmetic(Shift)(d)
}

// ashq deals with a constant count, unless the result overflows.
func ashq(d *Decoder) bool {
	count, source := d.operands[0].value, d.operands[1].value.reg
	if !count.isConstant() {
		return false
	}
	n := Signed(count.imm, 1)
	low, high := d.shiftPair(cell(source), cell(source+1), n)
	if n > 0 {
		backLow, backHigh := d.shiftPair(low, high, -n)
		if d.guardTest(d.calc(Or, d.calc(Xor, backLow, cell(source)), d.calc(Xor, backHigh, cell(source+1))), everything, Neq, 0) {
			return false
		}
	}
	d.putPair(low, high)
	return true
}

// shiftPair shifts a signed quadword to the left, or to the right if n is negative.
func (d *Decoder) shiftPair(low, high value, n int32) (value, value) {
	shift := func(code Code, v value, by int32) value { return d.calc(code, v, constant(uint32(by))) }
	switch {
	case n >= 64:
		return constant(0), constant(0)
	case n >= 32:
		return constant(0), shift(Left, low, n-32)
	case n > 0:
		return shift(Left, low, n), d.calc(Or, shift(Left, high, n), shift(Right, low, 32-n))
	case n == 0:
		return low, high
	case n > -32:
		return d.calc(Or, shift(Right, low, -n), shift(Left, high, 32+n)), shift(RightS, high, -n)
	}
	return shift(RightS, high, min(-n-32, 31)), shift(RightS, high, 31)
}

func emul(d *Decoder) {
	a, b, addend := d.operands[0].value, d.operands[1].value, d.operands[2].value
	low := d.sum(d.calc(Times, a, b), addend)
	high := d.calc(TimesHi, a, b)
	if addend != constant(0) {
		high = d.sum(d.sum(high, d.calc(Below, low, addend)), d.calc(RightS, addend, constant(31)))
	}
	d.putPair(low, high)
}

// putPair writes a result of two longwords, sets N and Z from it, and clears V and C.
func (d *Decoder) putPair(low, high value) {
	pair := d.temps(2)
	d.operate(Pair, 8, pair, low, high)
	d.put(d.result(), cell(pair))
	d.setCodes(constant(0))
	d.operate(TestPair, 4, Sink, cell(pair), cell(pair+1))
}

func ediv(d *Decoder) {
	divisor, dividend := d.operands[0].value, d.operands[1].value
	quotient, remainder := &d.operands[2], &d.operands[3]
	byZero := d.guardTest(divisor, ^uint32(0), Eql, 0)
	d.check(remainder)
	d.check(quotient)
	t := d.temps(2)
	if byZero {
		d.operate(Narrow, 4, t, dividend, constant(0))
		d.set(t+1, constant(0))
	} else {
		d.operate(DivPair, 8, t, dividend, divisor)
	}
	if quotient.inReg && !remainder.inReg {
		remainder.addr = at(d.copied(d.effective(remainder.addr))) // it may use that register
	}
	d.put(quotient, cell(t))
	d.put(remainder, cell(t+1))
	if byZero {
		d.divideByZero()
		return
	}
	d.checkOverflow()
}

// index stores its result even if the subscript is out of range, and then traps.
func index(d *Decoder) {
	const signBit = 1 << 31
	operand := func(i int) value { return d.operands[i].value }
	subscript, low, high := operand(0).plus(signBit), operand(1).plus(signBit), operand(2).plus(signBit)
	outside := d.calc(Or, d.calc(Below, subscript, low), d.calc(Below, high, subscript))
	traps := d.guardTest(outside, 1, Eql, 1)
	d.move(Narrow, d.result(), d.calc(Times, d.sum(operand(0), operand(4)), operand(3)))
	if traps {
		d.trap(SubscriptRange)
	}
}
