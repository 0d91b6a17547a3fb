// Package floats is the everyday case of F, D and G arithmetic, in terms of package ssa. The native
// engine puts it in line, and gen.go turns it into the Go that the portable engine runs.
//
// It is done in integers. The host's own formats will not do: D has three more bits than a double,
// and the VAX rounds halves away from zero. That rounding needs no sticky bit, so each operation has
// only to truncate the exact magnitude. Exceptions and the ends of the range are left to float.Number.
package floats

//go:generate go run gen.go

import (
	"math/bits"

	"github.com/vax11/vax11/cpu/float"
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/native/ssa"
)

// Exits adds the ways out of an operation.
type Exits interface {
	// GiveUp leaves the operation to float.Number if a test holds.
	GiveUp(ssa.Test)
	// AvoidZero leaves, if a test holds, for code that allows for zeros.
	AvoidZero(ssa.Test)
}

// Arithmetic adds operations in one format to a function. They work on numbers: values of size 8
// whose words are in order of significance.
type Arithmetic struct {
	F      *ssa.Func
	Exits  Exits
	Format float.Format
	// Zeros allows for operands and results that are zero, which takes more instructions.
	Zeros bool
}

// Datum is a value's longwords as they lie in memory. The High of an F is zero.
type Datum struct{ Low, High ssa.Value }

const signBit = -1 << 63

func (a Arithmetic) exponentBits() uint8 { return uint8(bits.OnesCount64(a.Format.ExponentMask())) }
func (a Arithmetic) precision() uint8    { return uint8(8*a.Format.Size()) - a.exponentBits() }
func (a Arithmetic) bias() uint32        { return 1 << (a.exponentBits() - 1) }

func (a Arithmetic) compare(cond micro.Cond, v ssa.Value, n uint32) ssa.Test {
	return ssa.Longs(cond, v, a.F.Long(n))
}

func (a Arithmetic) never() ssa.Test { return a.compare(micro.Neq, ssa.Zero, 0) }

// mayBeZero returns a test for zero, or relies on its failing and returns one that does.
func (a Arithmetic) mayBeZero(zero ssa.Test) ssa.Test {
	if a.Zeros {
		return zero
	}
	a.Exits.AvoidZero(zero)
	return a.never()
}

// vet leaves unless an operand is one that the code can use, and returns the test that it is zero.
func (a Arithmetic) vet(d Datum) ssa.Test {
	exponent := uint32(a.Format.ExponentMask())
	if a.Zeros {
		a.Exits.GiveUp(a.compare(micro.Eql, a.F.With(ssa.And, 4, d.Low, int64(exponent|micro.FloatSign)), micro.FloatSign))
	}
	return a.mayBeZero(ssa.Bits(micro.Eql, d.Low, a.F.Long(exponent)))
}

// Number returns the number that a datum holds.
func (a Arithmetic) Number(d Datum) ssa.Value {
	a.vet(d)
	return a.F.Join(a.F.With(ssa.Rol, 4, d.High, 16), a.F.With(ssa.Rol, 4, d.Low, 16))
}

// Datum returns a result as it is to lie in memory.
func (a Arithmetic) Datum(x ssa.Value) Datum {
	d := Datum{a.F.With(ssa.Rol, 4, a.F.High(x), 16), ssa.Zero}
	if a.Format != float.F {
		d.High = a.F.With(ssa.Rol, 4, a.F.Truncate(x, 4), 16)
	}
	return d
}

// Move returns a datum with some bits flipped, or a true zero if it is zero.
func (a Arithmetic) Move(d Datum, flip uint32) Datum {
	f, zero := a.F, a.vet(d)
	return Datum{f.Select(zero, 4, ssa.Zero, f.With(ssa.Xor, 4, d.Low, int64(flip))), f.Select(zero, 4, ssa.Zero, d.High)}
}

func (a Arithmetic) isZero(x ssa.Value) ssa.Test {
	if !a.Zeros {
		return a.never()
	}
	return a.compare(micro.Eql, a.exponent(x), 0)
}

func (a Arithmetic) exponent(x ssa.Value) ssa.Value {
	return a.F.Extract(8, x, 63-a.exponentBits(), a.exponentBits())
}

// significand returns the fraction, with its hidden bit, at the top of a quadword.
func (a Arithmetic) significand(x ssa.Value) ssa.Value {
	return a.F.With(ssa.Or, 8, a.F.With(ssa.Shl, 8, x, int64(a.exponentBits())), signBit)
}

// normalise is round for a fraction that may have leading zeros.
func (a Arithmetic) normalise(sign, exponent, fraction ssa.Value, zero ssa.Test) ssa.Value {
	shift := a.F.Do(ssa.LeadingZeros, 8, fraction, ssa.None)
	return a.round(sign, a.F.Do(ssa.Sub, 4, exponent, shift), a.F.Do(ssa.Shl, 8, fraction, shift), zero)
}

// round puts a result together. It takes the top bit of sign, and the exponent less one.
func (a Arithmetic) round(sign, exponent, fraction ssa.Value, zero ssa.Test) ssa.Value {
	f, width := a.F, int64(a.exponentBits())
	a.Exits.GiveUp(a.compare(micro.Gtru, f.Select(zero, 4, ssa.Zero, exponent), 2*a.bias()-3)) // rounding may add one
	fraction = f.With(ssa.Shr, 8, f.With(ssa.Add, 8, f.With(ssa.Shr, 8, fraction, int64(63-a.precision())), 1), 1)
	fraction = f.With(ssa.Shl, 8, fraction, 64-width-int64(a.precision()))
	top := f.With(ssa.Shl, 8, f.Do(ssa.Or, 4, f.With(ssa.Shl, 4, f.With(ssa.Shr, 8, sign, 63), width), exponent), 63-width)
	return f.Select(zero, 8, ssa.Zero, f.Do(ssa.Add, 8, top, fraction)) // the hidden bit makes up the exponent
}

// withSign negates a value if the top bit of sign is set.
func (a Arithmetic) withSign(v, sign ssa.Value) ssa.Value {
	negate := a.F.With(ssa.Sar, 8, sign, 63)
	return a.F.Do(ssa.Sub, 8, a.F.Do(ssa.Xor, 8, v, negate), negate)
}

// Sub returns x - y.
func (a Arithmetic) Sub(x, y ssa.Value) ssa.Value { return a.Add(x, a.F.With(ssa.Xor, 8, y, signBit)) }

// Add returns x + y.
func (a Arithmetic) Add(x, y ssa.Value) ssa.Value {
	f := a.F
	smaller := ssa.Quads(micro.Lssu, f.Do(ssa.Add, 8, x, x), f.Do(ssa.Add, 8, y, y))
	big, small := f.Select(smaller, 8, y, x), f.Select(smaller, 8, x, y)
	halved := func(x ssa.Value) ssa.Value { // to leave room for a carry
		return f.Select(a.isZero(x), 8, ssa.Zero, f.With(ssa.Shr, 8, a.significand(x), 1))
	}
	// Negating before the shift makes a difference truncate downward, as a sum does.
	addend := a.withSign(halved(small), f.Do(ssa.Xor, 8, x, y))
	distance := f.Do(ssa.Sub, 4, a.exponent(big), a.exponent(small))
	distance = f.Select(a.compare(micro.Gtru, distance, 63), 4, f.Long(63), distance)
	sum := f.Do(ssa.Add, 8, halved(big), f.Do(ssa.Sar, 8, addend, distance))
	return a.normalise(big, a.exponent(big), sum, a.mayBeZero(ssa.Quads(micro.Eql, sum, ssa.Zero)))
}

// Mul returns x * y.
func (a Arithmetic) Mul(x, y ssa.Value) ssa.Value {
	f := a.F
	product := f.Do(ssa.MulHigh, 8, a.significand(x), a.significand(y))
	zero := a.never()
	if a.Zeros {
		zero = a.compare(micro.Eql, f.Do(ssa.Mul, 4, a.exponent(x), a.exponent(y)), 0)
	}
	return a.normalise(f.Do(ssa.Xor, 8, x, y), f.Plus(f.Index(a.exponent(x), a.exponent(y), 0), -a.bias()-1), product, zero)
}

// Div returns x / y. It finds 58 bits of the quotient, 29 at a time, since not every host can divide
// 128 bits. Each step divides by a little more than the top of the divisor, so it is at most 1 too small.
func (a Arithmetic) Div(x, y ssa.Value) ssa.Value {
	f := a.F
	a.Exits.GiveUp(a.isZero(y))
	rest, divisor := f.With(ssa.Shr, 8, a.significand(x), 8), f.With(ssa.Shr, 8, a.significand(y), 8)
	top, quotient := f.With(ssa.Add, 8, f.With(ssa.Shr, 8, divisor, 23), 1), ssa.Zero
	for range 2 {
		digit := f.Do(ssa.Div, 8, f.With(ssa.Shl, 8, rest, 6), top)
		rest = f.Do(ssa.Sub, 8, f.With(ssa.Shl, 8, rest, 29), f.Do(ssa.Mul, 8, digit, divisor))
		quotient = f.Do(ssa.Add, 8, f.With(ssa.Shl, 8, quotient, 29), digit)
	}
	quotient = f.Do(ssa.Add, 8, quotient, f.Holds(ssa.Quads(micro.Gequ, rest, divisor)))
	exponent := f.Plus(f.Do(ssa.Sub, 4, a.exponent(x), a.exponent(y)), a.bias()+5)
	return a.normalise(f.Do(ssa.Xor, 8, x, y), exponent, quotient, a.isZero(x))
}

// Compare returns 1 or 0 for whether x is greater than y, and for whether it is less.
func (a Arithmetic) Compare(x, y ssa.Value) (greater, less ssa.Value) {
	f := a.F
	rank := func(x ssa.Value) ssa.Value { // an integer of the same order
		return f.Select(a.isZero(x), 8, ssa.Zero, f.Do(ssa.Xor, 8, x, f.With(ssa.Shr, 8, f.With(ssa.Sar, 8, x, 63), 1)))
	}
	x, y = rank(x), rank(y)
	return f.Holds(ssa.Quads(micro.Gtr, x, y)), f.Holds(ssa.Quads(micro.Lss, x, y))
}

// Convert returns a number that is in another format.
func (a Arithmetic) Convert(x ssa.Value, from Arithmetic) ssa.Value {
	return a.round(x, a.F.Plus(from.exponent(x), a.bias()-from.bias()-1), from.significand(x), from.isZero(x))
}

// FromInt converts a longword.
func (a Arithmetic) FromInt(i ssa.Value) ssa.Value {
	zero, wide := a.mayBeZero(a.compare(micro.Eql, i, 0)), a.F.Extend(i, 4, 8)
	return a.normalise(wide, a.F.Long(a.bias()+63), a.withSign(wide, wide), zero)
}

// ToInt converts to a longword. It rounds if round is 1, and truncates if that is 0.
func (a Arithmetic) ToInt(x, round ssa.Value) ssa.Value {
	f := a.F
	exponent := f.Plus(a.exponent(x), -a.bias())
	a.Exits.GiveUp(a.compare(micro.Gtr, exponent, 31))
	halves := f.Do(ssa.Shr, 8, a.significand(x), f.With(ssa.Xor, 4, exponent, 63))
	magnitude := f.With(ssa.Shr, 8, f.Do(ssa.Add, 8, halves, round), 1)
	magnitude = f.Select(a.compare(micro.Lss, exponent, 0), 8, ssa.Zero, magnitude)
	a.Exits.GiveUp(ssa.Quads(micro.Gtru, magnitude, f.Long(1<<31-1)))
	return f.Truncate(a.withSign(magnitude, x), 4)
}
