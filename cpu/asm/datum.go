package asm

import (
	"encoding/binary"
	"math/big"
	"regexp"
	"slices"

	"github.com/vax11/vax11/cpu/float"
	"github.com/vax11/vax11/cpu/isa"
)

// A datum is a value of some type: an expression or, for a floating number or
// one wider than expressions are, its bytes.
type datum struct {
	expr  expr
	bytes []byte
}

// encode fills out, which has the size of the datum's type.
func (d datum) encode(out []byte) error {
	if d.bytes != nil {
		copy(out, d.bytes)
		return nil
	}
	v, err := d.expr.evalSized(len(out))
	putInt(out, v)
	return err
}

// putInt stores the low bytes of v, or extends its sign.
func putInt(out []byte, v int64) {
	for i := range out {
		out[i] = byte(v)
		v >>= 8
	}
}

// maxNumber bounds the characters of a number. H needs 36 digits.
const maxNumber = 200

func (p *parser) datum(t isa.DataType) datum {
	sign := ""
	if p.is(0, "-") && p.peek(1).kind == floatToken {
		sign = p.next().text
	}
	switch next := p.peek(0); {
	case len(next.text) > maxNumber && (next.kind == floatToken || next.kind == numberToken):
		p.failf("number is longer than %d characters", maxNumber)
	case next.kind == floatToken && t.IsFloat():
		return datum{bytes: p.float(t, sign+p.next().text)}
	case next.kind == numberToken && t.Size() >= 8:
		if n, ok := new(big.Int).SetString(next.text, 0); ok && !n.IsInt64() {
			return datum{bytes: p.wide(t, n)}
		}
	}
	return datum{expr: p.expr()}
}

func (p *parser) wide(t isa.DataType, n *big.Int) []byte {
	bytes := make([]byte, t.Size())
	if text := p.next(); n.BitLen() > 8*len(bytes) {
		p.failf("%v does not fit in %d bits", text, 8*len(bytes))
		return bytes
	}
	slices.Reverse(n.FillBytes(bytes))
	return bytes
}

// The exponent is kept to four digits, enough for H, as big.Rat works it out in full.
var floatSyntax = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,4})?$`)

func (p *parser) float(t isa.DataType, text string) []byte {
	var d float.Datum
	if !floatSyntax.MatchString(text) {
		p.failf("%q is not a floating number", text)
	} else {
		x, _ := new(big.Rat).SetString(text)
		var status float.Status
		if d, status = t.Format().FromRat(x); status != float.OK {
			p.failf("%s is outside the range of %v floating", text, t.Format())
		}
	}
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, d.Lo), d.Hi)[:t.Size()]
}
