package micro

import "github.com/vax11/vax11/cpu/isa"

// Flags are the condition codes, in the form that is cheapest to write: N and
// Z are not worked out, but follow from comparing two values.
type Flags struct {
	Left, Right int32 // N if Left < Right, and Z if they are equal
	V           uint8 // bit 0; and AlsoN, since a program may set both N and Z
	C           uint8
}

// AlsoN, in Flags.V, sets N whatever Left and Right are.
const AlsoN = 8

// Bit converts a truth value to 1 or 0.
func Bit(b bool) uint8 {
	if b {
		return 1
	}
	return 0
}

// Get returns the codes as they lie in the PSL.
func (f *Flags) Get() isa.PSL {
	return isa.PSL(Bit(f.Left < f.Right)<<3 | f.V&AlsoN | Bit(f.Left == f.Right)<<2 | f.V&1<<1 | f.C)
}

// Set takes the codes from the low bits of a PSL.
func (f *Flags) Set(p isa.PSL) {
	*f = Flags{V: uint8(p >> 1 & 1), C: uint8(p & 1)}
	switch p & (isa.PSLN | isa.PSLZ) {
	case 0:
		f.Left = 1
	case isa.PSLN:
		f.Left = -1
	case isa.PSLN | isa.PSLZ:
		f.V |= AlsoN
	}
}

// Comparison returns the codes that comparing a with b sets.
func Comparison(a, b uint32) isa.PSL {
	return isa.PSL(Bit(int32(a) < int32(b))<<3 | Bit(a == b)<<2 | Bit(a < b))
}

// Cond is a condition on the codes. Flipping its low bit negates it.
type Cond uint8

// The conditions.
const (
	Eql Cond = iota
	Neq
	Lss
	Geq
	Leq
	Gtr
	Lssu
	Gequ
	Lequ
	Gtru
	Overflow
	NoOverflow
)

// For each condition, a bit for each value of NZVC that satisfies it.
var truth = [16]uint16{
	Eql: 0xF0F0, Neq: 0x0F0F, Lss: 0xFF00, Geq: 0x00FF, Leq: 0xFFF0, Gtr: 0x000F,
	Lssu: 0xAAAA, Gequ: 0x5555, Lequ: 0xFAFA, Gtru: 0x0505, Overflow: 0xCCCC, NoOverflow: 0x3333,
}

// Holds reports whether the codes satisfy c.
func (c Cond) Holds(codes isa.PSL) bool { return truth[c&15]&(1<<(codes&15)) != 0 }

// Not returns the opposite condition.
func (c Cond) Not() Cond { return c ^ 1 }

// AllFlags is both groups of condition codes.
const AllFlags = DeadNZV | DeadC

// needsFlags reports whether the condition codes must be right before op: it reads them, or may
// leave the block, if only by a fault.
func (op *Op) needsFlags() bool { return op.Code.Is(readsFlags|MayExit) && op.Attr&Checked == 0 }

// pruneFlags marks the condition codes that nothing will see, and drops the
// operations that would do no more than set them.
func pruneFlags(ops []Op) []Op {
	var dead Attr
	kept := len(ops) // ops[kept:] is the result so far
	for i := len(ops) - 1; i >= 0; i-- {
		op := &ops[i]
		sets, needed := op.Code.Sets(), op.needsFlags()
		if sets != 0 && sets&^dead == 0 && op.D == Sink && !needed {
			ops[kept].Attr |= op.Attr & First // a block ends with an exit, so there is one
			continue
		}
		kept--
		ops[kept] = *op
		ops[kept].Attr |= sets & dead
		if dead |= sets; needed {
			dead = 0
		}
	}
	return ops[kept:]
}

// IgnoresFlags returns the groups of condition codes that the operations from
// op on will set before anything can see them.
func IgnoresFlags(op *Op) (dead Attr) {
	for ; !op.needsFlags(); op = op.Next() {
		dead |= op.Code.Sets()
	}
	return dead
}
