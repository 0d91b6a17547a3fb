package float

import (
	"encoding/binary"
	"math/big"
)

// FromRat returns the datum nearest to x, as an assembler needs for a decimal literal.
func (f Format) FromRat(x *big.Rat) (Datum, Status) {
	if x.Sign() == 0 {
		return Datum{}, OK
	}
	cut := new(big.Float).SetPrec(128).SetMode(big.ToZero).SetRat(x)
	exp := cut.MantExp(cut)
	frac, _ := cut.SetMantExp(cut, 128).Int(nil)
	b := frac.FillBytes(make([]byte, 16))
	return f.Pack(Number{uint128{binary.BigEndian.Uint64(b), binary.BigEndian.Uint64(b[8:])}, exp, x.Sign() < 0})
}

// Float returns the exact value of a datum, in the format's precision, unless it is Reserved.
func (f Format) Float(d Datum) (*big.Float, Status) {
	n, status := f.Unpack(d)
	b := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, n.frac.hi), n.frac.lo)
	frac := new(big.Int).SetBytes(b)
	if n.negative {
		frac.Neg(frac)
	}
	l := f.layout()
	x := new(big.Float).SetPrec(l.width() - uint(l.expBits)).SetInt(frac)
	return x.SetMantExp(x, n.exp-128), status
}
