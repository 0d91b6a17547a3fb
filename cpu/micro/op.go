package micro

import "unsafe"

// Reg is a cell of the register file. The first sixteen are the VAX's own.
type Reg uint8

// The register file.
const (
	AP Reg = 12 + iota
	FP
	SP
	PC   // holds a value only between blocks and during a routine
	Zero // never written
	Sink // never read
	PSL  // without the condition codes

	// Stacks holds the stack pointers of the four modes and the interrupt
	// stack's, but for the one that is in SP.
	Stacks Reg = 20
	SCBB   Reg = 25
	ASTLVL Reg = 26

	// The temporaries from T0 are the ones most worth a host register.
	T0        Reg = 28
	slowTemps Reg = 32

	// Args holds a routine's operands, ArgCells for each: up to four longwords
	// of value, then the address of an operand that is to be written.
	Args Reg = 192
)

// How many cells there are of a kind.
const (
	FastTemps = 3
	ArgCells  = 6
	ArgPlace  = 4
)

// Code says what an operation does. Below, a is R[A]+ImmA, b is R[B]+ImmB,
// and the address is b + R[X]<<Shift. An operation with a Size under 4 changes
// only that many low bytes of D, and one with a Size of 8 takes pairs of cells.
type Code uint8

// Arithmetic on longwords that leaves the condition codes alone.
const (
	Nop      Code = iota
	Lea           // D = the address
	Step          // D = b, where B is D; undone if the instruction faults
	Minus         // D = a - b
	Times         // D = a * b
	TimesHi       // D = the high half of the signed a * b
	And           // D = a & b
	Or            // D = a | b
	Xor           // D = a ^ b
	Left          // D = a << b%32
	Right         // D = a >> b%32
	RightS        // D = a >> b%32, signed
	Rotate        // D = a rotated left by b
	Below         // D = 1 if a < b, unsigned, or else 0
	Lowest        // D = the position of the lowest bit set in a, or 32
	Extend        // D = the low Size bytes of a, sign-extended
	Merge         // the low Size bytes of D = a
	Pair          // D, D+1 = a, b
	GetCodes      // D = NZVC

	// Work on R[X] bytes, which is attempted only within a page that the TLB
	// holds. Otherwise nothing is done, and D = Hard.

	Copy     // from a to b
	Fill     // b with the byte a
	Find     // D = how many at b come before one that compares with the byte a as Cond says
	Differ   // D = how many at a and b are alike; D+1 = the next of each as a word, or 0
	Physical // D = the longword at the physical address b, which needs no TLB
	Deliver  // the cells from the one numbered a to b, as the mode Shift
	Reach    // D = 0 if the mode Shift may read both a and b, or write them if Size is set
	Forget   // flush a's page from the TLB

	// Arithmetic that sets the condition codes.

	Move      // D = a; clears V and keeps C
	Narrow    // D = a; V if the longword does not fit; clears C
	Add       // D = a + b
	Sub       // D = a - b
	AddCarry  // D = a + b + C; like SubCarry, of any Size
	SubCarry  // D = a - b - C
	Count     // D = a + b; keeps C
	Mul       // D = a * b; clears C
	Div       // D = a / b, where b is not zero; clears C
	DivPair   // D, D+1 = the quotient and remainder of the pair A by b, which is not zero
	Shift     // D = a shifted by the signed byte b, as ASHL does
	Compare   // a with b
	TestPair  // N from b, Z from both a and b; clears V and keeps C
	SetCodes  // NZVC = a
	FloatTest // N and Z from the floating value that starts with a; clears V and keeps C
	FloatDone // as FloatTest, but clears C

	// Floating arithmetic in the format Shift. Operands are cells, or pairs.

	FloatMove    // D = A ^ ImmB, or a true zero if A is zero
	FloatAdd     // D = A + B
	FloatSub     // D = A - B
	FloatMul     // D = A * B
	FloatDiv     // D = A / B
	FloatConvert // D = A in the format ImmB
	FloatFromInt // D = a
	FloatToInt   // D = A, rounded if ImmB is set; sets the condition codes
	FloatCompare // A with B; sets the condition codes

	// Memory.

	Load       // D = Size bytes at the address, zero-extended
	LoadSigned // the same, sign-extended
	LoadModify // as Load, but checks that the operand may be written
	Store      // Size bytes at the address = a
	ProbeRead  // checks ImmA bytes at the address, which the next D operations load
	ProbeWrite // the same for stores

	// Control. A branch's target is ImmB.

	Branch        // if the condition codes satisfy Cond
	BranchCompare // if comparing a with R[X] would satisfy Cond
	BranchBits    // if comparing R[A]&ImmA with zero would satisfy Cond
	Jump          // always
	Guard         // to a variant, unless comparing R[A]&ImmA with ImmB would satisfy Cond
	Dispatch      // to b, in any page; ImmA is the Key that holds there
	Poll          // to b by way of the processor, if an event or an interrupt is due

	// Work that the engines hand back to the processor.

	Leave   // go on from b; if ImmA is set it is the Key that holds there, and Shift the mode
	Routine // run the Go routine for opcode ImmB; ImmA says where its results go
	Fault   // take the fault at vector ImmB, with parameter a if it has one
	Trap    // take arithmetic trap ImmB
	TrapOnV // take an integer overflow trap if V is set, after any branch that follows
	Enter   // a block that the native engine may compile starts here; ImmB is its number
	Break   // a breakpoint is set on this instruction
	Observe // an instruction starts; if ImmB is set, it is starting again

	// The modelling of time, which takes cycles from the budget as it goes.

	Issue      // an instruction starts, unless the budget has run out
	ObserveRef // ImmA bytes at the address are read, or written if D is set, in Size cycles a longword
	Charge     // a cycles pass; or if a is the constant 0, ImmB timing operations have been left out

	NumCodes
)

// Hard is the result of an attempt that was not made.
const Hard = ^uint32(0)

// Attr is a set of an operation's attributes.
type Attr uint8

// The attributes.
const (
	First   Attr = 1 << iota // it starts an instruction
	Event                    // taking this exit is a point at which events are due
	Alone                    // its block is one instruction, which may touch devices or its own code
	Sure                     // its reference has been checked, and cannot fault
	DeadNZV                  // nothing will see the N, Z and V that it sets
	DeadC                    // nothing will see the C that it sets
)

// Op is a micro-operation.
type Op struct {
	Code Code
	// Form is the portable engine's choice of a way to run this operation,
	// perhaps together with those that follow.
	Form       uint8
	D, A, B, X Reg
	Shift      uint8 // also a floating format, and how many variants deep a guard is
	Size       uint8
	ImmA, ImmB uint32
	Link       *Op    // where a branch or guard leads, or this instruction alone; nil until needed
	PC         uint32 // the instruction's address
	Len        uint8  // and its length
	Cost       uint8  // cycles from the start of the block to the end of the instruction
	Cond       Cond
	Attr       Attr
}

// Next returns the operation after op. A block never ends with one that goes on.
func (op *Op) Next() *Op { return (*Op)(unsafe.Add(unsafe.Pointer(op), unsafe.Sizeof(*op))) }

// Previous returns the operation before op, which must not be the First.
func (op *Op) Previous() *Op { return (*Op)(unsafe.Add(unsafe.Pointer(op), -int(unsafe.Sizeof(*op)))) }

// InstructionCycles is what every instruction costs when time is not modelled:
// a microsecond, which is what kernels' delay loops assume.
const InstructionCycles = 5

// Spent returns the cycles used by the instructions in the block before op's.
func (op *Op) Spent() int32 { return max(int32(op.Cost)-InstructionCycles, 0) }

// Extent returns how many bytes a memory operation refers to, and whether it
// needs to write them.
func (op *Op) Extent() (size uint32, write bool) {
	if op.Code == ProbeRead || op.Code == ProbeWrite {
		return op.ImmA, op.Code == ProbeWrite
	}
	return uint32(op.Size), op.Code == LoadModify || op.Code == Store
}

// IsMemory reports whether the code refers to memory.
func (c Code) IsMemory() bool { return c >= Load && c <= ProbeWrite }

// IsFloat reports whether the code is floating arithmetic, which can fault.
func (c Code) IsFloat() bool { return c >= FloatMove && c <= FloatCompare }

// IsBranch reports whether the code is a conditional branch.
func (c Code) IsBranch() bool { return c >= Branch && c <= BranchBits }

// IsAttempt reports whether the code is one whose result may be Hard.
func (c Code) IsAttempt() bool { return c >= Copy && c <= Reach }
