// Package float is the VAX's floating-point arithmetic, bit for bit, in the F, D, G and H formats.
//
// A datum is a sign, an excess exponent and a fraction between 1/2 and 1 whose leading bit is not
// stored. Its 16-bit words lie in memory with the most significant first. An exponent of zero means
// the value zero, whatever the fraction, or with the sign set a reserved operand. A result is the
// exact one rounded to nearest, with halves rounded away from zero.
//
// Values are passed as they lie in memory, read little-endian. The methods of Format that take a
// uint64 are the fast path for F (in the low half), D and G. They are generated from the native engine's
// own, in cpu/native/floats. Number serves every format and every case, and carries the extra bits that
// EMOD and POLY need.
package float

import "math/bits"

// Format is one of the four floating data types.
type Format uint8

// The formats. Their fractions have 24, 56, 53 and 113 bits.
const (
	F Format = iota
	D
	G
	H
)

func (f Format) String() string { return "FDGH"[f : f+1] }

// Size is the length of a datum in bytes.
func (f Format) Size() int { return int(f.layout().size) }

// ExponentMask returns the bits of a datum, as it lies in memory, that hold the exponent.
func (f Format) ExponentMask() uint64 { return 0x7FFF &^ (0x7FFF >> f.layout().expBits) }

// Status says how an operation ended. Unless it is OK or IntegerOverflow, the value is zero.
type Status uint8

// The ways in which an operation ends.
const (
	OK Status = iota
	Reserved
	Overflow
	Underflow
	DivideByZero
	IntegerOverflow
)

func (s Status) String() string {
	return [...]string{"ok", "reserved operand", "floating overflow", "floating underflow",
		"floating divide by zero", "integer overflow"}[s]
}

// A layout places a format's fields in a uint64 whose words are in order of significance.
type layout struct {
	used     uint64 // the bits that belong to the datum
	fraction uint64 // the stored fraction
	bias     int
	expBits  uint8
	size     uint8
}

var layouts = [4]layout{
	F: {used: 0xFFFFFFFF << 32, fraction: (1<<23 - 1) << 32, bias: 1 << 7, expBits: 8, size: 4},
	D: {used: 1<<64 - 1, fraction: 1<<55 - 1, bias: 1 << 7, expBits: 8, size: 8},
	G: {used: 1<<64 - 1, fraction: 1<<52 - 1, bias: 1 << 10, expBits: 11, size: 8},
	H: {used: 1<<64 - 1, fraction: 1<<48 - 1, bias: 1 << 14, expBits: 15, size: 16},
}

const top = 1 << 63

func (f Format) layout() *layout { return &layouts[f&3] }

// swap reverses the order of the four words, between memory order and order of significance.
func swap(x uint64) uint64 {
	const even = 0x0000FFFF0000FFFF
	return bits.RotateLeft64(x&even<<16|x>>16&even, 32)
}

func (l *layout) load(x uint64) uint64 { return swap(x) & l.used }

func (l *layout) exponent(x uint64) int { return int(x << 1 >> (-l.expBits & 63)) }

func (l *layout) reserved(x uint64) bool { return x&^l.fraction == top }

// rangeOf checks a rounded result's biased exponent for overflow and underflow.
func (l *layout) rangeOf(exp int) Status {
	switch {
	case exp <= 0:
		return Underflow
	case exp >= 2*l.bias:
		return Overflow
	}
	return OK
}
