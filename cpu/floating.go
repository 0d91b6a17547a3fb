package cpu

import (
	"github.com/vax11/vax11/cpu/float"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
)

// The floating instructions that are not flows: all of H, and the rarer ones of F, D and G. Each
// routine serves every format, and finds its operands' types in the opcode table.
func init() {
	define((*CPU).movh, isa.MOVH)
	define(func(c *CPU) { c.floatResult(1, c.floatArg(0).Neg()) }, isa.MNEGH)
	define(func(c *CPU) { c.setZero(uint32(c.floatArg(0).Sign())) }, isa.TSTH)
	define(func(c *CPU) { c.setZero(uint32(c.floatArg(0).Compare(c.floatArg(1)))) }, isa.CMPH)
	define(floatArithmetic(float.Number.Add), isa.ADDH2, isa.ADDH3)
	define(floatArithmetic(float.Number.Sub), isa.SUBH2, isa.SUBH3)
	define(floatArithmetic(float.Number.Mul), isa.MULH2, isa.MULH3)
	define((*CPU).divh, isa.DIVH2, isa.DIVH3)
	define(func(c *CPU) { c.floatResult(1, c.floatArg(0)) },
		isa.CVTFH, isa.CVTDH, isa.CVTGH, isa.CVTHF, isa.CVTHD, isa.CVTHG)
	define((*CPU).integerToFloat, isa.CVTBH, isa.CVTWH, isa.CVTLH)
	define((*CPU).floatToInteger,
		isa.CVTFB, isa.CVTDB, isa.CVTGB, isa.CVTHB, isa.CVTFW, isa.CVTDW, isa.CVTGW, isa.CVTHW, isa.CVTHL, isa.CVTRHL)
	define((*CPU).acbFloat, isa.ACBF, isa.ACBD, isa.ACBG, isa.ACBH)
	define((*CPU).emod, isa.EMODF, isa.EMODD, isa.EMODG, isa.EMODH)
	define((*CPU).poly, isa.POLYF, isa.POLYD, isa.POLYG, isa.POLYH)
}

func (c *CPU) operands() []isa.Operand { return isa.Lookup(c.opcode()).Operands }

func (c *CPU) formatOf(i int) float.Format { return c.operands()[i].Type.Format() }

func (c *CPU) unpack(f float.Format, d float.Datum) float.Number {
	n, status := f.Unpack(d)
	if status != float.OK {
		panic(floatException(status))
	}
	return n
}

func (c *CPU) datumArg(i int) float.Datum {
	return float.Datum{Lo: c.argQuad(i), Hi: c.s.Pair(argCell(i) + 2)}
}

func (c *CPU) floatArg(i int) float.Number { return c.unpack(c.formatOf(i), c.datumArg(i)) }

// accept returns a result, or takes its fault. One that underflows is zero, unless the PSW asks for a fault.
func (c *CPU) accept(d float.Datum, status float.Status) float.Datum {
	if status != float.OK && (status != float.Underflow || c.s.PSL()&isa.PSLFU != 0) {
		panic(floatException(status))
	}
	return d
}

// putFloat writes a datum, and sets the condition codes from it.
func (c *CPU) putFloat(to destination, f float.Format, d float.Datum) {
	if f == float.H {
		c.check(to, 16) // so that both halves are written, or neither
	}
	if c.put(to, min(uint32(f.Size()), 8), d.Lo); f == float.H {
		if to.va += 8; to.reg != micro.InMemory {
			to.reg += 2
		}
		c.put(to, 8, d.Hi)
	}
	c.setZero(uint32(int16(d.Lo)))
}

// floatResult rounds a number and writes it to operand i.
func (c *CPU) floatResult(i int, n float.Number) {
	f := c.formatOf(i)
	c.putFloat(c.destination(i), f, c.accept(f.Pack(n)))
}

func (c *CPU) movh() {
	carry := c.s.Flags.C
	c.floatResult(1, c.floatArg(0))
	c.s.Flags.C = carry
}

func floatArithmetic(operate func(a, b float.Number) float.Number) routine {
	return func(c *CPU) { c.floatResult(len(c.operands())-1, operate(c.floatArg(1), c.floatArg(0))) }
}

func (c *CPU) divh() {
	divisor, dividend := c.floatArg(0), c.floatArg(1)
	if divisor.Sign() == 0 {
		panic(floatException(float.DivideByZero))
	}
	c.floatResult(len(c.operands())-1, dividend.Div(divisor))
}

func (c *CPU) integerToFloat() {
	c.floatResult(1, float.Int(micro.Signed(c.arg(0), uint8(c.operands()[0].Type.Size()))))
}

func (c *CPU) floatToInteger() {
	i, status := c.floatArg(0).ToInt(c.opcode() == isa.CVTRHL)
	size := c.operands()[1].Type.Size()
	kept := micro.Signed(uint32(i), uint8(size))
	c.put(c.destination(1), uint32(size), uint64(i))
	c.setZero(uint32(kept))
	if status == float.IntegerOverflow || kept != i {
		c.overflow()
	}
}

func (c *CPU) acbFloat() {
	f, carry := c.formatOf(0), c.s.Flags.C
	limit, addend := c.floatArg(0), c.floatArg(1)
	index := c.accept(f.Pack(c.floatArg(2).Add(addend)))
	c.putFloat(c.destination(2), f, index)
	c.s.Flags.C = carry
	if order := c.unpack(f, index).Compare(limit); order == 0 || (order > 0) == (addend.Sign() < 0) {
		c.branch(c.arg(3))
	}
}

func (c *CPU) emod() {
	f := c.formatOf(0)
	whole, fraction, status := f.Emod(c.floatArg(0), uint16(c.arg(1)), c.floatArg(2))
	rounded := c.accept(f.Pack(fraction))
	c.check(c.destination(4), uint32(f.Size()))
	c.put(c.destination(3), 4, uint64(whole))
	c.putFloat(c.destination(4), f, rounded)
	if status == float.IntegerOverflow {
		c.overflow()
	}
}

const maxDegree = 31

// poly is short enough to start again after a fault, so it does without PSL<FPD>.
func (c *CPU) poly() {
	if c.arg(1) > maxDegree {
		c.fail(micro.ReservedOperand)
	}
	f, x, table := c.formatOf(0), c.datumArg(0), c.arg(2)
	size := uint32(f.Size())
	var sum float.Datum
	for range c.arg(1) + 1 {
		coefficient := float.Datum{Lo: c.read(table, min(size, 8))}
		if f == float.H {
			coefficient.Hi = c.read(table+8, 8)
		}
		sum = c.accept(f.PolyStep(sum, x, coefficient))
		table += size
	}
	switch f {
	case float.F:
		c.setAddressResults(0, table)
	case float.H:
		c.setAddressResults(0, 0, table)
	default:
		c.setAddressResults(0, table, 0)
	}
	c.putFloat(destination{reg: 0}, f, sum)
}
