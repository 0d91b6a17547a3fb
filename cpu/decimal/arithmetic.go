package decimal

import "math/bits"

// Sums and shifts work on the digits as they are. Products and quotients go through binary, taking
// each half of a Decimal as one digit in this base.
const base = 1e16

const nines = 0x9999999999999999

// add16 adds sixteen digits at once. A bias of six makes each digit carry at ten, and is then taken
// back from those that did not.
func add16(a, b, carry uint64) (sum, carryOut uint64) {
	a += 0x6666666666666666
	sum, carryOut = bits.Add64(a, b, carry)
	uncarried := ^((a^b^sum)>>4 | carryOut<<60) & 0x1111111111111111
	return sum - 6*uncarried, carryOut
}

// Add returns d + e.
func (d Decimal) Add(e Decimal) Decimal {
	var carry uint64
	if d.negative != e.negative {
		if d.compareMagnitude(e) < 0 {
			d, e = e, d
		}
		e.hi, e.lo, carry = nines-e.hi, nines-e.lo, 1
	}
	d.lo, carry = add16(d.lo, e.lo, carry)
	d.hi, _ = add16(d.hi, e.hi, carry)
	return d.signed(d.negative)
}

// toBinary gives the value of sixteen digits, by joining neighbours in pairs.
func toBinary(x uint64) uint64 {
	x -= x >> 4 & 0x0F0F0F0F0F0F0F0F * (1<<4 - 10)
	x -= x >> 8 & 0x00FF00FF00FF00FF * (1<<8 - 100)
	x -= x >> 16 & 0x0000FFFF0000FFFF * (1<<16 - 10000)
	return x - x>>32*(1<<32-1e8)
}

// toDigits undoes toBinary. The multipliers are the reciprocals of 100 and 10.
func toDigits(x uint64) uint64 {
	eight := func(x uint64) uint64 {
		x += x / 10000 * (1<<32 - 10000)
		x += x * 5243 >> 19 & 0x0000007F0000007F * (1<<16 - 100)
		x += x * 103 >> 10 & 0x000F000F000F000F * (1<<4 - 10)
		x = (x | x>>8) & 0x0000FFFF0000FFFF
		return (x | x>>16) & 0xFFFFFFFF
	}
	return eight(x/1e8)<<32 | eight(x%1e8)
}

// mulAdd returns a*b + c in 128 bits.
func mulAdd(a, b, c uint64) (hi, lo uint64) {
	hi, lo = bits.Mul64(a, b)
	lo, c = bits.Add64(lo, c, 0)
	return hi + c, lo
}

func split(hi, lo uint64) (upper, lower uint64) { return bits.Div64(hi, lo, base) }

// Mul returns d * e.
func (d Decimal) Mul(e Decimal) Decimal {
	d1, d0, e1, e0 := toBinary(d.hi), toBinary(d.lo), toBinary(e.hi), toBinary(e.lo)
	carry, p0 := split(bits.Mul64(d0, e0))
	carry1, p1 := split(mulAdd(d1, e0, carry))
	carry2, p1 := split(mulAdd(d0, e1, p1))
	lost := carry1|carry2 != 0 || d1 != 0 && e1 != 0
	return Decimal{hi: toDigits(p1), lo: toDigits(p0), lost: lost}.signed(d.negative != e.negative)
}

func (d Decimal) magnitude() (hi, lo uint64) { return mulAdd(toBinary(d.hi), base, toBinary(d.lo)) }

// Div returns d / e, truncated towards zero. The divisor must not be zero.
func (d Decimal) Div(e Decimal) Decimal {
	dHi, dLo := d.magnitude()
	eHi, eLo := e.magnitude()
	var hi, lo uint64
	if eHi == 0 {
		hi = dHi / eLo
		lo, _ = bits.Div64(dHi%eLo, dLo, eLo)
	} else {
		// Dividing by the divisor's top 64 bits gives the quotient, or one more.
		n := bits.Len64(eHi)
		lo, _ = bits.Div64(dHi>>n, dHi<<(64-n)|dLo>>n, eHi<<(64-n)|eLo>>n)
		pHi, pLo := bits.Mul64(lo, eLo)
		if pHi += lo * eHi; pHi > dHi || pHi == dHi && pLo > dLo {
			lo--
		}
	}
	hi, lo = split(hi, lo)
	return Decimal{hi: toDigits(hi), lo: toDigits(lo)}.signed(d.negative != e.negative)
}

// Shift multiplies by ten to the power count. A shift to the right first adds round to the most
// significant of the digits that it drops.
func (d Decimal) Shift(count int, round uint8) Decimal {
	if count >= 0 {
		d, lost := d.Fit(max(32-count, 0))
		if n := 4 * uint(count); n >= 64 {
			d.hi, d.lo = d.lo<<(n-64), 0
		} else {
			d.hi, d.lo = d.hi<<n|d.lo>>(64-n), d.lo<<n
		}
		d.lost = lost
		return d
	}
	d = d.right(-count - 1)
	up := d.lo&0xF+uint64(round&0xF) > 9
	if d = d.right(1); up {
		return d.Add(Decimal{lo: 1, negative: d.negative})
	}
	return d.signed(d.negative)
}

func (d Decimal) right(digits int) Decimal {
	if n := 4 * uint(digits); n >= 64 {
		d.hi, d.lo = 0, d.hi>>(n-64)
	} else {
		d.hi, d.lo = d.hi>>n, d.lo>>n|d.hi<<(64-n)
	}
	return d
}

// FromInt converts an integer.
func FromInt(i int32) Decimal {
	return Decimal{lo: toDigits(uint64(max(int64(i), -int64(i)))), negative: i < 0}
}

// ToInt returns the low 32 bits of the value, and whether there were more.
func (d Decimal) ToInt() (i int32, overflow bool) {
	_, low := d.magnitude()
	wide := int64(low)
	if d.negative {
		wide = -wide
	}
	return int32(wide), d.hi != 0 || wide != int64(int32(wide))
}
