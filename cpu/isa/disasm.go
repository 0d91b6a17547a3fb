package isa

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/vax11/vax11/cpu/float"
	"github.com/vax11/vax11/cpu/isa/pdp11"
)

// A Namer returns the symbol that covers an address and the offset from it, or "".
type Namer func(addr uint32) (name string, offset uint32)

// A Disassembler writes instructions as the UNIX assembler reads them.
// The zero value is ready to use.
type Disassembler struct {
	Name Namer

	// Exact gives operands as numbers, and marks the sizes that an assembler
	// might choose otherwise, so that the text assembles to the same bytes.
	Exact bool

	// Compat takes the code as PDP-11 instructions.
	Compat bool

	// Procedures are addresses known to hold an entry mask.
	Procedures []uint32
}

// Instruction returns the text and length of the instruction at the start of
// code, whose address is pc. If that is no instruction it returns one ".byte".
func (d Disassembler) Instruction(code []byte, pc uint32) (text string, n int) {
	if len(code) == 0 {
		return "", 0
	}
	if d.Compat {
		return pdp11.Disassemble(code, uint16(pc), func(addr uint16) string { return d.symbol(uint32(addr)) })
	}
	var in Instruction
	if in.Decode(code, pc) != nil {
		return byteDirective(code[0]), 1
	}
	return d.Text(&in, code), in.Len
}

// Text formats an instruction that was decoded from code without error.
func (d Disassembler) Text(in *Instruction, code []byte) string {
	operands := make([]string, in.Count)
	for i := range operands {
		s := &in.Specs[i]
		operands[i] = d.operand(s, in.Info.Operands[i], code)
		if s.Indexed {
			operands[i] += "[" + s.Index.lower() + "]"
		}
	}
	return statement(strings.ToLower(in.Info.Name), operands...)
}

func statement(name string, operands ...string) string {
	if len(operands) == 0 {
		return name
	}
	return name + strings.Repeat(" ", max(1, 8-len(name))) + strings.Join(operands, ",")
}

func byteDirective(b byte) string { return statement(".byte", number(int64(b))) }

func (r Reg) lower() string { return strings.ToLower(r.String()) }

func (d Disassembler) operand(s *Specifier, operand Operand, code []byte) string {
	reg := "(" + s.Reg.lower() + ")"
	switch s.Mode {
	case Literal:
		if operand.Type.IsFloat() {
			var data [16]byte
			binary.LittleEndian.PutUint32(data[:], LiteralValue(operand.Type, s.Value))
			return "$" + floatText(operand.Type, data[:operand.Type.Size()])
		}
		return "$" + number(int64(s.Value))
	case Register:
		return s.Reg.lower()
	case Deferred:
		return reg
	case Autodecrement:
		return "-" + reg
	case Autoincrement:
		return reg + "+"
	case AutoincrementDeferred:
		return "*" + reg + "+"
	case Displacement:
		return d.displacement(s) + reg
	case DisplacementDeferred:
		return "*" + d.displacement(s) + reg
	case Immediate:
		return d.immediate(s, operand, code[s.DataOffset():][:s.DataSize()])
	case Absolute:
		return "*$" + d.address(s.Value)
	case Relative:
		return d.sizeMark(s) + d.address(s.Value)
	case RelativeDeferred:
		return "*" + d.sizeMark(s) + d.address(s.Value)
	}
	return d.address(s.Value)
}

func (d Disassembler) sizeMark(s *Specifier) string {
	if !d.Exact {
		return ""
	}
	return [...]string{1: "b^", 2: "w^", 4: "l^"}[s.DataSize()]
}

func (d Disassembler) displacement(s *Specifier) string {
	v := int32(s.Value)
	text := number(int64(v))
	if s.DataSize() == 4 {
		text = d.longword(s.Value, s.Value > systemSpace)
	}
	if v == 0 || s.DataSize() != DisplacementSize(v) {
		return d.sizeMark(s) + text
	}
	return text
}

// DisplacementSize is the fewest bytes that hold a displacement: 1, 2 or 4.
func DisplacementSize(v int32) int {
	switch v {
	case int32(int8(v)):
		return 1
	case int32(int16(v)):
		return 2
	}
	return 4
}

func (d Disassembler) immediate(s *Specifier, operand Operand, data []byte) string {
	mark := "$"
	if _, short := ShortLiteral(operand.Type, data); operand.Access != Read || short && d.Exact {
		mark = "i^$"
	}
	switch t := operand.Type; {
	case t.IsFloat():
		return mark + floatText(t, data)
	case t == Long:
		return mark + d.longword(s.Value, false)
	case t == Byte && int8(s.Value) >= -smallNegative:
		return mark + number(int64(int8(s.Value)))
	case t == Word && int16(s.Value) >= -smallNegative:
		return mark + number(int64(int16(s.Value)))
	}
	return mark + bitsText(data)
}

// smallNegative is how far below zero a value is more likely a count than a mask.
const smallNegative = 64

const systemSpace = 0x80000000

// longword formats what may be a number or an address. Unless it is likely to
// be an address, only an exact match is taken for a symbol.
func (d Disassembler) longword(v uint32, likely bool) string {
	if d.Name != nil && !d.Exact && v >= 0x100 && v != systemSpace {
		if name, offset := d.Name(v); name != "" && (offset == 0 || likely) {
			return d.address(v)
		}
	}
	if v >= 0xFFFF0000 {
		return number(int64(int32(v)))
	}
	return number(int64(v))
}

func (d Disassembler) address(addr uint32) string { return cmp.Or(d.symbol(addr), number(int64(addr))) }

// symbol returns an address as a name and an offset, or "".
func (d Disassembler) symbol(addr uint32) string {
	if d.Name == nil || d.Exact {
		return ""
	}
	name, offset := d.Name(addr)
	if name == "" || offset == 0 {
		return name
	}
	return name + "+" + number(int64(offset))
}

// number is in hexadecimal, like the console's, and says so when it matters.
func number(v int64) string {
	switch {
	case v < 0:
		return "-" + number(-v)
	case v < 10:
		return strconv.FormatInt(v, 10)
	}
	return "0x" + strconv.FormatInt(v, 16)
}

// bitsText formats little-endian bytes as one number.
func bitsText(data []byte) string {
	data = slices.Clone(data)
	slices.Reverse(data)
	n := new(big.Int).SetBytes(data)
	if n.IsInt64() {
		return number(n.Int64())
	}
	return fmt.Sprintf("%#x", n)
}

// Format is the arithmetic of a floating type.
func (t DataType) Format() float.Format {
	return [...]float.Format{F: float.F, D: float.D, G: float.G, H: float.H}[t]
}

// floatText formats a floating datum. A reserved operand, or a zero with
// fraction bits set, has no decimal form, so its bits are given.
func floatText(t DataType, data []byte) string {
	var wide [16]byte
	copy(wide[:], data)
	datum := float.Datum{Lo: binary.LittleEndian.Uint64(wide[:]), Hi: binary.LittleEndian.Uint64(wide[8:])}
	x, status := t.Format().Float(datum)
	if status != float.OK || x.Sign() == 0 && datum != (float.Datum{}) {
		return "0x" + strings.TrimPrefix(bitsText(data), "0x")
	}
	// The shortest form can fall short just above a power of two, where the gaps change size.
	text := x.Text('g', -1)
	r, _ := new(big.Rat).SetString(text)
	if back, _ := t.Format().FromRat(r); back != datum {
		text = x.Text('g', int(x.Prec()*3/10+3))
	}
	return "0" + t.String() + text
}

// ShortLiteral returns the literal, if there is one, that expands to data, a
// value of type t as it lies in memory.
func ShortLiteral(t DataType, data []byte) (lit uint32, ok bool) {
	var wide [16]byte
	copy(wide[:], data)
	first := binary.LittleEndian.Uint32(wide[:])
	switch lit = first; t {
	case F, D:
		lit = first >> 4
	case G:
		lit = first >> 1
	case H:
		lit = first<<3 | first>>29
	}
	lit &= 0x3F
	return lit, LiteralValue(t, lit) == first && [12]byte(wide[4:]) == [12]byte{}
}
