package float

import "math/bits"

type uint128 struct{ hi, lo uint64 }

func (x uint128) isZero() bool { return x.hi|x.lo == 0 }

func (x uint128) less(y uint128) bool { return x.hi < y.hi || x.hi == y.hi && x.lo < y.lo }

func (x uint128) add(y uint128) uint128 {
	lo, carry := bits.Add64(x.lo, y.lo, 0)
	return uint128{x.hi + y.hi + carry, lo}
}

func (x uint128) not() uint128 { return uint128{^x.hi, ^x.lo} }

func (x uint128) sub(y uint128) uint128 { return x.not().add(y).not() }

func (x uint128) shl(n uint) uint128 {
	if n >= 64 {
		return uint128{x.lo << (n - 64), 0}
	}
	return uint128{x.hi<<n | x.lo>>(64-n), x.lo << n}
}

func (x uint128) shr(n uint) uint128 {
	if n >= 64 {
		return uint128{0, x.hi >> (n - 64)}
	}
	return uint128{x.hi >> n, x.lo>>n | x.hi<<(64-n)}
}

// keep clears all but the n most significant bits.
func (x uint128) keep(n uint) uint128 {
	drop := uint128{}.not().shr(n)
	return uint128{x.hi &^ drop.hi, x.lo &^ drop.lo}
}

func (x uint128) leadingZeros() int {
	if x.hi == 0 {
		return 64 + bits.LeadingZeros64(x.lo)
	}
	return bits.LeadingZeros64(x.hi)
}

func mul64(x, y uint64) uint128 {
	hi, lo := bits.Mul64(x, y)
	return uint128{hi, lo}
}

// mulHigh returns the upper half of the 256-bit product.
func (x uint128) mulHigh(y uint128) uint128 {
	a := mul64(x.hi, y.lo).add(uint128{0, mul64(x.lo, y.lo).hi})
	b := mul64(x.lo, y.hi).add(uint128{0, a.lo})
	return mul64(x.hi, y.hi).add(uint128{0, a.hi}).add(uint128{0, b.hi})
}

// divStep divides x<<64 by y, which is greater than x and has its top bit set (Knuth's algorithm D).
func (x uint128) divStep(y uint128) (quotient uint64, remainder uint128) {
	quotient = 1<<64 - 1
	if x.hi < y.hi {
		quotient, _ = bits.Div64(x.hi, x.lo, y.hi)
	}
	for ; ; quotient-- { // the estimate is at most two too large
		low := mul64(quotient, y.lo)
		high := mul64(quotient, y.hi).add(uint128{0, low.hi})
		if high.less(x) || high == x && low.lo == 0 {
			return quotient, uint128{x.lo, 0}.sub(uint128{high.lo, low.lo})
		}
	}
}
