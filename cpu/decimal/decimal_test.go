package decimal

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
)

// A packed string in hexadecimal is its digits and then its sign, so the oracle works on text.

func unpackHex(text string) Decimal {
	b, _ := hex.DecodeString(strings.Repeat("0", len(text)%2) + text)
	w := Window(append(bytes.Repeat([]byte{0x77}, 16-len(b)), b...))
	return w.Unpack(len(text) - 1)
}

func pack(t *testing.T, d Decimal, digits int) []byte {
	w := Window(bytes.Repeat([]byte{0x77}, 16))
	w.Pack(digits, d)
	if before := w[:16-Size(digits)]; bytes.Count(before, []byte{0x77}) != len(before) {
		t.Errorf("packing %d digits left %x", digits, w)
	}
	return w.Bytes(digits)
}

func random(r *rand.Rand) (Decimal, *big.Int) {
	alphabet := []string{"0123456789", "09", "0000000001", "9999999990", "45"}[r.IntN(5)]
	digits := make([]byte, r.IntN(MaxDigits+1))
	for i := range digits {
		digits[i] = alphabet[r.IntN(len(alphabet))]
	}
	sign := string("abcdef"[r.IntN(6)])
	value, _ := new(big.Int).SetString("0"+string(digits), 10)
	if sign == "b" || sign == "d" {
		value.Neg(value)
	}
	return unpackHex(string(digits) + sign), value
}

func power(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

func expect(t *testing.T, what string, got Decimal, exact *big.Int, digits int) {
	t.Helper()
	kept := new(big.Int).Rem(exact, power(digits))
	sign := "c"
	if exact.Sign() < 0 {
		sign = "d"
	}
	want := fmt.Sprintf("%0*d%s", digits|1, new(big.Int).Abs(kept), sign)
	got, overflow := got.Fit(digits)
	b := pack(t, got, digits)
	if hex.EncodeToString(b) != want || overflow != (kept.Cmp(exact) != 0) || got.Sign() != kept.Sign() {
		t.Errorf("%s in %d digits = %x, overflow %v, sign %d; exactly %v", what, digits, b, overflow, got.Sign(), exact)
	}
}

func shifted(x *big.Int, count int, round uint8) *big.Int {
	if count >= 0 {
		return new(big.Int).Mul(x, power(count))
	}
	z := new(big.Int).Mul(big.NewInt(int64(round)*int64(x.Sign())), power(-count-1))
	return z.Add(z, x).Quo(z, power(-count))
}

func TestAgainstBig(t *testing.T) {
	r := rand.New(rand.NewPCG(780, 10))
	for range 30000 {
		a, x := random(r)
		b, y := random(r)
		digits := min(r.IntN(48), MaxDigits)
		expect(t, "Add", a.Add(b), new(big.Int).Add(x, y), digits)
		expect(t, "Add Neg", a.Add(b.Neg()), new(big.Int).Sub(x, y), digits)
		expect(t, "Mul", a.Mul(b), new(big.Int).Mul(x, y), digits)
		if y.Sign() != 0 {
			expect(t, "Div", a.Div(b), new(big.Int).Quo(x, y), digits)
		}
		count, round := int(int8(r.Uint32()))>>r.IntN(5), uint8(r.IntN(10))
		expect(t, fmt.Sprint("Shift ", count, round), a.Shift(count, round), shifted(x, count, round), digits)
		if got := a.Compare(b); got != x.Cmp(y) {
			t.Errorf("Compare = %d", got)
		}
		i := int32(r.Uint32()) >> r.IntN(32)
		expect(t, "FromInt", FromInt(i), big.NewInt(int64(i)), digits)
		low := int32(new(big.Int).And(x, big.NewInt(1<<32-1)).Int64())
		if got, overflow := a.ToInt(); got != low || overflow != (x.Cmp(big.NewInt(int64(low))) != 0) {
			t.Errorf("ToInt = %d, %v", got, overflow)
		}
		text := make([]byte, MaxDigits)
		a.PutDigits(text)
		if parsed, ok := ParseDigits(text); string(text) != fmt.Sprintf("%031d", new(big.Int).Abs(x)) || !ok || parsed != a.signed(false) {
			t.Errorf("PutDigits = %s, which parses as %v, %v", text, parsed, ok)
		}
		if t.Failed() {
			t.Fatalf("operands %v and %v", x, y)
		}
	}
}

// A quotient's estimate is wrong only when the dividend is just short of a multiple of a long divisor.
func TestDivNearMultiple(t *testing.T) {
	r := rand.New(rand.NewPCG(780, 11))
	for range 10000 {
		b, y := random(r)
		q, z := random(r)
		product, overflow := b.Mul(q).Fit(MaxDigits)
		if overflow || product.Sign() == 0 {
			continue
		}
		expect(t, "exact Div", product.Div(b), z, MaxDigits)
		x := new(big.Int).Mul(y, z)
		x.Sub(x, big.NewInt(int64(x.Sign())))
		expect(t, "short Div", product.Add(FromInt(int32(-product.Sign()))).Div(b), x.Quo(x, y), MaxDigits)
	}
}

func TestBadDigitsPassThrough(t *testing.T) {
	const text = "fffffffffffffffffffffffffffffffc"
	bad := unpackHex(text)
	if b := pack(t, bad, MaxDigits); hex.EncodeToString(b) != text {
		t.Errorf("moved as %x", b)
	}
	if _, overflow := bad.Mul(bad).Fit(MaxDigits); !overflow {
		t.Error("the square fits")
	}
	expect(t, "Div", bad.Div(bad), big.NewInt(1), 1)
}
