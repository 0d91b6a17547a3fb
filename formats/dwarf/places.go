package dwarf

import (
	"debug/dwarf"
	"encoding/binary"
	"fmt"

	"github.com/vax11/vax11/formats/debuginfo"
)

// The operations that gcc uses to say where a variable is.
const (
	opAddress       = 0x03
	opPlusConstant  = 0x23
	opRegister      = 0x50 // plus its number
	opRelative      = 0x70 // plus the register's number
	opFrameRelative = 0x91
	opPiece         = 0x93

	registers = 16
)

// places reads a location, or a list of them. It leaves out any that must be computed.
func (r *reader) places(e *dwarf.Entry, attr dwarf.Attr) (places debuginfo.Places, err error) {
	add := func(in debuginfo.Range, code []byte) {
		if p, ok := decodePlace(code); ok {
			p.Range = in
			places = append(places, p)
		}
	}
	switch v := e.Val(attr).(type) {
	case []byte:
		add(debuginfo.Everywhere, v)
	case int64:
		err = r.list(r.sections.Loc, v, true, add)
	}
	return places, err
}

func decodePlace(code []byte) (p debuginfo.Place, ok bool) {
	if len(code) == 0 {
		return p, false
	}
	switch op, rest := code[0], code[1:]; {
	case op == opAddress && len(rest) == 4:
		return debuginfo.Place{Storage: debuginfo.Static, Value: binary.LittleEndian.Uint32(rest)}, true
	case op-opRegister < registers:
		// A double is in two pieces, which are always in neighbouring registers.
		pair := string(rest) == string([]byte{opPiece, 4, op + 1, opPiece, 4})
		return debuginfo.Place{Storage: debuginfo.InRegister, Register: op - opRegister}, len(rest) == 0 || pair
	case op-opRelative < registers:
		p = debuginfo.Place{Storage: debuginfo.Relative, Register: op - opRelative}
	case op == opFrameRelative:
		p.Storage = debuginfo.FrameRelative
	default:
		return p, false
	}
	offset, n := binary.Uvarint(code[1:])
	if n <= 0 || n != len(code)-1 {
		return p, false
	}
	unused := max(64-7*n, 0) // the number is signed
	p.Value = uint32(int64(offset) << unused >> unused)
	return p, true
}

// list reads a list of ranges from a section. In .debug_loc, code follows each.
func (r *reader) list(section []byte, offset int64, withCode bool, do func(debuginfo.Range, []byte)) error {
	const pairSize = 8
	base := r.base
	for at := offset; at >= 0 && at <= int64(len(section))-pairSize; {
		low, high := binary.LittleEndian.Uint32(section[at:]), binary.LittleEndian.Uint32(section[at+4:])
		if err := r.spend(pairSize); err != nil || low == 0 && high == 0 {
			return err
		}
		if at += pairSize; low == ^uint32(0) {
			base = high
			continue
		}
		var code []byte
		if withCode {
			rest := section[at:]
			if len(rest) < 2 || len(rest)-2 < int(binary.LittleEndian.Uint16(rest)) {
				break
			}
			code = rest[2:][:binary.LittleEndian.Uint16(rest)]
			at += 2 + int64(len(code))
		}
		do(debuginfo.Range{Low: base + low, High: base + high}, code)
	}
	return fmt.Errorf("the list of addresses at offset %d is cut short", offset)
}
