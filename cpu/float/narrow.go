package float

import (
	"cmp"
	"math/bits"
)

// This file is the fast path: F, D and G in 64-bit arithmetic. Rounding halves away from zero needs
// no sticky bit, so each operation has only to truncate the exact magnitude.

// pack rounds a normalised fraction and stores it. Only bit 63 of sign counts.
func (l *layout) pack(sign uint64, exp int, frac uint64) (uint64, Status) {
	frac = (frac>>((l.expBits-1)&63) + l.half) >> 1
	exp += int(frac >> (-l.expBits & 63))
	if s := l.rangeOf(exp); s != OK {
		return 0, s
	}
	return swap(sign&top | uint64(exp)<<(^l.expBits&63) | frac&l.fraction), OK
}

// Add returns a + b.
func (f Format) Add(a, b uint64) (uint64, Status) { return f.add(a, b, 0) }

// Sub returns a - b.
func (f Format) Sub(a, b uint64) (uint64, Status) { return f.add(a, b, top) }

func (f Format) add(a, b, negate uint64) (uint64, Status) {
	l := f.layout()
	a, b = l.load(a), l.load(b)
	big, small := a, b^negate
	if a<<1 < b<<1 {
		big, small = small, big
	}
	exp, smallExp := l.exponent(big), l.exponent(small)
	if smallExp == 0 {
		switch {
		case l.reserved(a) || l.reserved(b):
			return 0, Reserved
		case exp == 0:
			return 0, OK
		}
		return swap(big), OK
	}
	sum := alignedSum(l.significand(big), l.significand(small), big^small, exp-smallExp)
	if sum == 0 {
		return 0, OK
	}
	shift := bits.LeadingZeros64(sum)
	return l.pack(big, exp+1-shift, sum<<(shift&63))
}

// alignedSum adds a smaller fraction to a greater, or subtracts it if bit 63 of opposed is set. The
// result is one place to the right, to leave room for a carry.
func alignedSum(big, small, opposed uint64, distance int) uint64 {
	// Negating before the shift makes a difference truncate downwards, as a sum does.
	negate := int64(opposed) >> 63
	return big>>1 + uint64((int64(small>>1)^negate-negate)>>(min(distance, 63)&63))
}

func (f Format) polyStep(a, b, c uint64) (uint64, Status) {
	l := f.layout()
	a, b, c = l.load(a), l.load(b), l.load(c)
	if l.reserved(a) || l.reserved(b) || l.reserved(c) {
		return 0, Reserved
	}
	if l.exponent(a) == 0 || l.exponent(b) == 0 {
		return f.Add(swap(c), 0)
	}
	product, _ := bits.Mul64(l.significand(a), l.significand(b))
	shift := ^product >> 63
	type term struct {
		sign, frac uint64
		exp        int
	}
	big := term{a ^ b, product & (l.used << 1) << shift, l.exponent(a) + l.exponent(b) - l.bias - int(shift)}
	small := term{c, l.significand(c), l.exponent(c)}
	if small.exp == 0 {
		return l.pack(big.sign, big.exp, big.frac)
	}
	if big.exp < small.exp || big.exp == small.exp && big.frac < small.frac {
		big, small = small, big
	}
	sum := alignedSum(big.frac, small.frac, big.sign^small.sign, big.exp-small.exp) & l.used
	if sum == 0 {
		return 0, OK
	}
	zeros := bits.LeadingZeros64(sum)
	return l.pack(big.sign, big.exp+1-zeros, sum<<(zeros&63))
}

// Mul returns a * b.
func (f Format) Mul(a, b uint64) (uint64, Status) {
	l := f.layout()
	a, b = l.load(a), l.load(b)
	ea, eb := l.exponent(a), l.exponent(b)
	if ea == 0 || eb == 0 {
		if l.reserved(a) || l.reserved(b) {
			return 0, Reserved
		}
		return 0, OK
	}
	product, _ := bits.Mul64(l.significand(a), l.significand(b))
	shift := ^product >> 63
	return l.pack(a^b, ea+eb-l.bias-int(shift), product<<shift)
}

// Div returns a / b.
func (f Format) Div(a, b uint64) (uint64, Status) {
	l := f.layout()
	a, b = l.load(a), l.load(b)
	ea, eb := l.exponent(a), l.exponent(b)
	if ea == 0 || eb == 0 {
		switch {
		case l.reserved(a) || l.reserved(b):
			return 0, Reserved
		case eb == 0:
			return 0, DivideByZero
		}
		return 0, OK
	}
	quotient, _ := bits.Div64(l.significand(a)>>1, 0, l.significand(b))
	shift := ^quotient >> 63
	return l.pack(a^b, ea-eb+l.bias+1-int(shift), quotient<<shift)
}

// Compare returns -1, 0 or 1 as a is less than, equal to or greater than b.
func (f Format) Compare(a, b uint64) (int, Status) {
	l := f.layout()
	a, b = l.load(a), l.load(b)
	if l.reserved(a) || l.reserved(b) {
		return 0, Reserved
	}
	return cmp.Compare(l.rank(a), l.rank(b)), OK
}

// rank maps values to integers of the same order.
func (l *layout) rank(x uint64) int64 {
	if x&^l.fraction == 0 {
		return 0
	}
	negative := int64(x) >> 63
	return int64(x&^top) ^ negative - negative
}

// FromInt converts an integer. Only F can have to round.
func (f Format) FromInt(i int32) uint64 {
	if i == 0 {
		return 0
	}
	l := f.layout()
	magnitude := uint64(max(int64(i), -int64(i)))
	shift := bits.LeadingZeros64(magnitude)
	x, _ := l.pack(uint64(i), l.bias+64-shift, magnitude<<(shift&63))
	return x
}

// ToInt converts to an integer, rounding or else truncating towards zero. With IntegerOverflow it
// returns the low 32 bits of the true result.
func (f Format) ToInt(a uint64, round bool) (int32, Status) {
	l := f.layout()
	a = l.load(a)
	if l.reserved(a) {
		return 0, Reserved
	}
	exp := l.exponent(a) - l.bias
	if exp < 0 {
		return 0, OK
	}
	if exp > 63 {
		return integer(a&top != 0, l.significand(a)<<(exp-64), true)
	}
	halves := l.significand(a) >> (63 - exp)
	if round {
		halves++
	}
	return integer(a&top != 0, halves>>1, exp > 32)
}

// integer applies a sign and checks for overflow. huge says that magnitude has already lost high bits.
func integer(negative bool, magnitude uint64, huge bool) (int32, Status) {
	i := int64(magnitude)
	if negative {
		i = -i
	}
	if huge || i != int64(int32(i)) {
		return int32(i), IntegerOverflow
	}
	return int32(i), OK
}

// Convert changes a from format f to another of F, D and G.
func (f Format) Convert(a uint64, to Format) (uint64, Status) {
	l, t := f.layout(), to.layout()
	a = l.load(a)
	exp := l.exponent(a)
	if exp == 0 {
		if l.reserved(a) {
			return 0, Reserved
		}
		return 0, OK
	}
	return t.pack(a, exp-l.bias+t.bias, l.significand(a))
}
