package micro

import (
	"iter"
	"unsafe"

	"github.com/vax11/vax11/cpu/float"
	"github.com/vax11/vax11/cpu/isa"
)

// Reg numbers a longword of the register file, which we call a cell. The first sixteen cells are
// the VAX's registers; the rest are processor registers, temporaries and arguments.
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

	// Stacks holds the stack pointers of the four modes and of the interrupt stack. The cell of the
	// stack in use is stale, since SP has its value.
	Stacks Reg = 20
	SCBB   Reg = 25
	ASTLVL Reg = 26

	// T0 is the first temporary. None outlives its instruction.
	T0 Reg = 28

	// Args holds a routine's operands, ArgCells for each: up to four longwords
	// of value, then the address of an operand that is to be written.
	Args Reg = 192
)

// The layout of each operand in Args.
const (
	ArgCells   = 6
	ArgAddress = 4
)

// Code says what an operation does. Below, a is R[A]+ImmA, b is R[B]+ImmB,
// and the address is b + R[X]<<Scale. An operation with a Size under 4 changes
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

	// Fast paths for strings and system calls. The strings are R[X] bytes long, and must lie in one
	// page that the TLB holds. Otherwise nothing is done, and D = Declined.

	Copy         // copy from a to b
	Fill         // fill b with the byte a
	Find         // D = the offset of the first byte at b that equals a, or differs if Cond is Neq
	Differ       // D = the offset at which a and b first differ; D+1 = those two bytes, or 0
	LoadPhysical // D = the longword at the physical address b, which needs no TLB
	StoreAs      // store the cells numbered from a at b, with the access rights of Mode
	CheckAccess  // D = 0 if Mode may read both a and b, or write them if Writes is set
	FlushPage    // flush a's page from the TLB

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

	// Floating arithmetic in a Format. Operands are cells, or pairs.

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
	ProbeRead  // checks ImmA bytes at the address, which the next Moves operations load
	ProbeWrite // the same for stores

	// Control. A branch's target is ImmB.

	Branch        // if the condition codes satisfy Cond
	BranchCompare // if comparing a with R[X] would satisfy Cond
	BranchBits    // if comparing R[A]&ImmA with zero would satisfy Cond
	Jump          // branch always
	Guard         // to a variant, unless comparing R[A]&ImmA with ImmB would satisfy Cond
	Dispatch      // to b, in any page; Key says how the code there was decoded
	Poll          // leave for b if an event or an interrupt is due

	// Work that the engines hand back to the processor.

	Leave   // go on from b; a Key that is not zero, and Mode, describe the code there
	Routine // run the Go routine for opcode ImmB; ImmA says where its results go
	Return  // REI is about to change the PSL: account for the time so far, and request an AST if ImmB is set
	Fault   // take the fault at vector ImmB, with parameter a if it has one
	Trap    // take arithmetic trap ImmB
	TrapOnV // take an integer overflow trap if V is set, after any branch that follows
	Enter   // a block starts here, which goes to the native engine once ImmA has counted down its runs
	Break   // a breakpoint is set on this instruction
	Observe // tell the tracer that an instruction starts, unless ImmB says that it restarts

	// The modelling of time, which takes cycles from the budget as it goes.

	Issue      // an instruction starts, unless the budget has run out
	ObserveRef // ImmA bytes at the address are read, or written if Writes is set, in Cycles for each longword
	Charge     // a cycles pass; if a is the constant 0, ImmB counts the operations that a restart skipped

	NumCodes
)

// Declined is the result of an Attempt that has left the work to a routine.
const Declined = ^uint32(0)

// Attr is a set of an operation's attributes.
type Attr uint8

// The attributes.
const (
	First   Attr = 1 << iota // it starts an instruction
	Event                    // taking this exit is an event point
	Alone                    // its instruction may touch devices or its own code, and is the only one in its block
	Checked                  // its reference has been checked, and cannot fault
	DeadNZV                  // nothing will see the N, Z and V that it sets
	DeadC                    // nothing will see the C that it sets
	Writes                   // the reference that it checks or times is a write
	InCode                   // it loads bytes that lie among instructions, and seldom change
)

// Op is a micro-operation.
type Op struct {
	Code Code
	// Form is the portable engine's choice of a way to run this operation,
	// perhaps together with those that follow.
	Form       uint8
	D, A, B, X Reg
	aux        uint8 // read through Scale, Format, Mode, Depth or Hint, according to Code
	Size       uint8
	ImmA, ImmB uint32
	Link       *Op    // a branch's target, a guard's variant, or a reference's instruction decoded alone
	PC         uint32 // the instruction's address
	Len        uint8  // and its length
	Cost       uint8  // cycles from the start of the block to the end of the instruction
	Cond       Cond
	Attr       Attr
}

// Next returns the operation after op. A block ends with an exit, so this never runs off the end.
func (op *Op) Next() *Op { return (*Op)(unsafe.Add(unsafe.Pointer(op), unsafe.Sizeof(*op))) }

// End returns the address after op's instruction.
func (op *Op) End() uint32 { return op.PC + uint32(op.Len) }

// Earlier yields the operations of op's instruction that precede it, last first.
func (op *Op) Earlier() iter.Seq[*Op] {
	return func(yield func(*Op) bool) {
		for op := op; op.Attr&First == 0; {
			if op = (*Op)(unsafe.Add(unsafe.Pointer(op), -int(unsafe.Sizeof(*op)))); !yield(op) {
				return
			}
		}
	}
}

// Scale returns how far to the left an address shifts its index register.
func (op *Op) Scale() uint8 { return op.aux }

// Format returns the format that a Float operation works in.
func (op *Op) Format() float.Format { return float.Format(op.aux) }

// Mode returns the access mode of a StoreAs, a CheckAccess or a Leave.
func (op *Op) Mode() isa.AccessMode { return isa.AccessMode(op.aux & 3) }

// Depth returns how many variants of a Guard's instruction came before this one.
func (op *Op) Depth() uint8 { return op.aux }

// Hint returns what kind of jump a Dispatch is.
func (op *Op) Hint() Hint { return Hint(op.aux) }

// Key returns the key of the code that a Dispatch or a Leave goes to.
func (op *Op) Key() Key { return Key(op.ImmA) }

// Taken returns how often the portable engine has taken a branch or failed a Guard, modulo 256.
func (op *Op) Taken() uint8 { return op.Size }

// Take counts that it has done so once more.
func (op *Op) Take() { op.Size++ }

// ClearTaken starts that count again.
func (op *Op) ClearTaken() { op.Size = 0 }

// Moves returns how many of the operations after a Probe move its longwords, in order.
func (op *Op) Moves() int { return int(op.D) }

// A Note is something more that is known of a Load or a LoadSigned.
type Note = Cond

// The notes.
const (
	// InLongword: it is of a byte, but a device or a fault sees the whole longword that holds that.
	InLongword Note = 1 + iota
	// InTable: it stays within ImmA bytes from ImmB.
	InTable
	// Usually: its value is likely to be ImmA.
	Usually
)

// Noted reports whether a memory operation has a note.
func (op *Op) Noted(note Note) bool { return op.Cond == note }

// Cycles returns the time that an ObserveRef takes for each longword.
func (op *Op) Cycles() uint32 { return uint32(op.Size) }

// Opcode returns the instruction that a Routine does.
func (op *Op) Opcode() isa.Opcode { return isa.Opcode(op.ImmB) }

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
