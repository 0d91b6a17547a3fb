package micro

import (
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/isa/pdp11"
)

// compatFlows holds the flow of each PDP-11 opcode. HALT, WAIT and RESET are
// reserved, like all that the decoder does not know.
var compatFlows = map[pdp11.Opcode]func(*compat){
	pdp11.MOV: (*compat).mov, pdp11.CMP: (*compat).cmp, pdp11.BIT: (*compat).bit,
	pdp11.BIC: (*compat).bic, pdp11.BIS: compatLogical(Or), pdp11.XOR: compatLogical(Xor),
	pdp11.ADD: compatArithmetic(Add), pdp11.SUB: compatArithmetic(Sub),

	pdp11.CLR: (*compat).clr, pdp11.TST: (*compat).tst, pdp11.SXT: (*compat).sxt,
	pdp11.COM: (*compat).com, pdp11.NEG: (*compat).neg, pdp11.SWAB: (*compat).swab,
	pdp11.INC: byConstant(Count, 1), pdp11.DEC: byConstant(Count, ^uint32(0)),
	pdp11.ADC: byConstant(AddCarry, 0), pdp11.SBC: byConstant(SubCarry, 0),
	pdp11.ASL: bySelf(Add), pdp11.ROL: bySelf(AddCarry), pdp11.ASR: (*compat).asr, pdp11.ROR: (*compat).ror,

	pdp11.MUL: (*compat).mul, pdp11.DIV: (*compat).div, pdp11.ASH: (*compat).ash, pdp11.ASHC: (*compat).ashc,

	// A program has one address space, so these only push and pop.
	pdp11.MFPI: (*compat).moveFrom, pdp11.MFPD: (*compat).moveFrom,
	pdp11.MTPI: (*compat).moveTo, pdp11.MTPD: (*compat).moveTo,

	pdp11.BR:  func(c *compat) { c.goTo(c.target(0)) },
	pdp11.BNE: compatBranch(Neq), pdp11.BEQ: compatBranch(Eql), pdp11.BPL: compatBranch(Geq), pdp11.BMI: compatBranch(Lss),
	pdp11.BHI: compatBranch(Gtru), pdp11.BLOS: compatBranch(Lequ), pdp11.BCC: compatBranch(Gequ), pdp11.BCS: compatBranch(Lssu),
	pdp11.BVC: compatBranch(NoOverflow), pdp11.BVS: compatBranch(Overflow),
	pdp11.BGE: signedBranch(Geq), pdp11.BLT: signedBranch(Lss), pdp11.BGT: signedBranch(Gtr), pdp11.BLE: signedBranch(Leq),
	pdp11.SOB: (*compat).sob, pdp11.JMP: (*compat).jmp, pdp11.JSR: (*compat).jsr, pdp11.RTS: (*compat).rts,
	pdp11.RTI: (*compat).rti, pdp11.RTT: (*compat).rti,

	pdp11.CCC: (*compat).changeCodes, pdp11.SCC: (*compat).changeCodes,
	pdp11.BPT: compatTrap(compatBPT), pdp11.IOT: compatTrap(compatIOT),
	pdp11.EMT: compatTrap(compatEMT), pdp11.TRAP: compatTrap(compatTRAP),
}

func compatTrap(code uint32) func(*compat) { return func(c *compat) { c.fault(code) } }

// two evaluates a source and a destination.
func (c *compat) two(access isa.Access) (value, *operand) {
	src := c.operand(0, isa.Read)
	return src.value, c.operand(1, access)
}

func (c *compat) test(code Code, size uint8, v value) { c.operate(code, size, Sink, v, constant(0)) }

// addCodes sets more of the condition codes.
func (c *compat) addCodes(v value) { c.setCodes(c.calc(Or, c.codes(), v)) }

func (c *compat) mov() {
	src, dst := c.two(isa.Write)
	if dst.inReg && c.size == 1 {
		src, dst.size = c.extend(src, 1), 2
	}
	c.move(Move, dst, src)
}

// The PDP-11's compare is a subtraction: unlike the VAX's, it can overflow.
func (c *compat) cmp() {
	src, dst := c.two(isa.Read)
	c.operate(Sub, c.size, Sink, src, dst.value)
}

func (c *compat) bit() {
	src, dst := c.two(isa.Read)
	c.test(Move, c.size, c.calc(And, dst.value, src))
}

func (c *compat) bic() {
	src, dst := c.two(isa.Modify)
	c.move(Move, dst, c.calc(And, dst.value, c.not(src)))
}

func compatLogical(code Code) func(*compat) {
	return func(c *compat) {
		src, dst := c.two(isa.Modify)
		c.move(Move, dst, c.calc(code, dst.value, src))
	}
}

func compatArithmetic(code Code) func(*compat) {
	return func(c *compat) {
		src, dst := c.two(isa.Modify)
		c.compute(code, dst, dst.value, src)
	}
}

func (c *compat) clr() { c.move(Narrow, c.operand(0, isa.Write), constant(0)) }

func (c *compat) tst() { c.test(Compare, c.size, c.operand(0, isa.Read).value) }

func (c *compat) sxt() {
	dst := c.operand(0, isa.Write)
	c.move(Move, dst, c.calc(Minus, constant(0), c.calc(Right, c.codes(), constant(3))))
}

func (c *compat) com() {
	dst := c.operand(0, isa.Modify)
	c.move(Move, dst, c.not(dst.value))
	c.addCodes(constant(uint32(isa.PSLC)))
}

func (c *compat) neg() {
	dst := c.operand(0, isa.Modify)
	c.compute(Sub, dst, constant(0), dst.value)
}

func (c *compat) swab() {
	dst := c.operand(0, isa.Modify)
	v := c.calc(Right, c.calc(Times, dst.value, constant(0x10001)), constant(8))
	c.put(dst, v)
	c.test(Compare, 1, v)
}

func byConstant(code Code, n uint32) func(*compat) {
	return func(c *compat) {
		dst := c.operand(0, isa.Modify)
		c.compute(code, dst, dst.value, constant(n))
	}
}

// Adding an operand to itself sets the codes as a shift to the left must.
func bySelf(code Code) func(*compat) {
	return func(c *compat) {
		dst := c.operand(0, isa.Modify)
		c.compute(code, dst, dst.value, dst.value)
	}
}

func (c *compat) asr() {
	dst := c.operand(0, isa.Modify)
	v := c.signed(dst)
	c.shifted(dst, c.calc(RightS, v, constant(1)), c.bits(v, 1))
}

func (c *compat) ror() {
	dst := c.operand(0, isa.Modify)
	v, carry := c.unsigned(dst), c.bits(c.codes(), uint32(isa.PSLC))
	c.shifted(dst, c.sum(c.calc(Right, v, constant(1)), c.calc(Left, carry, constant(8*uint32(c.size)-1))), c.bits(v, 1))
}

// shifted writes a result and the bit shifted out. V is N xor C.
func (c *compat) shifted(dst *operand, v, out value) {
	const overflows = (1<<0b0001 | 1<<0b0101 | 1<<0b1000) << 1 // by NZ0C, placed to land on V
	c.put(dst, v)
	c.test(Compare, c.size, v)
	codes := c.calc(Or, c.codes(), out)
	c.setCodes(c.calc(Or, codes, c.bits(c.calc(Right, constant(overflows), codes), uint32(isa.PSLV))))
}

// pair returns the register operand and the one after it as a longword. An odd
// register is both halves.
func (c *compat) pair() value {
	r := c.in.Operands[1].Reg
	return c.sum(c.calc(Left, c.read(r, c.in.Next), constant(16)), c.read(r|1, c.in.Next))
}

func (c *compat) writePair(v value) {
	r := c.in.Operands[1].Reg
	c.write(r, c.calc(Right, v, constant(16)))
	c.write(r|1, c.bits(v, wordMask))
}

// wide returns 1 if a signed longword does not fit in a word, or else 0.
func (c *compat) wide(v value) value { return c.calc(Below, constant(wordMask), v.plus(0x8000)) }

func (c *compat) mul() {
	src := c.signed(c.operand(0, isa.Read))
	product := c.calc(Times, src, c.signed(c.operand(1, isa.Read)))
	c.writePair(product)
	c.test(Compare, 4, product)
	c.addCodes(c.wide(product))
}

// A division that fails changes no register.
func (c *compat) div() {
	src := c.operand(0, isa.Read)
	if c.guardTest(src.value, wordMask, Eql, 0) {
		c.setCodes(constant(uint32(isa.PSLV | isa.PSLC)))
		return
	}
	divisor, dividend, quotient := c.signed(src), c.pair(), cell(c.temp())
	c.operate(Div, 4, quotient.reg, dividend, divisor)
	remainder := c.calc(Minus, dividend, c.calc(Times, quotient, divisor))

	fits := c.wide(quotient).plus(^uint32(0))
	choose := func(good, bad value) value { return c.calc(Xor, bad, c.calc(And, c.calc(Xor, good, bad), fits)) }
	c.setCodes(choose(c.codes(), constant(uint32(isa.PSLV))))
	c.writePair(choose(c.sum(c.calc(Left, quotient, constant(16)), c.bits(remainder, wordMask)), dividend))
}

func (c *compat) ash() {
	count := c.operand(0, isa.Read).value
	v := c.shift(count, c.operand(1, isa.Read).value, 16)
	c.write(c.in.Operands[1].Reg, c.bits(v, wordMask))
}

func (c *compat) ashc() {
	count := c.operand(0, isa.Read).value
	c.writePair(c.shift(count, c.pair(), 32))
}

// shift shifts a value of 16 or 32 bits by a signed six-bit count, and sets
// the condition codes. C is the last bit out, and V says that the sign changed.
func (c *compat) shift(count, v value, width uint32) value {
	var out value
	toRight, inverse, pad := c.guardTest(count, 0o40, Neq, 0), c.bits(c.not(count), 31), constant(32-width)
	if toRight {
		out = c.calc(RightS, c.extend(v, uint8(width/8)), inverse)
		v = c.calc(RightS, out, constant(1))
		c.test(Compare, 4, v)
	} else {
		v = c.calc(Left, v, pad)
		out = c.calc(Right, c.calc(Right, v, constant(1)), inverse)
		t := c.temp()
		c.operate(Shift, 4, t, v, c.bits(count, 31))
		v = c.calc(Right, cell(t), pad)
	}
	c.addCodes(c.bits(out, 1))
	return v
}

func (c *compat) moveFrom() {
	v := c.operand(0, isa.Read).value
	c.push(v)
	c.test(Move, 2, v)
}

func (c *compat) moveTo() {
	v := c.pop()
	c.move(Move, c.operand(0, isa.Write), v)
}

func (c *compat) changeCodes() {
	switch mask := uint32(c.in.Info.Word) & uint32(isa.PSLCC); {
	case mask == 0:
	case c.in.Info.Opcode == pdp11.SCC:
		c.addCodes(constant(mask))
	default:
		c.setCodes(c.bits(c.codes(), ^mask))
	}
}
