package isa

import "strings"

// Reg is a general register.
type Reg uint8

// The general registers.
const (
	R0 Reg = iota
	R1
	R2
	R3
	R4
	R5
	R6
	R7
	R8
	R9
	R10
	R11
	AP
	FP
	SP
	PC
)

var regNames = [...]string{"R0", "R1", "R2", "R3", "R4", "R5", "R6", "R7", "R8", "R9", "R10", "R11", "AP", "FP", "SP", "PC"}

func (r Reg) String() string { return regNames[r&0xF] }

// ParseReg returns the register with a name in either case. R12 to R15 are
// other names for AP, FP, SP and PC.
func ParseReg(name string) (Reg, bool) {
	for r, n := range regNames {
		if strings.EqualFold(name, n) {
			return Reg(r), true
		}
	}
	if len(name) == 3 && strings.EqualFold(name[:2], "R1") && '2' <= name[2] && name[2] <= '5' {
		return R10 + Reg(name[2]-'0'), true
	}
	return 0, false
}

// Mode is an addressing mode. The forms that use PC are modes of their own.
type Mode uint8

// The addressing modes, in the notation of the UNIX assembler.
const (
	Literal               Mode = iota // $5
	Register                          // r1
	Deferred                          // (r1)
	Autodecrement                     // -(r1)
	Autoincrement                     // (r1)+
	AutoincrementDeferred             // *(r1)+
	Displacement                      // 8(r1)
	DisplacementDeferred              // *8(r1)
	Immediate                         // $100
	Absolute                          // *$name
	Relative                          // name
	RelativeDeferred                  // *name
	BranchTarget                      // a branch displacement, which has no mode byte
	NumModes
)

var modeNames = [NumModes]string{
	"literal", "register", "register deferred", "autodecrement", "autoincrement",
	"autoincrement deferred", "displacement", "displacement deferred",
	"immediate", "absolute", "relative", "relative deferred", "branch",
}

func (m Mode) String() string { return modeNames[m] }

// A Specifier is a decoded operand specifier.
type Specifier struct {
	Mode    Mode
	Reg     Reg // PC in the modes from Immediate on
	Indexed bool
	Index   Reg

	// Value is a literal's six bits, a sign-extended displacement, an
	// immediate's first longword (zero-extended), or the resolved address in
	// the modes from Absolute on.
	Value uint32

	// Offset and Size place the specifier's bytes, index prefix included, in
	// the instruction. An immediate's data are the last of them.
	Offset, Size uint8
}

// DataOffset is where an immediate's data, or a displacement, start in the
// instruction. An immediate that is indexed, written or used as an address
// stands for the memory there.
func (s *Specifier) DataOffset() int {
	switch {
	case s.Mode == BranchTarget:
		return int(s.Offset)
	case s.Indexed:
		return int(s.Offset) + 2
	}
	return int(s.Offset) + 1
}

// DataSize is the number of bytes at DataOffset.
func (s *Specifier) DataSize() int { return int(s.Offset) + int(s.Size) - s.DataOffset() }

// LiteralValue expands a short literal to the first longword of a value of
// type t; any others are zero. A floating literal holds three bits of exponent
// and three of fraction.
func LiteralValue(t DataType, lit uint32) uint32 {
	switch t {
	case F, D:
		return 0x4000 | lit<<4
	case G:
		return 0x4000 | lit<<1
	case H:
		return 0x4000 | lit>>3 | lit<<29
	}
	return lit
}
