package float

import "cmp"

// Datum is a value of any format as it lies in memory, read little-endian. Only H reaches Hi.
type Datum struct{ Lo, Hi uint64 }

// Number is an unpacked value, with a 128-bit fraction and an exponent of unlimited range. Its
// operations truncate, and Pack then rounds as the exact result would be. The zero Number is zero.
type Number struct {
	frac     uint128 // normalised, with the binary point at its left
	exp      int
	negative bool
}

func normalise(negative bool, exp int, frac uint128) Number {
	if frac.isZero() {
		return Number{}
	}
	shift := frac.leadingZeros()
	return Number{frac.shl(uint(shift)), exp - shift, negative}
}

// width is the size of a datum in bits. EMOD and POLY work in fractions of that length.
func (l *layout) width() uint { return 8 * uint(l.size) }

// Unpack decodes a datum, which may be Reserved.
func (f Format) Unpack(d Datum) (Number, Status) {
	l := f.layout()
	x := uint128{hi: l.load(d.Lo)}
	if f == H {
		x.lo = swap(d.Hi)
	}
	exp := l.exponent(x.hi)
	switch {
	case l.reserved(x.hi):
		return Number{}, Reserved
	case exp == 0:
		return Number{}, OK
	}
	frac := x.shl(uint(l.expBits))
	frac.hi |= top
	return Number{frac, exp - l.bias, x.hi&top != 0}, OK
}

// Pack rounds a number to the format, in which it may Overflow or Underflow.
func (f Format) Pack(n Number) (Datum, Status) {
	if n.frac.isZero() {
		return Datum{}, OK
	}
	l := f.layout()
	var sign uint64
	if n.negative {
		sign = top
	}
	// Rounding halves away from zero is adding half a unit, and then truncating.
	frac := n.frac.shr(uint(l.expBits) - 1).add(uint128{0, 1}.shl(128 - l.width())).shr(1).keep(l.width())
	exp := n.exp + l.bias + int(frac.hi>>(64-l.expBits))
	if status := l.rangeOf(exp); status != OK {
		return Datum{}, status
	}
	return Datum{swap(sign | uint64(exp)<<(63-l.expBits) | frac.hi&l.fraction), swap(frac.lo)}, OK
}

// Int returns an integer as a Number.
func Int(i int32) Number {
	return normalise(i < 0, 64, uint128{hi: uint64(max(int64(i), -int64(i)))})
}

// ToInt is Format.ToInt for a Number.
func (n Number) ToInt(round bool) (int32, Status) {
	if n.exp > 127 {
		return integer(n.negative, n.frac.shl(uint(n.exp-128)).lo, true)
	}
	halves := n.frac.shr(uint(127 - n.exp)).lo
	if round {
		halves++
	}
	return integer(n.negative, halves>>1, n.exp > 32)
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

// Sign returns -1, 0 or 1.
func (n Number) Sign() int {
	switch {
	case n.negative:
		return -1
	case n.frac.isZero():
		return 0
	}
	return 1
}

// Neg returns -n.
func (n Number) Neg() Number {
	n.negative = n.Sign() > 0
	return n
}

// Compare returns -1, 0 or 1 as n is less than, equal to or greater than m.
func (n Number) Compare(m Number) int {
	if order := cmp.Compare(n.Sign(), m.Sign()); order != 0 || n == m {
		return order
	}
	if n.smaller(m) {
		return -n.Sign()
	}
	return n.Sign()
}

// smaller compares the magnitudes of two numbers that are not zero.
func (n Number) smaller(m Number) bool { return n.exp < m.exp || n.exp == m.exp && n.frac.less(m.frac) }

// Add returns n + m.
func (n Number) Add(m Number) Number { return n.add(m, 128) }

// add truncates the sum to width bits before it is normalised, of which one is for a carry.
func (n Number) add(m Number, width uint) Number {
	switch {
	case m.frac.isZero():
		return n
	case n.frac.isZero():
		return m
	case n.smaller(m):
		n, m = m, n
	}
	addend, shift := m.frac.shr(1), uint(n.exp-m.exp)
	if n.negative == m.negative {
		addend = addend.shr(shift)
	} else { // the floor of the negated value
		addend = addend.sub(uint128{0, 1}).shr(shift).not()
	}
	return normalise(n.negative, n.exp+1, n.frac.shr(1).add(addend).keep(width))
}

// Sub returns n - m.
func (n Number) Sub(m Number) Number { return n.Add(m.Neg()) }

// Mul returns n * m.
func (n Number) Mul(m Number) Number { return n.mul(m, 128) }

// mul truncates the product to width bits before it is normalised.
func (n Number) mul(m Number, width uint) Number {
	return normalise(n.negative != m.negative, n.exp+m.exp, n.frac.mulHigh(m.frac).keep(width))
}

// Div returns n / m. The divisor must not be zero.
func (n Number) Div(m Number) Number {
	hi, remainder := n.frac.shr(1).divStep(m.frac)
	lo, _ := remainder.divStep(m.frac)
	return normalise(n.negative != m.negative, n.exp-m.exp+1, uint128{hi, lo})
}

// PolyStep returns sum*x + coefficient as one step of POLY forms it: both the product and the sum are
// cut to 31, 63 or 127 bits before they are normalised.
func (f Format) PolyStep(sum, x, coefficient Datum) (Datum, Status) {
	var n [3]Number
	for i, d := range [3]Datum{sum, x, coefficient} {
		var status Status
		if n[i], status = f.Unpack(d); status != OK {
			return Datum{}, status
		}
	}
	width := f.layout().width()
	return f.Pack(n[0].mul(n[1], width-1).add(n[2], width))
}

// Emod multiplies as EMOD does, and splits the product into integer and fraction. The multiplier is
// lengthened by a byte in F and D, and by the top 11 or 15 bits of a word in G and H. The product is
// cut to 32, 64 or 128 bits before it is normalised. The status is that of the integer.
func (f Format) Emod(multiplier Number, extension uint16, multiplicand Number) (int32, Number, Status) {
	if multiplier.frac.isZero() {
		return 0, Number{}, OK
	}
	l := f.layout()
	if f >= G {
		extension >>= 16 - l.expBits
	}
	extra := uint128{0, uint64(extension) & (1<<l.expBits - 1)}
	multiplier.frac = multiplier.frac.add(extra.shl(128 - l.width()))
	product := multiplier.mul(multiplicand, l.width())
	whole, status := product.ToInt(false)
	if product.exp > 0 {
		product = normalise(product.negative, 0, product.frac.shl(uint(product.exp)))
	}
	return whole, product, status
}
