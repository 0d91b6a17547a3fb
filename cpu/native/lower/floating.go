package lower

import (
	"math/bits"
	"slices"

	"github.com/vax11/vax11/cpu/float"
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/native/ssa"
)

// Floating point is done in integers. The host's own formats will not do: D has three more bits than
// a double, and the VAX rounds halves away from zero. Exceptions and the ends of the range are left
// to the portable engine, and zeros to a region that takes more care.

// shape is the layout of a format in 64 bits, with its words in order of significance.
type shape struct {
	exponent  uint8 // how many bits it has
	precision uint8
	bias      uint32
}

func shapeOf(f float.Format) shape {
	e := uint8(bits.OnesCount64(f.ExponentMask()))
	return shape{e, uint8(8*f.Size()) - e, 1 << (e - 1)}
}

// number is a result, which need not be put together again when its two longwords are next used.
type number struct {
	shape            shape
	low, high, whole ssa.Value
}

const signBit = -1 << 63

func (c *Compiler) floating() {
	op, f, sh := c.op, &c.f, shapeOf(c.op.Format())
	switch op.Code {
	case micro.FloatMove:
		c.floatMove(sh)
	case micro.FloatFromInt:
		c.floatFromInt(sh, f.Extend(c.a(), 4, 8))
	case micro.FloatConvert:
		x, to := c.number(sh, op.A), shapeOf(float.Format(op.ImmB))
		c.round(to, x, f.Plus(c.exponent(sh, x), to.bias-sh.bias-1), c.significand(sh, x), c.isZero(sh, x))
	case micro.FloatToInt:
		c.floatToInt(sh, c.number(sh, op.A))
	case micro.FloatCompare:
		x, y := c.rank(sh, c.number(sh, op.A)), c.rank(sh, c.number(sh, op.B))
		c.nzv = c.codesOf(micro.Compare, 4, f.Holds(compareQuads(micro.Gtr, x, y)), f.Holds(compareQuads(micro.Lss, x, y)))
		c.clearCarry()
	case micro.FloatMul:
		c.floatMul(sh, c.number(sh, op.A), c.number(sh, op.B))
	case micro.FloatDiv:
		c.floatDiv(sh, c.number(sh, op.A), c.number(sh, op.B))
	default:
		c.floatAdd(sh, c.number(sh, op.A), c.number(sh, op.B))
	}
}

// halves returns the longwords of an operand.
func (c *Compiler) halves(sh shape, cell micro.Reg) (low, high ssa.Value) {
	if sh.precision < 32 {
		return c.get(cell), c.f.Long(0)
	}
	return c.get(cell), c.get(cell + 1)
}

// madeHere returns the result that two longwords came from, or None.
func (c *Compiler) madeHere(sh shape, low, high ssa.Value) ssa.Value {
	if i := slices.IndexFunc(c.numbers, func(n number) bool { return n.low == low && n.high == high && n.shape == sh }); i >= 0 {
		return c.numbers[i].whole
	}
	return ssa.None
}

// vet leaves unless an operand is one that this region can use, and returns the test that it is zero.
func (c *Compiler) vet(sh shape, low ssa.Value) ssa.Test {
	exponent := (2*sh.bias - 1) << (15 - sh.exponent)
	zero := c.masked(micro.Eql, low, exponent)
	if c.care&zeros == 0 {
		return c.notZero(zero)
	}
	c.giveUp(compare(micro.Eql, c.f.With(ssa.And, 4, low, int64(exponent|micro.FloatSign)), c.f.Long(micro.FloatSign)))
	return zero
}

// notZero returns a test for zero, or relies on its failing and returns one that does.
func (c *Compiler) notZero(zero ssa.Test) ssa.Test {
	if c.care&zeros != 0 {
		return zero
	}
	c.rely(zero.Not(), zeros)
	return compare(micro.Neq, c.f.Long(0), c.f.Long(0))
}

// number returns an operand in one piece.
func (c *Compiler) number(sh shape, cell micro.Reg) ssa.Value {
	low, high := c.halves(sh, cell)
	if whole := c.madeHere(sh, low, high); whole != ssa.None {
		return whole
	}
	c.vet(sh, low)
	return c.quad(c.f.With(ssa.Rol, 4, high, 16), c.f.With(ssa.Rol, 4, low, 16))
}

// isZero returns the test that a number is zero.
func (c *Compiler) isZero(sh shape, x ssa.Value) ssa.Test {
	if c.care&zeros == 0 {
		return compare(micro.Neq, c.f.Long(0), c.f.Long(0))
	}
	return compare(micro.Eql, c.exponent(sh, x), c.f.Long(0))
}

func (c *Compiler) exponent(sh shape, x ssa.Value) ssa.Value {
	return c.f.Extract(8, x, 63-sh.exponent, sh.exponent)
}

// significand returns the fraction, with its hidden bit, at the top of a quadword.
func (c *Compiler) significand(sh shape, x ssa.Value) ssa.Value {
	return c.f.With(ssa.Or, 8, c.f.With(ssa.Shl, 8, x, int64(sh.exponent)), signBit)
}

// normalise is round for a fraction that may have leading zeros.
func (c *Compiler) normalise(sh shape, sign, exponent, fraction ssa.Value, zero ssa.Test) {
	shift := c.f.Do(ssa.LeadingZeros, 8, fraction, ssa.None)
	c.round(sh, sign, c.f.Do(ssa.Sub, 4, exponent, shift), c.f.Do(ssa.Shl, 8, fraction, shift), zero)
}

// round writes the operation's result. It takes the top bit of sign, and the exponent less one.
func (c *Compiler) round(sh shape, sign, exponent, fraction ssa.Value, zero ssa.Test) {
	f := &c.f
	c.giveUp(compare(micro.Gtru, f.Select(zero, 4, f.Long(0), exponent), f.Long(2*sh.bias-3))) // rounding may add one
	fraction = f.With(ssa.Shr, 8, f.With(ssa.Add, 8, f.With(ssa.Shr, 8, fraction, int64(63-sh.precision)), 1), 1)
	fraction = f.With(ssa.Shl, 8, fraction, int64(64-sh.exponent-sh.precision))
	top := f.With(ssa.Shl, 8, f.Do(ssa.Or, 4, f.With(ssa.Shl, 4, f.With(ssa.Shr, 8, sign, 63), int64(sh.exponent)), exponent), int64(63-sh.exponent))
	whole := f.Select(zero, 8, f.Long(0), f.Do(ssa.Add, 8, top, fraction)) // the hidden bit makes up the exponent

	n := number{sh, f.With(ssa.Rol, 4, c.high(whole), 16), f.Long(0), whole}
	if c.set(c.op.D, n.low); c.op.Size == 8 {
		n.high = f.With(ssa.Rol, 4, f.Truncate(whole, 4), 16)
		c.set(c.op.D+1, n.high)
	}
	c.numbers = append(c.numbers, n)
}

func (c *Compiler) floatMove(sh shape) {
	op, f := c.op, &c.f
	low, high := c.halves(sh, op.A)
	if op.ImmB != 0 || c.madeHere(sh, low, high) == ssa.None {
		zero := c.vet(sh, low)
		low, high = f.Select(zero, 4, f.Long(0), f.With(ssa.Xor, 4, low, int64(op.ImmB))), f.Select(zero, 4, f.Long(0), high)
	}
	if c.set(op.D, low); op.Size == 8 {
		c.set(op.D+1, high)
	}
}

func (c *Compiler) floatAdd(sh shape, x, y ssa.Value) {
	f := &c.f
	smaller := compareQuads(micro.Lssu, f.Do(ssa.Add, 8, x, x), f.Do(ssa.Add, 8, y, y))
	if c.op.Code == micro.FloatSub {
		y = f.With(ssa.Xor, 8, y, signBit)
	}
	big, small := f.Select(smaller, 8, y, x), f.Select(smaller, 8, x, y)
	halved := func(x ssa.Value) ssa.Value { // to leave room for a carry
		return f.Select(c.isZero(sh, x), 8, f.Long(0), f.With(ssa.Shr, 8, c.significand(sh, x), 1))
	}
	// Negating before the shift makes a difference truncate downward, as a sum does.
	addend := c.withSign(halved(small), f.Do(ssa.Xor, 8, x, y))
	distance := f.Do(ssa.Sub, 4, c.exponent(sh, big), c.exponent(sh, small))
	distance = f.Select(compare(micro.Gtru, distance, f.Long(63)), 4, f.Long(63), distance)
	sum := f.Do(ssa.Add, 8, halved(big), f.Do(ssa.Sar, 8, addend, distance))
	c.normalise(sh, big, c.exponent(sh, big), sum, c.notZero(compareQuads(micro.Eql, sum, f.Long(0))))
}

func (c *Compiler) floatMul(sh shape, x, y ssa.Value) {
	f := &c.f
	product := f.Do(ssa.MulHigh, 8, c.significand(sh, x), c.significand(sh, y))
	zero := compare(micro.Neq, f.Do(ssa.Or, 4, f.Holds(c.isZero(sh, x)), f.Holds(c.isZero(sh, y))), f.Long(0))
	c.normalise(sh, f.Do(ssa.Xor, 8, x, y), f.Plus(f.Index(c.exponent(sh, x), c.exponent(sh, y), 0), -sh.bias-1), product, zero)
}

// floatDiv finds 58 bits of the quotient, 29 at a time, since not every host can divide 128 bits.
// Each step divides by a little more than the top of the divisor, so it is at most 1 too small.
func (c *Compiler) floatDiv(sh shape, x, y ssa.Value) {
	f := &c.f
	c.giveUp(c.isZero(sh, y))
	rest, divisor := f.With(ssa.Shr, 8, c.significand(sh, x), 8), f.With(ssa.Shr, 8, c.significand(sh, y), 8)
	top, quotient := f.With(ssa.Add, 8, f.With(ssa.Shr, 8, divisor, 23), 1), f.Long(0)
	for range 2 {
		digit := f.Do(ssa.Div, 8, f.With(ssa.Shl, 8, rest, 6), top)
		rest = f.Do(ssa.Sub, 8, f.With(ssa.Shl, 8, rest, 29), f.Do(ssa.Mul, 8, digit, divisor))
		quotient = f.Do(ssa.Add, 8, f.With(ssa.Shl, 8, quotient, 29), digit)
	}
	quotient = f.Do(ssa.Add, 8, quotient, f.Holds(compareQuads(micro.Gequ, rest, divisor)))
	exponent := f.Plus(f.Do(ssa.Sub, 4, c.exponent(sh, x), c.exponent(sh, y)), sh.bias+5)
	c.normalise(sh, f.Do(ssa.Xor, 8, x, y), exponent, quotient, c.isZero(sh, x))
}

// rank maps numbers to integers of the same order.
func (c *Compiler) rank(sh shape, x ssa.Value) ssa.Value {
	f := &c.f
	return f.Select(c.isZero(sh, x), 8, f.Long(0), f.Do(ssa.Xor, 8, x, f.With(ssa.Shr, 8, f.With(ssa.Sar, 8, x, 63), 1)))
}

// withSign negates a value if the top bit of sign is set.
func (c *Compiler) withSign(v, sign ssa.Value) ssa.Value {
	negate := c.f.With(ssa.Sar, 8, sign, 63)
	return c.f.Do(ssa.Sub, 8, c.f.Do(ssa.Xor, 8, v, negate), negate)
}

func (c *Compiler) floatFromInt(sh shape, i ssa.Value) {
	c.normalise(sh, i, c.f.Long(sh.bias+63), c.withSign(i, i), c.notZero(compareQuads(micro.Eql, i, c.f.Long(0))))
}

func (c *Compiler) floatToInt(sh shape, x ssa.Value) {
	f := &c.f
	exponent := f.Plus(c.exponent(sh, x), -sh.bias)
	c.giveUp(compare(micro.Gtr, exponent, f.Long(31)))
	halves := f.Do(ssa.Shr, 8, c.significand(sh, x), f.With(ssa.Xor, 4, exponent, 63))
	magnitude := f.With(ssa.Shr, 8, f.With(ssa.Add, 8, halves, int64(c.op.ImmB)), 1)
	magnitude = f.Select(compare(micro.Lss, exponent, f.Long(0)), 8, f.Long(0), magnitude)
	c.giveUp(compareQuads(micro.Gtru, magnitude, f.Long(1<<31-1)))
	v := f.Truncate(c.withSign(magnitude, x), 4)
	c.set(c.op.D, v)
	c.test(4, v)
	c.clearCarry()
}
