package dwarf

import (
	"debug/dwarf"
	"encoding/binary"

	"github.com/vax11/vax11/formats/debuginfo"
)

var (
	kinds = map[dwarf.Tag]debuginfo.Kind{
		dwarf.TagBaseType: debuginfo.Unsigned, dwarf.TagPointerType: debuginfo.Pointer, dwarf.TagArrayType: debuginfo.Array,
		dwarf.TagStructType: debuginfo.Struct, dwarf.TagUnionType: debuginfo.Union, dwarf.TagEnumerationType: debuginfo.Enum,
		dwarf.TagSubroutineType: debuginfo.Func, dwarf.TagTypedef: debuginfo.Alias, dwarf.TagConstType: debuginfo.Alias,
		dwarf.TagVolatileType: debuginfo.Alias, dwarf.TagRestrictType: debuginfo.Alias,
	}
	keywords = map[debuginfo.Kind]string{debuginfo.Struct: "struct ", debuginfo.Union: "union ", debuginfo.Enum: "enum "}
)

// The encodings of a base type that are not unsigned.
const encodedComplex, encodedFloat, encodedSigned, encodedSignedChar = 3, 4, 5, 6

// typeAt returns the type at an offset, which may not have been read yet.
func (r *reader) typeAt(offset dwarf.Offset) *debuginfo.Type {
	if r.types[offset] == nil {
		r.types[offset] = &debuginfo.Type{}
	}
	return r.types[offset]
}

func (r *reader) typeOf(e *dwarf.Entry) *debuginfo.Type {
	if offset, ok := e.Val(dwarf.AttrType).(dwarf.Offset); ok {
		return r.typeAt(offset)
	}
	return nil
}

// define reads an entry if it is a type's, in a function or outside any.
func (r *reader) define(e *dwarf.Entry, in *debuginfo.Function) *debuginfo.Type {
	kind, ok := kinds[e.Tag]
	if !ok {
		return nil
	}
	t := r.typeAt(e.Offset)
	*t = debuginfo.Type{Kind: kind, Size: uint32(number(e, dwarf.AttrByteSize))}
	if name := text(e, dwarf.AttrName); name != "" {
		t.Name = keywords[kind] + name
	}
	switch kind {
	case debuginfo.Struct, debuginfo.Union, debuginfo.Enum:
		if r.Records = append(r.Records, t); e.Val(dwarf.AttrDeclaration) != nil {
			t.Kind = debuginfo.Incomplete
			return t
		}
	case debuginfo.Pointer:
		t.Size, t.Elem = 4, r.typeOf(e)
	case debuginfo.Array:
		t.Size, t.Elem = 0, r.typeOf(e)
	default:
		t.Elem = r.typeOf(e)
	}
	switch number(e, dwarf.AttrEncoding) {
	case encodedComplex:
		t.Kind, t.Count, t.Elem = debuginfo.Array, 2, &debuginfo.Type{Kind: debuginfo.Float, Size: t.Size / 2}
	case encodedFloat:
		t.Kind = debuginfo.Float
	case encodedSigned, encodedSignedChar:
		t.Kind = debuginfo.Signed
	}
	if t.Name != "" && in != nil {
		in.Define(t.Name, t)
	} else if t.Name != "" {
		r.unit.Define(t.Name, t)
	}
	return t
}

// addPart adds a member, an enumerator or a dimension to a type.
func (r *reader) addPart(e *dwarf.Entry, t *debuginfo.Type) {
	switch name := text(e, dwarf.AttrName); e.Tag {
	case dwarf.TagEnumerator:
		t.Values = append(t.Values, debuginfo.Enumerator{Name: name, Value: number(e, dwarf.AttrConstValue)})
		r.unit.DefineValue(name, t)
	case dwarf.TagMember:
		t.Members = append(t.Members, debuginfo.Member{Name: name, Type: r.typeOf(e), Offset: memberOffset(e), Bits: uint32(number(e, dwarf.AttrBitSize))})
	case dwarf.TagSubrangeType:
		count := number(e, dwarf.AttrCount)
		if last, ok := e.Val(dwarf.AttrUpperBound).(int64); ok {
			count = last + 1
		}
		// The dimensions come outermost first, and each makes an array of its own.
		if inner := r.dimension; inner.of == t {
			inner.array.Elem = &debuginfo.Type{Kind: debuginfo.Array, Count: uint32(count), Elem: inner.array.Elem}
			r.dimension.array = inner.array.Elem
		} else {
			t.Count, r.dimension = uint32(count), dimension{t, t}
		}
	}
}

// A dimension is the array that the last subrange made, and the type that it is part of.
type dimension struct{ array, of *debuginfo.Type }

// memberOffset returns the place of a member's lowest bit.
func memberOffset(e *dwarf.Entry) uint32 {
	bytes := number(e, dwarf.AttrDataMemberLoc)
	if code, _ := e.Val(dwarf.AttrDataMemberLoc).([]byte); len(code) > 1 && code[0] == opPlusConstant {
		n, _ := binary.Uvarint(code[1:])
		bytes = int64(n)
	}
	bits := 8*bytes + number(e, dwarf.AttrDataBitOffset)
	if e.Val(dwarf.AttrBitOffset) != nil { // which counts from the highest bit of the word
		bits += 8*number(e, dwarf.AttrByteSize) - number(e, dwarf.AttrBitOffset) - number(e, dwarf.AttrBitSize)
	}
	return uint32(bits)
}
