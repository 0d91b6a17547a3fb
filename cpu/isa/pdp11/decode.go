package pdp11

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
)

// The registers with a use of their own. SP is the VAX's R6.
const (
	SP = 6
	PC = 7
)

// MaxLen is the length of the longest instruction.
const MaxLen = 6

// Mode is an addressing mode.
type Mode uint8

// The modes. Each odd one is the deferred form of the one before.
const (
	Register Mode = iota
	RegisterDeferred
	Autoincrement
	AutoincrementDeferred
	Autodecrement
	AutodecrementDeferred
	Index
	IndexDeferred
)

// An Operand is a decoded field.
type Operand struct {
	Mode Mode
	Reg  uint8

	// HasWord says that the operand takes a word from the instruction, at
	// WordOffset. Value is that word, or a number, or a branch's target.
	HasWord    bool
	WordOffset int
	Value      uint16

	// PC is what that register holds once the operand has been evaluated.
	PC uint16
}

// An Instruction is a decoded instruction.
type Instruction struct {
	Info     *Info // nil if the first word is reserved
	Operands [2]Operand
	Len      int
	Next     uint16 // the address after it, unless -(pc) has moved PC back
}

// Decode decodes the instruction at pc. Bytes beyond code read as zero, so
// compare Len with its length.
func Decode(code []byte, pc uint16) Instruction {
	var padded [MaxLen]byte
	copy(padded[:], code)
	word := binary.LittleEndian.Uint16(padded[:])
	in, at := Instruction{Info: Lookup(word), Len: 2, Next: pc + 2}, 2
	if in.Info == nil {
		return in
	}
	for i, f := range in.Info.Fields {
		o, bits := &in.Operands[i], word&f.Mask()>>f.Shift
		switch f.Kind {
		case Offset:
			o.Value = in.Next + 2*uint16(int8(bits))
		case Backward:
			o.Value = in.Next - 2*bits
		case Number:
			o.Value = bits
		case General:
			o.Mode, o.Reg = Mode(bits>>3), uint8(bits&7)
			if o.HasWord = o.Mode >= Index || o.Reg == PC && o.Mode&^1 == Autoincrement; o.HasWord {
				o.WordOffset, o.Value = at, binary.LittleEndian.Uint16(padded[at:])
				at += 2
			} else if o.Reg == PC && o.Mode&^1 == Autodecrement {
				at -= 2
			}
		}
		in.Len, in.Next = max(in.Len, at), pc+uint16(at)
		o.PC = in.Next
	}
	return in
}

// Disassemble returns the text and length of the instruction at pc, as the
// UNIX assembler writes it, with numbers in octal. If that is no instruction,
// or not one that can be written, it returns one ".word". name, which may be
// nil, returns the symbol for an address.
func Disassemble(code []byte, pc uint16, name func(addr uint16) string) (text string, n int) {
	if len(code) < 2 || pc&1 != 0 {
		return fmt.Sprintf(".byte   %#o", code[0]), 1
	}
	in := Decode(code, pc)
	if in.Info == nil || in.Info.Name == "" || in.Len > len(code) || in.movesPCBack() {
		return fmt.Sprintf(".word   %#o", binary.LittleEndian.Uint16(code)), 2
	}
	address := func(addr uint16) string {
		if name != nil && name(addr) != "" {
			return name(addr)
		}
		return octal(addr)
	}
	var operands []string
	for i, f := range in.Info.Fields {
		switch o := &in.Operands[i]; f.Kind {
		case General:
			operands = append(operands, o.text(address))
		case Number:
			operands = append(operands, octal(o.Value))
		default:
			operands = append(operands, address(o.Value))
		}
	}
	return strings.TrimSpace(fmt.Sprintf("%-8s%s", in.Info.Name, strings.Join(operands, ","))), in.Len
}

func (in *Instruction) movesPCBack() bool {
	return slices.ContainsFunc(in.Operands[:], func(o Operand) bool { return o.Reg == PC && o.Mode&^1 == Autodecrement })
}

func octal(v uint16) string {
	if v < 8 {
		return fmt.Sprint(v)
	}
	return fmt.Sprintf("%#o", v)
}

func (o *Operand) text(address func(uint16) string) string {
	name := [...]string{"r0", "r1", "r2", "r3", "r4", "r5", "sp", "pc"}[o.Reg]
	reg, star := "("+name+")", "*"[:o.Mode&1]
	switch mode := o.Mode &^ 1; {
	case o.Mode == Register:
		return name
	case o.Mode == RegisterDeferred:
		return reg
	case o.Mode == Autoincrement && o.Reg == PC:
		return "$" + octal(o.Value)
	case o.Mode == AutoincrementDeferred && o.Reg == PC:
		return "*$" + address(o.Value)
	case mode == Autoincrement:
		return star + reg + "+"
	case mode == Autodecrement:
		return star + "-" + reg
	case o.Reg == PC:
		return star + address(o.PC+o.Value)
	case o.Value >= 0o177400:
		return star + "-" + octal(-o.Value) + reg
	}
	return star + octal(o.Value) + reg
}
