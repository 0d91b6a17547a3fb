package isa

import (
	"encoding/binary"
	"errors"
)

// The ways in which decoding fails.
var (
	ErrShort  = errors.New("instruction is cut short")
	ErrOpcode = errors.New("reserved opcode")
	ErrMode   = errors.New("reserved addressing mode")
)

const (
	// MaxOperands is the most operands that an instruction has.
	MaxOperands = 6
	// MaxLen is the length of the longest instruction: an EMODH whose operands
	// are all indexed and as long as they can be.
	MaxLen = 2 + 18 + 6 + 18 + 6 + 18
)

// The high four bits of a specifier's first byte; those below CodeIndex are literals.
// The displacement codes come in pairs, plain and deferred.
const (
	CodeIndex = (4 + iota) << 4
	CodeRegister
	CodeDeferred
	CodeAutodecrement
	CodeAutoincrement
	CodeAutoincrementDeferred
	CodeByteDisplacement
	_
	CodeWordDisplacement
	_
	CodeLongDisplacement

	CodeIndirect = 0x10 // makes a displacement code deferred
)

// An Instruction is a decoded instruction.
type Instruction struct {
	Info  *Info
	Specs [MaxOperands]Specifier
	Count int // specifiers decoded
	Len   int // in bytes, without a CASE instruction's table
}

// Decode decodes the instruction at the start of code, whose address is pc.
//
// After an error, Count is the number of good specifiers, Len is the number of
// bytes looked at, and Info is nil unless the opcode was good.
func (in *Instruction) Decode(code []byte, pc uint32) error {
	in.Info, in.Count, in.Len = nil, 0, 0
	if len(code) == 0 {
		return ErrShort
	}
	index := int(code[0])
	in.Len = 1
	if index == Escape {
		if len(code) == 1 {
			return ErrShort
		}
		index = 0x100 | int(code[1])
		in.Len = 2
	}
	if in.Info = byOpcode[index]; in.Info == nil {
		return ErrOpcode
	}
	for i, operand := range in.Info.Operands {
		s := &in.Specs[i]
		*s = Specifier{Offset: uint8(in.Len)}
		end, err := s.decode(code, pc, operand)
		in.Len = end
		if err != nil {
			return err
		}
		s.Size = uint8(end) - s.Offset
		in.Count++
	}
	return nil
}

// decode fills in the specifier at s.Offset, and returns the offset after it.
//
// The architecture leaves several uses of PC unpredictable. On the 780, PC as a
// register operand or part of one, (PC) and -(PC) are reserved addressing
// modes, but an immediate may be written or indexed.
func (s *Specifier) decode(code []byte, pc uint32, operand Operand) (int, error) {
	at := int(s.Offset)
	if operand.Access == Branch {
		s.Mode, s.Reg = BranchTarget, PC
		return s.displacement(code, at, operand.Type.Size(), pc)
	}
	if at == len(code) {
		return at, ErrShort
	}
	b := code[at]
	at++
	if b&0xF0 == CodeIndex {
		s.Indexed, s.Index = true, Reg(b&0xF)
		if s.Index == PC {
			return at, ErrMode
		}
		if at == len(code) {
			return at, ErrShort
		}
		b = code[at]
		at++
		if b < CodeDeferred {
			return at, ErrMode
		}
	}
	if b < CodeIndex {
		s.Mode, s.Value = Literal, uint32(b)
		return at, reservedIf(operand.Access != Read)
	}

	s.Reg = Reg(b & 0xF)
	switch b & 0xF0 {
	case CodeRegister:
		s.Mode = Register
		last := s.Reg + Reg((operand.Type.Size()-1)/4)
		return at, reservedIf(operand.Access == Address || last >= PC)
	case CodeDeferred:
		s.Mode = Deferred
		return at, reservedIf(s.Reg == PC)
	case CodeAutodecrement:
		s.Mode = Autodecrement
		return at, reservedIf(s.Reg == PC)
	case CodeAutoincrement:
		if s.Reg == PC {
			s.Mode = Immediate
			return s.data(code, at, operand.Type.Size())
		}
		s.Mode = Autoincrement
		return at, nil
	case CodeAutoincrementDeferred:
		if s.Reg == PC {
			s.Mode = Absolute
			return s.data(code, at, 4)
		}
		s.Mode = AutoincrementDeferred
		return at, nil
	}
	s.Mode = Displacement
	if s.Reg == PC {
		s.Mode = Relative
	}
	if b&CodeIndirect != 0 {
		s.Mode++
	}
	return s.displacement(code, at, 1<<((b-CodeByteDisplacement)>>5), pc)
}

func reservedIf(reserved bool) error {
	if reserved {
		return ErrMode
	}
	return nil
}

// data takes size bytes, and keeps up to four of them in s.Value.
func (s *Specifier) data(code []byte, at, size int) (int, error) {
	switch {
	case at+size > len(code):
		return len(code), ErrShort
	case size == 1:
		s.Value = uint32(code[at])
	case size == 2:
		s.Value = uint32(binary.LittleEndian.Uint16(code[at:]))
	default:
		s.Value = binary.LittleEndian.Uint32(code[at:])
	}
	return at + size, nil
}

// displacement takes a signed displacement, and resolves one from PC.
func (s *Specifier) displacement(code []byte, at, size int, pc uint32) (int, error) {
	end, err := s.data(code, at, size)
	shift := uint(32 - 8*size)
	s.Value = uint32(int32(s.Value<<shift) >> shift)
	if s.Reg == PC {
		s.Value += pc + uint32(end)
	}
	return end, err
}
