package micro

import (
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/mmu"
)

// A block is thrown away when the bytes that it was decoded from change. That does not cover the end
// of an instruction that runs into the next page, nor bytes that the guest changes too often for
// decoding again to pay. An instruction reads those itself, before it does anything else. It uses
// the ones that are an operand's value or address, and has guards check the rest.

// patientDepth is how many variants an instruction may need before the bytes that it has in the
// next page are taken to be changing.
const patientDepth = 4

// checkBytes adds what an instruction needs if it has any such bytes. Sound says that it is a VAX
// instruction whose specifiers are good.
func (d *Decoder) checkBytes(code []byte, sound bool) {
	var masks [isa.MaxLen]byte       // of the bits that need guards
	var changing [isa.MaxLen + 1]int // how many bytes before each are changing
	for i := range code {
		va := d.pc + uint32(i)
		changes := d.count == 1 && d.request.Depth >= patientDepth && !d.request.Alone
		if d.inPage(va) {
			changes = d.request.Changing != nil && d.request.Changing.HasAny(va&mmu.OffsetMask, 1)
		}
		if changing[i+1] = changing[i] + int(Bit(changes)); changes || !d.inPage(va) {
			masks[i] = 0xFF
		}
	}
	for i := 0; sound && i < d.in.Count; i++ {
		if at, size := d.data(i); changing[at+size] > changing[at] {
			d.readData(i, at, size, masks[:])
		}
	}
	for at := 0; at < len(code); at++ {
		if masks[at] == 0 {
			continue
		}
		size := 1
		if !d.inPage(d.pc + uint32(at)) { // there is room to read past the end
			size = min(4, len(code)-at)
		}
		mask := longword(masks[at:][:size])
		d.guard(d.loadCode(Load, at, [...]int{1: 1, 2: 2, 3: 4, 4: 4}[size]), mask, Eql, longword(code[at:][:size])&mask)
		at += size - 1
	}
}

// data returns the bytes of a specifier that a flow can do without knowing.
func (d *Decoder) data(i int) (at, size int) {
	s, kind := &d.in.Specs[i], d.in.Info.Operands[i]
	switch {
	case d.in.Info.IsCase() && i == 2: // the limit decides which of its exits are event points
	case s.Mode == isa.Literal && !kind.Type.IsFloat() && kind.Type.Size() <= 4:
		return int(s.Offset), 1
	case s.Mode == isa.Immediate && (kind.Access != isa.Read || s.Indexed):
	case s.Mode != isa.BranchTarget && s.Mode != isa.Literal && s.DataSize() <= 4:
		return s.DataOffset(), s.DataSize()
	}
	return 0, 0
}

// readData reads those bytes, and takes them out of what needs guards.
func (d *Decoder) readData(i, at, size int, masks []byte) {
	code := LoadSigned
	switch d.in.Specs[i].Mode {
	case isa.Literal:
		masks[at] = 0xC0
		d.read[i] = d.loadCode(Load, at, 1).reg
		return
	case isa.Immediate:
		code = Load
	}
	clear(masks[at:][:size])
	d.read[i] = d.loadCode(code, at, size).reg
}

func (d *Decoder) loadCode(code Code, at, size int) value {
	t := d.temp()
	d.emit(absolute(d.pc + uint32(at)).in(Op{Code: code, D: t, Size: uint8(size), Attr: InCode}))
	return cell(t)
}

// constantOf returns a specifier's displacement or address.
func (d *Decoder) constantOf(i int) value {
	switch s := &d.in.Specs[i]; {
	case d.read[i] == 0:
		return constant(s.Value)
	case s.Mode == isa.Relative || s.Mode == isa.RelativeDeferred:
		return value{d.read[i], d.pc + uint32(s.Offset+s.Size)}
	}
	return cell(d.read[i])
}
