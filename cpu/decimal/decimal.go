// Package decimal is the arithmetic of the VAX's packed decimal strings.
//
// A string holds up to 31 digits, two to a byte and the most significant first, and then a sign: B or D
// for minus, anything else for plus. Like the 11/780, nothing here checks that a digit is under ten.
// Such a digit is moved and compared as it is, and makes the result of arithmetic unpredictable.
package decimal

import (
	"cmp"
	"encoding/binary"
)

// MaxDigits is the length of the longest string.
const MaxDigits = 31

// The signs that the machine writes.
const (
	plus  = 0xC
	minus = 0xD
)

// Size is the number of bytes in a string of the given length.
func Size(digits int) int { return digits/2 + 1 }

// IsMinus reports whether the sign in the low half of a string's last byte is negative.
func IsMinus(last byte) bool { return last&0xF == minus || last&0xF == 0xB }

// Decimal is a signed integer of 32 digits. The zero Decimal is zero.
type Decimal struct {
	hi, lo   uint64 // four bits a digit
	negative bool   // never of a true zero
	lost     bool   // the true value has more than 32 digits
}

func (d Decimal) signed(negative bool) Decimal {
	d.negative = negative && (d.hi|d.lo != 0 || d.lost)
	return d
}

// A Window is sixteen bytes that end with a packed string. It may point into the guest's memory,
// since the bytes before the string are ignored and preserved.
type Window [16]byte

// Bytes returns the bytes of a string of the given length.
func (w *Window) Bytes(digits int) []byte { return w[len(w)-Size(digits):] }

func (w *Window) halves() (hi, lo uint64) {
	return binary.BigEndian.Uint64(w[:]), binary.BigEndian.Uint64(w[8:])
}

// Unpack reads a string of the given length.
func (w *Window) Unpack(digits int) Decimal {
	hi, lo := w.halves()
	return Decimal{hi: hi >> 4, lo: hi<<60 | lo>>4}.low(digits).signed(IsMinus(byte(lo)))
}

// Pack stores a value that fits in the given length.
func (w *Window) Pack(digits int, d Decimal) {
	sign := uint64(plus)
	if d.negative {
		sign = minus
	}
	hi, lo := w.halves()
	maskHi, maskLo := lowDigits(2 * Size(digits))
	binary.BigEndian.PutUint64(w[:], hi&^maskHi|d.hi<<4|d.lo>>60)
	binary.BigEndian.PutUint64(w[8:], lo&^maskLo|d.lo<<4|sign)
}

// lowDigits returns a mask for the lowest digits.
func lowDigits(digits int) (hi, lo uint64) {
	n := 4 * uint(digits)
	return 1<<(max(n, 64)-64) - 1, 1<<n - 1
}

// low clears all but the lowest digits.
func (d Decimal) low(digits int) Decimal {
	hi, lo := lowDigits(digits)
	d.hi, d.lo = d.hi&hi, d.lo&lo
	return d
}

// Fit cuts d to the given length and reports whether any that mattered were lost. If all were, a negative
// value stays a negative zero: the machine stores it so.
func (d Decimal) Fit(digits int) (fitted Decimal, overflow bool) {
	fitted = d.low(digits)
	fitted.lost = false
	return fitted, fitted != d
}

// Sign returns -1, 0 or 1.
func (d Decimal) Sign() int {
	switch {
	case d.hi|d.lo == 0:
		return 0
	case d.negative:
		return -1
	}
	return 1
}

// Neg returns -d.
func (d Decimal) Neg() Decimal { return d.signed(!d.negative) }

// Compare returns -1, 0 or 1 as d is less than, equal to or greater than e.
func (d Decimal) Compare(e Decimal) int {
	if order := cmp.Compare(d.Sign(), e.Sign()); order != 0 {
		return order
	}
	return d.Sign() * d.compareMagnitude(e)
}

func (d Decimal) compareMagnitude(e Decimal) int {
	return cmp.Or(cmp.Compare(d.hi, e.hi), cmp.Compare(d.lo, e.lo))
}

// ParseDigits reads up to 31 ASCII digits. It fails on any other character.
func ParseDigits(text []byte) (d Decimal, ok bool) {
	for _, c := range text {
		if c < '0' || c > '9' {
			return Decimal{}, false
		}
		d.hi, d.lo = d.hi<<4|d.lo>>60, d.lo<<4|uint64(c-'0')
	}
	return d, true
}

// PutDigits fills text with the low digits in ASCII.
func (d Decimal) PutDigits(text []byte) {
	for i := len(text) - 1; i >= 0; i-- {
		text[i] = '0' | byte(d.lo&0xF)
		d = d.right(1)
	}
}
