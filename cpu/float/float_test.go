package float

import (
	"math/big"
	"math/rand/v2"
	"testing"
)

// The oracle below knows the formats only from the architecture's diagrams, and computes in math/big.

var shapes = map[Format]struct{ words, expBits int }{F: {2, 8}, D: {4, 8}, G: {4, 11}, H: {8, 15}}

const exactPrec = 1 << 16 // more than the distance between H's largest and smallest bits

func precision(f Format) int { return 16*shapes[f].words - shapes[f].expBits }

func bias(f Format) int { return 1 << (shapes[f].expBits - 1) }

// assemble lays out a sign, an exponent and a stored fraction, most significant word first.
func assemble(f Format, negative bool, exp int, fraction *big.Int) Datum {
	x := big.NewInt(int64(exp))
	if negative {
		x.SetBit(x, shapes[f].expBits, 1)
	}
	x.Lsh(x, uint(precision(f)-1)).Or(x, fraction)
	var halves [2]uint64
	b := x.FillBytes(make([]byte, 2*shapes[f].words))
	for i := range shapes[f].words {
		halves[i/4] |= (uint64(b[2*i])<<8 | uint64(b[2*i+1])) << (i % 4 * 16)
	}
	return Datum{halves[0], halves[1]}
}

func scaled(i *big.Int, exp int) *big.Float {
	x := new(big.Float).SetInt(i)
	return x.SetMantExp(x, exp)
}

func rounded(f Format, exact *big.Float) (Datum, Status) {
	if exact.Sign() == 0 {
		return Datum{}, OK
	}
	x := new(big.Float).SetPrec(uint(precision(f))).SetMode(big.ToNearestAway).Abs(exact)
	exp := x.MantExp(x) + bias(f)
	switch {
	case exp <= 0:
		return Datum{}, Underflow
	case exp >= 2*bias(f):
		return Datum{}, Overflow
	}
	frac, _ := x.SetMantExp(x, precision(f)).Int(nil)
	return assemble(f, exact.Sign() < 0, exp, frac.SetBit(frac, precision(f)-1, 0)), OK
}

type sample struct {
	Datum
	value    *big.Float
	exp      int
	reserved bool
}

// random favours the exponents and fractions at which arithmetic goes wrong: near is the exponent of
// the other operand.
func random(r *rand.Rand, f Format, near int) sample {
	limit, p := 2*bias(f), precision(f)
	exp := []int{r.IntN(limit), r.IntN(3), limit - 1 - r.IntN(3), near + r.IntN(5) - 2, near,
		near + r.IntN(2*p+8) - p - 4, bias(f) + r.IntN(40) - 4, bias(f) + r.IntN(170)}[r.IntN(8)]
	exp = min(max(exp, 0), limit-1)
	frac := new(big.Int)
	bit, flips := r.UintN(2), []int{2, 8, 60}[r.IntN(3)]
	for i := range p - 1 {
		if r.IntN(flips) == 0 {
			bit ^= 1
		}
		frac.SetBit(frac, i, bit)
	}
	negative := r.IntN(2) == 0
	s := sample{Datum: assemble(f, negative, exp, frac), value: new(big.Float), exp: exp, reserved: negative && exp == 0}
	if exp != 0 {
		s.value = scaled(frac.SetBit(frac, p-1, 1), exp-bias(f)-p)
		if negative {
			s.value.Neg(s.value)
		}
	}
	return s
}

func forPairs(t *testing.T, check func(t *testing.T, r *rand.Rand, f Format, a, b sample)) {
	for f := range shapes {
		t.Run(f.String(), func(t *testing.T) {
			r := rand.New(rand.NewPCG(780, uint64(f)))
			for range 10000 {
				a := random(r, f, bias(f))
				b := random(r, f, a.exp)
				if check(t, r, f, a, b); t.Failed() {
					t.Fatalf("operands %x and %x", a.Datum, b.Datum)
				}
			}
		})
	}
}

func exact() *big.Float { return new(big.Float).SetPrec(exactPrec) }

func unpack(f Format, s sample) Number {
	n, _ := f.Unpack(s.Datum)
	return n
}

func expect[T comparable](t *testing.T, what string, got T, status Status, want T, wantStatus Status) {
	t.Helper()
	if got != want || status != wantStatus {
		t.Errorf("%s = %#x, %v; want %#x, %v", what, any(got), status, any(want), wantStatus)
	}
}

func expectPacked(t *testing.T, what string, f Format, n Number, value *big.Float) {
	t.Helper()
	got, status := f.Pack(n)
	want, wantStatus := rounded(f, value)
	expect(t, what, got, status, want, wantStatus)
}

func TestArithmetic(t *testing.T) {
	quotient := func(z, x, y *big.Float) *big.Float { return z.SetPrec(200).SetMode(big.ToZero).Quo(x, y) }
	operations := []struct {
		name   string
		exact  func(z, x, y *big.Float) *big.Float
		wide   func(n, m Number) Number
		narrow func(f Format, a, b uint64) (uint64, Status)
	}{
		{"Add", (*big.Float).Add, Number.Add, Format.Add},
		{"Sub", (*big.Float).Sub, Number.Sub, Format.Sub},
		{"Mul", (*big.Float).Mul, Number.Mul, Format.Mul},
		{"Div", quotient, Number.Div, Format.Div},
	}
	forPairs(t, func(t *testing.T, _ *rand.Rand, f Format, a, b sample) {
		for _, op := range operations {
			want, wantStatus := Datum{}, Reserved
			switch {
			case a.reserved || b.reserved:
			case op.name == "Div" && b.exp == 0:
				wantStatus = DivideByZero
			default:
				value := op.exact(exact(), a.value, b.value)
				want, wantStatus = rounded(f, value)
				expectPacked(t, "Number."+op.name, f, op.wide(unpack(f, a), unpack(f, b)), value)
			}
			if f != H {
				got, status := op.narrow(f, a.Lo, b.Lo)
				expect(t, op.name, got, status, want.Lo, wantStatus)
			}
		}
	})
}

func TestCompare(t *testing.T) {
	forPairs(t, func(t *testing.T, _ *rand.Rand, f Format, a, b sample) {
		for _, b := range []sample{a, b} {
			want, wantStatus := a.value.Cmp(b.value), OK
			expect(t, "Number.Compare", unpack(f, a).Compare(unpack(f, b)), OK, want, OK)
			if a.reserved || b.reserved {
				want, wantStatus = 0, Reserved
			}
			if f != H {
				got, status := f.Compare(a.Lo, b.Lo)
				expect(t, "Compare", got, status, want, wantStatus)
			}
		}
	})
}

func truncated(x *big.Float) (int32, Status) {
	i, _ := x.Int(nil)
	low := int32(new(big.Int).And(i, big.NewInt(1<<32-1)).Int64())
	if i.Cmp(big.NewInt(int64(low))) != 0 {
		return low, IntegerOverflow
	}
	return low, OK
}

func TestIntegerConversions(t *testing.T) {
	forPairs(t, func(t *testing.T, r *rand.Rand, f Format, a, _ sample) {
		round, value := r.IntN(2) == 0, a.value
		if round {
			value = exact().Add(value, big.NewFloat(float64(value.Sign())/2))
		}
		want, wantStatus := truncated(value)
		got, status := unpack(f, a).ToInt(round)
		expect(t, "Number.ToInt", got, status, want, wantStatus)
		i := []int32{want, int32(r.Uint32()) >> r.IntN(32), -1 << 31}[r.IntN(3)]
		expectPacked(t, "Int", f, Int(i), big.NewFloat(float64(i)))
		if f == H {
			return
		}
		if a.reserved {
			wantStatus = Reserved
		}
		got, status = f.ToInt(a.Lo, round)
		expect(t, "ToInt", got, status, want, wantStatus)
		converted, _ := rounded(f, big.NewFloat(float64(i)))
		expect(t, "FromInt", f.FromInt(i), OK, converted.Lo, OK)
	})
}

func TestFormatConversions(t *testing.T) {
	forPairs(t, func(t *testing.T, _ *rand.Rand, f Format, a, _ sample) {
		if value, status := f.Float(a.Datum); value.Cmp(a.value) != 0 || (status == Reserved) != a.reserved {
			t.Errorf("Float = %v, %v; want %v", value, status, a.value)
		}
		for to := range shapes {
			expectPacked(t, "Pack as "+to.String(), to, unpack(f, a), a.value)
			want, wantStatus := rounded(to, a.value)
			if a.reserved {
				wantStatus = Reserved
			}
			if f != H && to != H {
				got, status := f.Convert(a.Lo, to)
				expect(t, "Convert to "+to.String(), got, status, want.Lo, wantStatus)
			}
		}
	})
}

// cut truncates x towards zero to a multiple of 2**exp.
func cut(x *big.Float, exp int) *big.Float {
	i, _ := new(big.Float).SetMantExp(x, -exp).Int(nil)
	return scaled(i, exp)
}

func cutProduct(x, y *big.Float, width int) *big.Float {
	return cut(exact().Mul(x, y), x.MantExp(nil)+y.MantExp(nil)-width)
}

func TestEmod(t *testing.T) {
	forPairs(t, func(t *testing.T, r *rand.Rand, f Format, a, b sample) {
		width, extension := 16*shapes[f].words, uint16(r.Uint32())
		extra := int64(map[Format]uint16{F: extension & 0xFF, D: extension & 0xFF, G: extension >> 5, H: extension >> 1}[f])
		multiplier := exact().Add(a.value, scaled(big.NewInt(extra*int64(a.value.Sign())), a.exp-bias(f)-width))
		product := cutProduct(multiplier, b.value, width)
		whole, fraction, status := f.Emod(unpack(f, a), extension, unpack(f, b))
		want, wantStatus := truncated(product)
		expect(t, "integer", whole, status, want, wantStatus)
		expectPacked(t, "fraction", f, fraction, exact().Sub(product, cut(product, 0)))
	})
}

func TestPolyStep(t *testing.T) {
	forPairs(t, func(t *testing.T, r *rand.Rand, f Format, a, b sample) {
		width, c := 16*shapes[f].words-1, random(r, f, a.exp+b.exp-bias(f))
		product := cutProduct(a.value, b.value, width)
		if d, status := rounded(f, exact().Neg(product)); status == OK && r.IntN(4) == 0 {
			c.Datum, c.reserved = d, false // cancels all but the bits that tell POLY from a multiply and an add
			c.value, _ = f.Float(d)
		}
		sum := exact().Add(product, c.value)
		if product.Sign() != 0 && c.value.Sign() != 0 {
			sum = cut(sum, max(product.MantExp(nil), c.value.MantExp(nil))-width)
		}
		want, wantStatus := rounded(f, sum)
		if a.reserved || b.reserved || c.reserved {
			want, wantStatus = Datum{}, Reserved
		}
		got, status := f.PolyStep(a.Datum, b.Datum, c.Datum)
		expect(t, "PolyStep", got, status, want, wantStatus)
	})
}

func TestFromRat(t *testing.T) {
	for _, c := range []struct {
		format Format
		text   string
		want   Datum
		status Status
	}{
		{F, "0", Datum{}, OK},
		{F, "1", Datum{Lo: 0x4080}, OK},
		{F, "-0.1", Datum{Lo: 0xCCCDBECC}, OK},
		{D, "0.1", Datum{Lo: 0xCCCDCCCCCCCC3ECC}, OK},
		{G, "0.1", Datum{Lo: 0x999A999999993FD9}, OK},
		{H, "1/3", Datum{0x5555555555553FFF, 0x5555555555555555}, OK},
		{F, "16777217", Datum{Lo: 0x00014C80}, OK}, // a half rounds away from zero
		{D, "1.8e38", Datum{}, Overflow},
		{D, "2.9e-39", Datum{}, Underflow},
	} {
		x, _ := new(big.Rat).SetString(c.text)
		got, status := c.format.FromRat(x)
		expect(t, c.format.String()+" "+c.text, got, status, c.want, c.status)
	}
}

func BenchmarkD(b *testing.B) {
	for name, op := range map[string]func(Format, uint64, uint64) (uint64, Status){
		"Add": Format.Add, "Mul": Format.Mul, "Div": Format.Div} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				op(D, 0xCCCDCCCCCCCC3ECC, 0x68C2A2210FDA4149)
			}
		})
	}
}
