package micro

import "github.com/vax11/vax11/cpu/isa"

// The flows of the bit-field instructions. They are written for a position and
// a size that vary; constant ones fold away to a shift and a mask.
func init() {
	define(withField(0, extract(true)), isa.EXTV)
	define(withField(0, extract(false)), isa.EXTZV)
	define(withField(0, compareField(true)), isa.CMPV)
	define(withField(0, compareField(false)), isa.CMPZV)
	define(withField(0, findFirst(true)), isa.FFS)
	define(withField(0, findFirst(false)), isa.FFC)
	define(withField(1, insert), isa.INSV)
	define(branchOnBit(Neq, Nop), isa.BBS)
	define(branchOnBit(Eql, Nop), isa.BBC)
	define(branchOnBit(Neq, Or), isa.BBSS, isa.BBSSI)
	define(branchOnBit(Eql, Or), isa.BBCS)
	define(branchOnBit(Neq, And), isa.BBSC)
	define(branchOnBit(Eql, And), isa.BBCC, isa.BBCCI)
}

// field is a bit field, located in the aligned longwords that hold it.
type field struct {
	longs    []operand // none if it is empty
	position value     // in the first of them
	size     value
}

// withField locates the field that three operands describe, from the first.
func withField(first int, then func(*Decoder, field)) flow {
	return func(d *Decoder) {
		position, base := d.operands[first].value, &d.operands[first+2]
		f := field{position: position, size: d.unsigned(&d.operands[first+1])}
		switch {
		case d.guardTest(f.size, 0xFF, Eql, 0):
			f.size = constant(0)
			then(d, f)
			return
		case d.guardTest(f.size, 0xFF, Gtru, 32), base.inReg && d.guardTest(position, ^uint32(0), Gtru, 31):
			d.fault(ReservedOperand)
			return
		}
		if first == 0 && !base.inReg && f.inOneByte() {
			f.readByte(d, base.addr)
			then(d, f)
			return
		}
		low, high := *base, *base
		low.size, high.size = 4, 4
		if base.inReg {
			high.reg++
			high.value = base.following
		} else {
			low.addr, f.position = d.longwordOf(base.addr, position)
			high.addr = low.addr.plus(4)
		}
		f.longs = []operand{low}
		if d.guardTest(d.sum(f.position, f.size), ^uint32(0), Gtru, 32) {
			if base.inReg && high.reg == PC {
				d.fault(ReservedMode)
				return
			}
			f.longs = append(f.longs, high)
		}
		then(d, f)
	}
}

func (f *field) inOneByte() bool {
	return f.position.isConstant() && f.size.isConstant() && f.position.imm&7+f.size.imm&0xFF <= 8
}

// readByte fetches a field that lies in one byte. Compilers use those to mask characters, whose
// alignment is not worth a guess.
func (f *field) readByte(d *Decoder, base address) {
	t := d.temp()
	d.reference(Op{Code: Load, D: t, Size: 1, Cond: InLongword}, base.plus(uint32(int32(f.position.imm)>>3)))
	f.longs, f.position = []operand{{inReg: true, value: cell(t)}}, d.bits(f.position, 7)
}

// longwordOf returns the aligned longword that holds a bit, and the bit's position in it.
func (d *Decoder) longwordOf(base address, position value) (address, value) {
	va := d.effective(base)
	// Fields are nearly always based on a longword, so guess that this one is.
	misalignment := (d.guardValue(value{va.reg, 0}, 3, 0) + va.imm) & 3
	va = va.plus(-misalignment)
	longs := d.calc(RightS, position, constant(5))
	position = d.bits(position, 31)
	if misalignment != 0 {
		position = position.plus(8 * misalignment)
		longs = d.sum(longs, d.calc(Right, position, constant(5)))
		position = d.bits(position, 31)
	}
	return address{va.plus(4 * longs.imm), longs.reg, 2}, position
}

// read fetches the longwords that hold a field.
func (f *field) read(d *Decoder, code Code) {
	for i := range f.longs {
		if o := &f.longs[i]; !o.inReg {
			o.value, o.checked = d.load(code, o.addr, 4), Checked
		}
	}
}

// unused returns how many bits of a longword a field does not need.
func (f *field) unused(d *Decoder) value { return d.calc(Minus, constant(32), f.size) }

// mask returns as many low bits as a field, which is not empty, has.
func (f *field) mask(d *Decoder) value { return d.calc(Right, constant(^uint32(0)), f.unused(d)) }

// inFirst returns how many of a field's bits lie in its first longword, when it has two.
func (f *field) inFirst(d *Decoder) value { return d.calc(Minus, constant(32), f.position) }

func (f *field) contents(d *Decoder, signed bool) value {
	if len(f.longs) == 0 {
		return constant(0)
	}
	f.read(d, Load)
	v := d.calc(Right, f.longs[0].value, f.position)
	if len(f.longs) == 2 {
		v = d.calc(Or, v, d.calc(Left, f.longs[1].value, f.inFirst(d)))
	}
	if signed {
		unused := f.unused(d)
		return d.calc(RightS, d.calc(Left, v, unused), unused)
	}
	return d.calc(And, v, f.mask(d))
}

func extract(signed bool) func(*Decoder, field) {
	return func(d *Decoder, f field) { d.move(Move, d.result(), f.contents(d, signed)) }
}

func compareField(signed bool) func(*Decoder, field) {
	return func(d *Decoder, f field) { d.operate(Compare, 4, Sink, f.contents(d, signed), d.result().value) }
}

func findFirst(set bool) func(*Decoder, field) {
	return func(d *Decoder, f field) {
		v, beyond := f.contents(d, false), constant(^uint32(0))
		if len(f.longs) > 0 {
			mask := f.mask(d)
			if !set {
				v = d.calc(Xor, v, mask)
			}
			beyond = d.not(mask)
		}
		offset := d.calc(Lowest, d.calc(Or, v, beyond), constant(0))
		notFound := d.calc(Left, d.calc(Below, v, constant(1)), constant(2))
		d.put(d.result(), d.sum(d.operands[0].value, offset))
		d.setCodes(notFound)
	}
}

func insert(d *Decoder, f field) {
	if len(f.longs) == 0 {
		return
	}
	f.read(d, LoadModify)
	mask := f.mask(d)
	v := d.calc(And, d.operands[0].value, mask)
	var merged [2]value
	for i, o := range f.longs {
		shift, by := Left, f.position
		if i == 1 {
			shift, by = Right, f.inFirst(d)
		}
		kept := d.calc(And, o.value, d.not(d.calc(shift, mask, by)))
		merged[i] = d.calc(Or, kept, d.calc(shift, v, by))
	}
	if len(f.longs) == 2 {
		merged[1] = d.copied(merged[1]) // it may be the register that is written first
	}
	for i := range f.longs {
		d.put(&f.longs[i], merged[i])
	}
}

// branchOnBit tests a bit, which update then sets with Or or clears with And.
func branchOnBit(cond Cond, update Code) flow {
	return func(d *Decoder) {
		position, o := d.operands[0].value, &d.operands[1]
		switch {
		case !o.inReg:
			o.addr = at(d.sum(d.effective(o.addr), d.calc(RightS, position, constant(3))))
			position = d.bits(position, 7)
			if update == Nop {
				o.value = d.load(Load, o.addr, 1)
			} else {
				o.value, o.checked = d.load(LoadModify, o.addr, 1), Checked
			}
		case d.guardTest(position, ^uint32(0), Gtru, 31):
			d.fault(ReservedOperand)
			return
		default:
			o.size = 4
		}
		bit := d.calc(Left, constant(1), position)
		if update == Nop && bit.isConstant() {
			d.branchOnBits(o.value, bit.imm, cond)
			return
		}
		old := d.calc(And, o.value, bit)
		if update == And {
			bit = d.not(bit)
		}
		if update != Nop {
			d.put(o, d.calc(update, o.value, bit))
		}
		d.branchOnBits(old, ^uint32(0), cond)
	}
}
