// Package backend describes a host to the native engine: its registers, and a
// few dozen machine-like operations that its assembler can encode. A back end
// knows nothing of the VAX.
package backend

import "github.com/vax11/vax11/cpu/micro"

// Offset is a place in generated code.
type Offset uint32

// Reg is a host register, by the number that encodes it.
type Reg uint8

// NoReg stands for a missing base or index.
const NoReg Reg = 0x80

// MaxRegs is one more than the highest register of any host.
const MaxRegs = 32

// Kind says what an Operand is.
type Kind uint8

// The kinds of operand.
const (
	Register Kind = iota
	Memory
	Immediate
)

// Operand is the register Base, the memory at Base + Index<<Scale + N, or the constant N.
type Operand struct {
	Kind Kind
	Base Reg
	scaled
	N int64
}

// scaled is apart because Go keeps a struct in registers only if it has at most four fields.
type scaled struct {
	Index Reg
	Scale uint8
}

// R returns a register as an operand.
func R(x Reg) Operand { return Operand{Kind: Register, Base: x} }

// Imm returns a constant as an operand.
func Imm(n int64) Operand { return Operand{Kind: Immediate, N: n} }

// At returns the memory at a distance from a register.
func At(base Reg, n int64) Operand {
	return Operand{Kind: Memory, Base: base, scaled: scaled{Index: NoReg}, N: n}
}

// Plus returns the memory n bytes further on.
func (o Operand) Plus(n int64) Operand {
	o.N += n
	return o
}

// By returns the memory with an index added. The scale is from 0 to 3.
func (o Operand) By(index Reg, scale uint8) Operand {
	o.Index, o.Scale = index, scale
	return o
}

// Is reports whether the operand is this register.
func (o Operand) Is(x Reg) bool { return o.Kind == Register && o.Base == x }

// Op is an operation on one or two integers.
type Op uint8

// The operations. A shift takes its count modulo the number of bits.
const (
	Add Op = iota
	Mul
	And
	Or
	Xor
	MulHigh // the high half of an unsigned product, of size 8 only
	Sub
	Div // signed; the caller rules out division by 0 and by -1
	Shl
	Shr
	Sar
	Rol           // by a constant only
	Insert8       // a with the low byte of b, of size 4 only
	Insert16      // a with the low word of b, of size 4 only
	LeadingZeros  // of a
	TrailingZeros // of a

	NumOps
)

// Commutes reports whether the operands may be swapped.
func (op Op) Commutes() bool { return op <= MulHigh }

// Cond is a condition on the outcome of Compare or Test.
type Cond = micro.Cond

// Always is the condition of an unconditional jump.
const Always Cond = 14

// Assembler writes host instructions into a Buffer.
//
// Sizes are in bytes. Arithmetic is of size 4 or 8, and a result of size 4 clears the top half of
// its register. A source is a register or a constant unless a method says that it may be memory,
// and any register may be both a source and the destination.
//
// The outcome of Compare or Test survives Move, Store, Extend, Address, Set, Select and Jump.
type Assembler interface {
	// Do sets d to a op b. The b of Add and Sub may be memory.
	Do(op Op, size uint8, d Reg, a, b Operand)
	// Extract sets d to some bits of a, from the one at shift upward.
	Extract(size uint8, d, a Reg, shift, bits uint8)
	// Move sets d to the low 1, 2, 4 or 8 bytes of a source, which may be memory, with zeros above.
	Move(size uint8, d Reg, from Operand)
	// Extend sets d to the low bytes of a register or of memory, sign-extended to size.
	Extend(size uint8, d Reg, from Operand, bytes uint8)
	// Store writes the low bytes of a source to memory.
	Store(size uint8, to, from Operand)
	// Address sets d to the address of memory.
	Address(size uint8, d Reg, of Operand)

	// Compare compares a with b. One of them may be memory.
	Compare(size uint8, a, b Operand)
	// Test compares a & b with zero, for Eql and Neq.
	Test(size uint8, a Reg, b Operand)
	// Set writes 1 if a condition holds, or else 0, to a register or to a byte of memory.
	Set(when Cond, to Operand)
	// Select sets d to a if a condition holds, or else to b.
	Select(when Cond, size uint8, d Reg, a, b Operand)

	// Jump and Call return where their instruction is, for Aim. A conditional jump that is to be
	// aimed later is first given its own address.
	Jump(when Cond, to Offset) Offset
	Call(to Offset) Offset
	// Aim changes where a jump or a call goes, by writing at most PatchSize bytes, and returns where it
	// then goes. It leaves alone a conditional jump that cannot reach so far. Each can go as far as Near.
	Aim(jump, to Offset) Offset
	JumpTo(address Reg)
	CallTo(address Reg)
	Return()

	// Align does nothing, in up to 63 bytes, so that a loop starts where the host fetches it best.
	Align()

	// There is one vector register, of 16 bytes. Spread fills it with the low byte of a register.
	LoadVector(from Operand)
	StoreVector(to Operand)
	Spread(from Reg)
	// FirstByte sets d to the offset of the first byte that is alike, or else unlike, in the vector
	// register and in 16 bytes of memory. It gives 16 or more if there is none.
	FirstByte(alike bool, d Reg, in Operand)

	// Calls keep their return addresses on a stack of the engine's own, which grows downward.
	// LoadStack and SaveStack move its pointer from and to memory.
	LoadStack(from Operand)
	SaveStack(to Operand)
	// Enter is the first code that Go calls. It sets State, leaves the code to run in Temp, and saves
	// in two words of memory what Leave needs to return to Go.
	Enter(saved Operand)
	Leave(saved Operand)
}

// The limits that every Assembler keeps to.
const (
	PatchSize = 8
	Near      = 1<<20 - 4
)

// Host is a kind of processor.
type Host struct {
	// State points at the machine's state.
	State Reg
	// Temp holds a value for a few instructions at a time. The assembler may itself use it in an
	// instruction that does not name it.
	Temp Reg
	// Regs are the rest of those that generated code may use.
	Regs []Reg
	// Homes is how many of them, from the first, hold the guest's values between regions.
	Homes int

	NewAssembler func(*Buffer) Assembler
}

// Buffer is where code is being written.
type Buffer struct {
	Code []byte
	At   Offset
}
