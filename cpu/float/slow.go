package float

import "math/bits"

// The methods in fast.go do the everyday case, and call these for the rest.

func (f Format) unpackBoth(a, b uint64) (x, y Number, status Status) {
	if x, status = f.Unpack(Datum{Lo: a}); status == OK {
		y, status = f.Unpack(Datum{Lo: b})
	}
	return x, y, status
}

func (f Format) packLow(n Number) (uint64, Status) {
	d, status := f.Pack(n)
	return d.Lo, status
}

func (f Format) exactly(op func(Number, Number) Number, a, b uint64) (uint64, Status) {
	x, y, status := f.unpackBoth(a, b)
	if status != OK {
		return 0, status
	}
	return f.packLow(op(x, y))
}

func (f Format) slowAdd(a, b uint64) (uint64, Status) { return f.exactly(Number.Add, a, b) }
func (f Format) slowSub(a, b uint64) (uint64, Status) { return f.exactly(Number.Sub, a, b) }
func (f Format) slowMul(a, b uint64) (uint64, Status) { return f.exactly(Number.Mul, a, b) }

func (f Format) slowDiv(a, b uint64) (uint64, Status) {
	if _, y, status := f.unpackBoth(a, b); status == OK && y.Sign() == 0 {
		return 0, DivideByZero
	}
	return f.exactly(Number.Div, a, b)
}

func (f Format) slowCompare(a, b uint64) (int, Status) {
	x, y, status := f.unpackBoth(a, b)
	if status != OK {
		return 0, status
	}
	return x.Compare(y), OK
}

func (f Format) slowFromInt(a int32) uint64 {
	x, _ := f.packLow(Int(a)) // every integer is in range
	return x
}

func (f Format) slowToInt(a uint64, round bool) (int32, Status) {
	x, status := f.Unpack(Datum{Lo: a})
	if status != OK {
		return 0, status
	}
	return x.ToInt(round)
}

func (f Format) slowConvert(a uint64, to Format) (uint64, Status) {
	x, status := f.Unpack(Datum{Lo: a})
	if status != OK {
		return 0, status
	}
	return to.packLow(x)
}

// Convert changes a from format f to another of F, D and G.
func (f Format) Convert(a uint64, to Format) (uint64, Status) {
	switch to {
	case F:
		return f.toF(a)
	case D:
		return f.toD(a)
	}
	return f.toG(a)
}

// These are the operations of fast.go that Go has no operator for.

func bit(b bool) uint8 {
	if b {
		return 1
	}
	return 0
}

func either(first bool, a, b uint64) uint64 {
	if first {
		return a
	}
	return b
}

func mulHigh(a, b uint64) uint64 {
	high, _ := bits.Mul64(a, b)
	return high
}
