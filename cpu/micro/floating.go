package micro

import (
	"github.com/vax11/vax11/cpu/float"
	"github.com/vax11/vax11/cpu/isa"
)

// The flows of the everyday F, D and G floating instructions.
func init() {
	define(movFloat(0, FloatTest), isa.MOVF, isa.MOVD, isa.MOVG)
	define(movFloat(FloatSign, FloatDone), isa.MNEGF, isa.MNEGD, isa.MNEGG)
	define(cmpFloat, isa.CMPF, isa.CMPD, isa.CMPG)
	define(tstFloat, isa.TSTF, isa.TSTD, isa.TSTG)
	define(floating(FloatAdd), isa.ADDF2, isa.ADDF3, isa.ADDD2, isa.ADDD3, isa.ADDG2, isa.ADDG3)
	define(floating(FloatSub), isa.SUBF2, isa.SUBF3, isa.SUBD2, isa.SUBD3, isa.SUBG2, isa.SUBG3)
	define(floating(FloatMul), isa.MULF2, isa.MULF3, isa.MULD2, isa.MULD3, isa.MULG2, isa.MULG3)
	define(floating(FloatDiv), isa.DIVF2, isa.DIVF3, isa.DIVD2, isa.DIVD3, isa.DIVG2, isa.DIVG3)
	define(cvtFloat, isa.CVTFD, isa.CVTDF, isa.CVTFG, isa.CVTGF)
	define(cvtFromInteger,
		isa.CVTBF, isa.CVTWF, isa.CVTLF, isa.CVTBD, isa.CVTWD, isa.CVTLD, isa.CVTBG, isa.CVTWG, isa.CVTLG)
	define(cvtToLong(false), isa.CVTFL, isa.CVTDL, isa.CVTGL)
	define(cvtToLong(true), isa.CVTRFL, isa.CVTRDL, isa.CVTRGL)
}

// FloatSign is the sign bit of every floating format.
const FloatSign = 0x8000

func (d *Decoder) format(i int) float.Format { return d.in.Info.Operands[i].Type.Format() }

// onCells returns an operation on floating operands, which must lie in cells.
func (d *Decoder) onCells(code Code, a, b value) Op {
	return Op{Code: code, aux: uint8(d.format(0)), A: d.inCell(a), B: d.inCell(b), X: Zero}
}

// floatResult adds an operation and writes its result, from which it sets the
// condition codes with FloatTest or FloatDone.
func (d *Decoder) floatResult(op Op, test Code) {
	o := d.result()
	op.Size, op.D = o.size, o.reg
	if !o.inReg {
		op.D = d.temps(2)
	}
	d.emit(op)
	if !o.inReg {
		d.put(o, cell(op.D))
	}
	d.operate(test, 2, Sink, cell(op.D), constant(0))
}

func movFloat(flip uint32, test Code) flow {
	return func(d *Decoder) {
		op := d.onCells(FloatMove, d.operands[0].value, constant(0))
		op.ImmB = flip
		d.floatResult(op, test)
	}
}

func cmpFloat(d *Decoder) {
	op := d.onCells(FloatCompare, d.operands[0].value, d.operands[1].value)
	op.D = Sink
	d.emit(op)
}

func tstFloat(d *Decoder) {
	op := d.onCells(FloatMove, d.operands[0].value, constant(0))
	op.D, op.Size = d.temps(2), d.operands[0].size
	d.emit(op)
	d.operate(FloatDone, 2, Sink, cell(op.D), constant(0))
}

func floating(code Code) flow {
	return func(d *Decoder) {
		d.floatResult(d.onCells(code, d.operands[1].value, d.operands[0].value), FloatDone)
	}
}

func cvtFloat(d *Decoder) {
	op := d.onCells(FloatConvert, d.operands[0].value, constant(0))
	op.ImmB = uint32(d.format(1))
	d.floatResult(op, FloatDone)
}

func cvtFromInteger(d *Decoder) {
	v := d.signed(&d.operands[0])
	d.floatResult(Op{Code: FloatFromInt, aux: uint8(d.format(1)), A: v.reg, ImmA: v.imm, B: Zero, X: Zero}, FloatDone)
}

func cvtToLong(round bool) flow {
	return func(d *Decoder) {
		op, o := d.onCells(FloatToInt, d.operands[0].value, constant(0)), d.result()
		op.D, op.Size, op.ImmB = d.temp(), 4, uint32(Bit(round))
		d.check(o)
		d.emit(op)
		d.put(o, cell(op.D))
		d.checkOverflow()
	}
}
