// Package ssa is the native engine's optimiser and register allocator, which every host shares.
//
// A Func is one path through a guest's code, in static single assignment form: each instruction
// defines at most one value, and never changes it. It has one way in, and its guards are ways out.
// It may end by going back to a loop within itself.
//
// Instructions are optimised as they are added: constants are folded, and an instruction that is
// already there is used again. A Generator then drops those that nothing needs, and gives
// registers to the rest.
package ssa

import "github.com/vax11/vax11/cpu/native/backend"

// Value names an instruction, and its result. A result of size 4 has zeros above it.
type Value uint16

// The values that every function has.
const (
	None Value = iota // no value
	Zero              // the constant
)

// Op says what an instruction does with its arguments A, B, C and D. The first ones are those of
// package backend, which combine A and B.
type Op uint8

// The operations.
const (
	Add           = Op(backend.Add)
	Mul           = Op(backend.Mul)
	And           = Op(backend.And)
	Or            = Op(backend.Or)
	Xor           = Op(backend.Xor)
	MulHigh       = Op(backend.MulHigh)
	Sub           = Op(backend.Sub)
	Div           = Op(backend.Div)
	Shl           = Op(backend.Shl)
	Shr           = Op(backend.Shr)
	Sar           = Op(backend.Sar)
	Rol           = Op(backend.Rol)
	Insert8       = Op(backend.Insert8)
	Insert16      = Op(backend.Insert16)
	LeadingZeros  = Op(backend.LeadingZeros)
	TrailingZeros = Op(backend.TrailingZeros)
)

// The operations that are not arithmetic on A and B alone.
const (
	Const      Op = Op(backend.NumOps) + iota // K
	Param                                     // what is at the Location K on the way in
	Phi                                       // A at first, and then what the loop brings back
	Index                                     // A + B<<Bytes
	Extract                                   // Bytes bits of A, from bit K
	Truncate                                  // the low Bytes bytes of A
	Extend                                    // the same, sign-extended
	Holds                                     // 1 if comparing A with B satisfies Cond, or else 0
	Select                                    // C if it does, or else D; Bytes is the size of those
	Load                                      // Bytes bytes at K from the window A, or from the state
	LoadSigned                                // the same, sign-extended

	// The rest have effects, so they are never dropped or shared.

	Store      // B to where Load would read
	StoreHolds // Holds to the byte at K in the state
	Guard      // take Exit if comparing A with B satisfies Cond
	GuardBits  // take Exit if comparing A&B with zero does
	Custom     // the client's own. If it gives a window, K is the displacement of its first byte
	Loop       // where the function comes back to
)

// Inst is an instruction.
type Inst struct {
	Op    Op
	Size  uint8 // of the arithmetic, or of the comparison
	Bytes uint8
	Cond  backend.Cond
	Args  [4]Value
	Exit  ExitID
	Tag   uint16 // for the client
	K     int64
}

// ExitID numbers a function's exits from 1.
type ExitID uint16

// Name is the client's name for a value that an exit keeps.
type Name uint8

// Binding is a value that must be somewhere to be found when an exit is taken.
type Binding struct {
	Name  Name
	Usual backend.Reg // if it is in this register, the client need not be told
	Value Value
}

// Location is a host register, or from FirstSlot a slot in memory.
type Location uint16

// The locations that are not registers.
const (
	FirstSlot Location = backend.MaxRegs
	Nowhere   Location = 0xFFFF // holds zero
)

// Place says how to find a value: it is what a location holds, plus a constant.
type Place struct {
	Name Name
	At   Location
	Plus uint32
}

// Result is a value that the function leaves in a register, or brings back to a Phi.
type Result struct {
	Value Value
	Reg   backend.Reg
	Phi   Value
}

// Func is a function that is being built.
type Func struct {
	Insts   []Inst
	Results []Result

	exits    []int // where each exit's bindings end
	bindings []Binding
	loop     Value

	// A hash table of the instructions that may be shared.
	buckets [256]Value
	chain   []Value
}

// Reset makes the function empty.
func (f *Func) Reset() {
	f.Insts, f.chain = append(f.Insts[:0], Inst{Op: Loop}, Inst{Op: Const}), append(f.chain[:0], None, None)
	f.Results, f.exits, f.bindings, f.loop = f.Results[:0], append(f.exits[:0], 0), f.bindings[:0], None
	clear(f.buckets[:])
}

// Emit adds an instruction as it is.
func (f *Func) Emit(in Inst) Value {
	f.Insts, f.chain = append(f.Insts, in), append(f.chain, None)
	return Value(len(f.Insts) - 1)
}

// find returns an earlier instruction like this one, or else None and the bucket to put it in.
func (f *Func) find(in *Inst) (Value, *Value) {
	hash := (uint64(in.K) + uint64(in.Args[0])<<20 + uint64(in.Args[1])<<36 + uint64(in.Op)<<52) * 0x9E3779B97F4A7C15
	bucket := &f.buckets[hash>>56]
	for v := *bucket; v != None; v = f.chain[v] {
		if old := &f.Insts[v]; old.K == in.K && old.Args == in.Args && old.Op == in.Op && old.Size == in.Size && old.Bytes == in.Bytes && old.Cond == in.Cond {
			return v, nil
		}
	}
	return None, bucket
}

// share adds an instruction, unless there is one like it already.
func (f *Func) share(in Inst) Value {
	v, bucket := f.find(&in)
	if v == None {
		v = f.Emit(in)
		f.chain[v], *bucket = *bucket, v
	}
	return v
}

// Keep adds a value to those that the next NewExit keeps.
func (f *Func) Keep(name Name, usual backend.Reg, v Value) {
	f.bindings = append(f.bindings, Binding{name, usual, v})
}

// NewExit returns an exit that keeps the values given since the last one.
func (f *Func) NewExit() ExitID {
	f.exits = append(f.exits, len(f.bindings))
	return ExitID(len(f.exits) - 1)
}

// Exits returns how many exits there are.
func (f *Func) Exits() int { return len(f.exits) - 1 }

// Kept returns how many values they keep between them.
func (f *Func) Kept() int { return len(f.bindings) }

func (f *Func) kept(exit ExitID) []Binding { return f.bindings[f.exits[exit-1]:f.exits[exit]] }

// Param returns a value that is at a place on the way in.
func (f *Func) Param(p Place) Value {
	if p.At == Nowhere {
		return f.Long(p.Plus)
	}
	return f.Plus(f.share(Inst{Op: Param, K: int64(p.At)}), p.Plus)
}

// Phi returns a value that the loop changes. It comes before StartLoop.
func (f *Func) Phi(first Value) Value { return f.Emit(Inst{Op: Phi, Args: [4]Value{first}}) }

// StartLoop marks where the function comes back to, if its Results are for Phis.
func (f *Func) StartLoop() { f.loop = f.Emit(Inst{Op: Loop}) }

func (f *Func) loops() bool { return len(f.Results) > 0 && f.Results[0].Phi != None }
