package micro

import (
	"encoding/binary"
	"math/bits"

	"github.com/vax11/vax11/cpu/isa"
)

// operand is what a specifier's flow leaves for the opcode's.
type operand struct {
	size uint8
	// value is what was read. Above four bytes it is the first of several
	// cells; below, the high bytes are junk if it is in a register.
	value   value
	inReg   bool
	reg     Reg     // where it lies, if inReg
	addr    address // and where if not
	checked Attr    // Checked once a write to it cannot fault
	target  uint32  // of a branch
	// following is the next register as it was, for a field that runs on into it.
	following value
}

func (d *Decoder) specifier(i int, code []byte) {
	s, kind := &d.in.Specs[i], d.in.Info.Operands[i]
	o := &d.operands[i]
	*o = operand{size: uint8(kind.Type.Size()), value: constant(0), addr: absolute(0)}
	switch {
	case s.Mode == isa.BranchTarget:
		o.target = s.Value
	case d.read[i] != 0 && (s.Mode == isa.Literal || s.Mode == isa.Immediate):
		o.value = cell(d.read[i])
	case s.Mode == isa.Literal:
		var data [16]byte
		binary.LittleEndian.PutUint32(data[:], isa.LiteralValue(kind.Type, s.Value))
		o.value = d.immediate(data[:o.size])
	case s.Mode == isa.Immediate && kind.Access == isa.Read && !s.Indexed:
		o.value = d.immediate(code[s.DataOffset():][:o.size])
	case s.Mode == isa.Register:
		o.inReg, o.reg, o.value = true, Reg(s.Reg), cell(Reg(s.Reg))
		o.following = cell(o.reg + 1)
	default:
		d.memoryOperand(i, s, kind.Access)
	}
}

// longword returns up to four bytes from the start of data, zero-extended.
func longword(data []byte) uint32 {
	var long [4]byte
	copy(long[:], data)
	return binary.LittleEndian.Uint32(long[:])
}

func (d *Decoder) immediate(data []byte) value {
	if len(data) <= 4 {
		return constant(longword(data))
	}
	t := d.temps(uint8(len(data) / 4))
	for i := 0; i < len(data); i += 8 {
		d.operate(Pair, 8, t+Reg(i/4), d.immediate(data[i:i+4]), d.immediate(data[i+4:i+8]))
	}
	return cell(t)
}

func (d *Decoder) memoryOperand(i int, s *isa.Specifier, access isa.Access) {
	o, r := &d.operands[i], Reg(s.Reg)
	var after uint32 // an increment that is best done after the load
	switch s.Mode {
	case isa.Immediate:
		o.addr = absolute(d.pc + uint32(s.DataOffset()))
	case isa.Absolute, isa.Relative:
		o.addr = at(d.constantOf(i))
	case isa.RelativeDeferred:
		o.addr = at(d.load(Load, at(d.constantOf(i)), 4))
	case isa.Deferred:
		o.addr = at(cell(r))
	case isa.Displacement:
		o.addr = at(d.sum(d.constantOf(i), cell(r)))
	case isa.DisplacementDeferred:
		o.addr = at(d.load(Load, at(d.sum(d.constantOf(i), cell(r))), 4))
	case isa.Autodecrement:
		d.step(r, -uint32(o.size), i)
		o.addr = at(cell(r))
	case isa.Autoincrement:
		o.addr, after = at(cell(r)), uint32(o.size)
		if s.Indexed && s.Index == s.Reg {
			d.step(r, after, i+1)
			after = 0
		}
	case isa.AutoincrementDeferred:
		o.addr = at(d.load(Load, at(cell(r)), 4))
		d.step(r, 4, i)
	}
	if s.Indexed {
		o.addr.index, o.addr.shift = Reg(s.Index), uint8(bits.TrailingZeros8(o.size))
	}
	switch access {
	case isa.Read:
		o.value = d.fetch(Load, o)
	case isa.Modify:
		o.value, o.checked = d.fetch(LoadModify, o), Checked
	}
	if after != 0 {
		d.step(r, after, i+1)
	}
}

func (d *Decoder) fetch(code Code, o *operand) value {
	if o.size < 16 {
		return d.load(code, o.addr, o.size)
	}
	t := d.temps(4)
	d.reference(Op{Code: code, D: t, Size: 8}, o.addr)
	d.reference(Op{Code: code, D: t + 2, Size: 8}, o.addr.plus(8))
	return cell(t)
}

// step adds delta to a register, and adjusts the first n operands so that they keep their values.
func (d *Decoder) step(r Reg, delta uint32, n int) {
	for i := range d.operands[:n] {
		o := &d.operands[i]
		switch {
		case o.size > 4 && o.value.reg <= r && r < o.value.reg+Reg(o.size/4):
			t := d.temps(o.size / 4)
			d.copyCells(t, o.value.reg, o.size)
			o.value = cell(t)
		case o.value.reg == r:
			o.value.imm -= delta
		}
		if o.following.reg == r {
			o.following.imm -= delta
		}
		if o.addr.base.reg == r {
			o.addr.base.imm -= delta
		}
		if o.addr.index == r {
			o.addr.base.imm -= delta << o.addr.shift
		}
	}
	d.emit(at(value{r, delta}).in(Op{Code: Step, D: r}))
}

// copyCells copies a quadword or an octaword, which may overlap its copy.
func (d *Decoder) copyCells(dst, src Reg, size uint8) {
	halves := []Reg{0, 2}[:size/8]
	if size == 16 && dst > src {
		halves = []Reg{2, 0}
	}
	for _, h := range halves {
		d.operate(Pair, 8, dst+h, cell(src+h), cell(src+h+1))
	}
}

// unsigned returns an operand, zero-extended if it is shorter than a longword.
func (d *Decoder) unsigned(o *operand) value {
	if o.inReg && o.size < 4 {
		return d.bits(o.value, Mask(o.size))
	}
	return o.value
}

// signed returns an operand of up to four bytes, sign-extended.
func (d *Decoder) signed(o *operand) value { return d.extend(o.value, o.size) }

// check makes sure that writing an operand will not fault.
func (d *Decoder) check(o *operand) {
	if !o.inReg && o.checked == 0 {
		d.probe(o.addr, uint32(o.size))
		o.checked = Checked
	}
}

// put writes an operand, and leaves the condition codes alone.
func (d *Decoder) put(o *operand, v value) {
	switch {
	case o.inReg && o.size > 4:
		d.copyCells(o.reg, v.reg, o.size)
	case o.inReg && o.size == 4:
		d.set(o.reg, v)
	case o.inReg:
		d.operate(Merge, o.size, o.reg, v, constant(0))
	case o.size == 16:
		d.check(o)
		d.store(o.addr, 8, v, Checked)
		d.store(o.addr.plus(8), 8, cell(v.reg+2), Checked)
	default:
		d.store(o.addr, o.size, v, o.checked)
	}
}

// move writes an operand of up to four bytes, and sets the condition codes
// from it with Move or Narrow.
func (d *Decoder) move(code Code, o *operand, v value) {
	dst := o.reg
	if !o.inReg {
		d.put(o, v)
		dst = Sink
	}
	d.operate(code, o.size, dst, v, constant(0))
}

// compute writes the result of an operation that sets the condition codes, and
// returns it. The codes must not change until the write is certain.
func (d *Decoder) compute(code Code, o *operand, a, b value) value {
	if o.inReg {
		d.operate(code, o.size, o.reg, a, b)
		return cell(o.reg)
	}
	// Doing cheap arithmetic twice costs less than translating twice.
	if o.checked == 0 && (code == Add || code == Sub) {
		var v value
		if code == Add {
			v = d.sum(a, b)
		} else {
			v = d.calc(Minus, a, b)
		}
		d.put(o, v)
		d.operate(code, o.size, Sink, a, b)
		return v
	}
	d.check(o)
	t := a
	if o.checked == 0 || a != o.value || a.reg < T0 || b.reg == a.reg {
		t = cell(d.temp())
	}
	d.operate(code, o.size, t.reg, a, b)
	d.put(o, t)
	return t
}

// result returns the last operand.
func (d *Decoder) result() *operand { return &d.operands[d.in.Count-1] }

// stack returns the longword that a push is about to write.
func (d *Decoder) stack() *operand {
	d.step(SP, ^uint32(3), d.in.Count)
	return &operand{size: 4, addr: at(cell(SP))}
}

// InMemory, in a Routine's ImmA, says that an operand is not in a register.
// Each operand has four bits there, which otherwise name the register.
const InMemory = PC

// routine hands the operands to the Go routine for the opcode.
func (d *Decoder) routine() {
	var places uint32
	for i := range d.in.Count {
		o, arg := &d.operands[i], Args+Reg(i*ArgCells)
		access := d.in.Info.Operands[i].Access
		switch {
		case access == isa.Branch:
			d.set(arg, constant(o.target))
		case access == isa.Address:
			d.emit(o.addr.in(Op{Code: Lea, D: arg}))
		case access != isa.Write:
			d.put(&operand{size: max(o.size, 4), inReg: true, reg: arg}, d.unsigned(o))
		}
		if o.inReg {
			places |= uint32(o.reg) << (4 * i)
			continue
		}
		places |= uint32(InMemory) << (4 * i)
		if access == isa.Write || access == isa.Modify {
			d.emit(o.addr.in(Op{Code: Lea, D: arg + ArgAddress}))
		}
	}
	d.emit(Op{Code: Routine, ImmA: places, ImmB: uint32(d.in.Info.Opcode)})
}
