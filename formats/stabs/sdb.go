package stabs

import "github.com/vax11/vax11/formats/debuginfo"

// This file reads the older stabs that 32V and 4.1BSD write for sdb. An entry's
// text is only a name, and its number is pcc's own code for the type.

// SSYM is a member of some structure. It does not say which, since members were global then.
const SSYM Code = 0x60

var sdbTypes = [16]*debuginfo.Type{
	2: {Kind: debuginfo.Signed, Size: 1, Name: "char"}, 12: {Kind: debuginfo.Unsigned, Size: 1, Name: "unsigned char"},
	3: {Kind: debuginfo.Signed, Size: 2, Name: "short"}, 13: {Kind: debuginfo.Unsigned, Size: 2, Name: "unsigned short"},
	4: {Kind: debuginfo.Signed, Size: 4, Name: "int"}, 14: {Kind: debuginfo.Unsigned, Size: 4, Name: "unsigned"},
	5: {Kind: debuginfo.Signed, Size: 4, Name: "long"}, 15: {Kind: debuginfo.Unsigned, Size: 4, Name: "unsigned long"},
	6: {Kind: debuginfo.Float, Size: 4, Name: "float"}, 7: {Kind: debuginfo.Float, Size: 8, Name: "double"},
	8: {}, 9: {}, 10: {Kind: debuginfo.Enum, Size: 4},
}

// sdbType decodes four bits of basic type, and two for each step from it, the outermost lowest.
func sdbType(code uint16) *debuginfo.Type {
	const pointer, function, array = 1, 2, 3
	inner := func() *debuginfo.Type { return sdbType(code>>6<<4 | code&0xF) }
	switch code >> 4 & 3 {
	case pointer:
		return debuginfo.PointerTo(inner())
	case function:
		return &debuginfo.Type{Kind: debuginfo.Func, Elem: inner()}
	case array:
		return &debuginfo.Type{Kind: debuginfo.Array, Elem: inner()}
	}
	return sdbTypes[code&0xF]
}

func (r *reader) sdbSymbol(e Entry) {
	t := sdbType(e.Desc)
	switch e.Code {
	case SSYM:
		member := debuginfo.Member{Name: e.Text, Type: t, Offset: 8 * e.Value}
		r.Records = append(r.Records, &debuginfo.Type{Kind: debuginfo.Struct, Members: []debuginfo.Member{member}})
	case FUN:
		r.declare(e, 'F', nil) // its number is a line's
	case LSYM:
		e.Value = -e.Value
		r.declare(e, 'l', t)
	case STSYM, LCSYM: // nothing says whether it is a function's or the file's
		r.declare(e, 'S', t)
	default:
		r.declare(e, map[Code]byte{GSYM: 'G', RSYM: 'r', PSYM: 'p'}[e.Code], t)
	}
}
