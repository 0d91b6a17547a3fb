package micro

import (
	"errors"
	"math/bits"
	"unsafe"

	"github.com/vax11/vax11/cpu/isa"
)

// This file adds the operations that tell the timing model what is going on.
//
// An instruction that is rolled back and started again, for a guard or for a
// device, repeats the same ones in the same order. Those that were done the
// first time are left out, so that no cycle depends on what has been decoded.

// Timer is what the decoder needs of a timing model.
type Timer interface {
	// Describe fills in the Issue that starts an instruction.
	Describe(issue *Issued, pc uint32, in *isa.Instruction)
	// DescribeOther does the same for a PDP-11 instruction or a reserved opcode.
	DescribeOther(issue *Issued, pc, length uint32, pdp11 bool)
	OperandCosts(isa.Opcode) *OperandCosts
}

// Issued is what a Timer has worked out about an instruction. An Issue has no operands and no Link,
// and holds this in their place. The pairs are for when it is fallen into and when it is jumped to.
type Issued struct {
	_      [unsafe.Offsetof(Op{}.ImmA) - 4]byte
	Cycles [2]uint16  // apart from its references and its misses
	Blocks uint64     // a bit for each cache block of its page that it and its prefetching touch
	Tally  *[2]uint64 // counts the instructions that are like it
}

// The garbage collector must find Tally where it expects a pointer.
var _ [unsafe.Offsetof(Op{}.Link)]byte = [unsafe.Offsetof(Issued{}.Tally)]byte{}

// Issued returns what an Issue holds.
func (op *Op) Issued() *Issued { return (*Issued)(unsafe.Pointer(op)) }

// OperandCosts are the cycles of an instruction that depend on its operands' values.
type OperandCosts struct {
	Factors    uint32 // if neither factor of a product is zero
	Each, Scan uint32 // for each register saved or restored, and each bit of a mask searched
	Term, Pair uint32 // for each term of a polynomial, and each pair of bytes of decimal operands
}

// timed adds a timing operation, unless it was done before a restart.
func (d *Decoder) timed(op Op) {
	if d.skip > 0 {
		d.skip--
		return
	}
	d.emit(op)
	if op.Code == ObserveRef {
		hoist(d.ops[d.start:])
	}
}

// hoist moves the last of an instruction's operations as far up as its address
// is known. An engine can then do the timing all at once, and fuse the rest.
func hoist(ops []Op) {
	for i := len(ops) - 1; !ops[i-1].Code.Is(Probe | Conditional | Control | Timing); i-- {
		op, before := &ops[i], &ops[i-1]
		switch {
		case before.Attr&Checked != 0: // nothing may come between a probe and the moves that it covers
			return
		case before.Code == Step && before.D == op.B && before.D != op.X:
			op.ImmB += before.ImmB
		case before.writes(op.B) || before.writes(op.X):
			return
		}
		*op, *before = *before, *op
	}
}

// writes reports whether op changes a register. It serves only the operations that hoist passes.
func (op *Op) writes(r Reg) bool {
	return op.Code != Store && (r == op.D || r == op.D+1 && op.Size == 8)
}

// beginTimed starts an instruction. Normally its Issue checks for events. If a breakpoint, the
// tracer or a fetch from the next page precedes the Issue, a Poll must check before those.
func (d *Decoder) beginTimed(again, needsPoll bool) {
	d.skip = 0
	switch {
	case again:
		d.skip = d.request.Timed
		d.emit(Op{Code: Charge, A: Zero, ImmB: d.skip})
	case needsPoll:
		d.emit(Op{Code: Poll, B: Zero, ImmB: d.pc, Attr: Event})
	}
}

// timedBefore returns how many timing operations an instruction has done by
// the time that it reaches op.
func timedBefore(op *Op) (n uint32) {
	for op := range op.Earlier() {
		switch {
		case op.Code == Charge && op.A == Zero && op.ImmA == 0:
			n += op.ImmB
		case op.Code.Is(Timing):
			n++
		}
	}
	return n
}

// issue adds the instruction's Issue. err is the error, if any, from decoding it.
func (d *Decoder) issue(err error) {
	model, pdp11 := d.Instruments.Timing, d.request.PSL&isa.PSLCM != 0
	switch {
	case model == nil:
	case d.skip > 0:
		d.skip--
	case pdp11 || errors.Is(err, isa.ErrOpcode):
		model.DescribeOther(d.newIssue(), d.pc, d.next-d.pc, pdp11)
	default:
		model.Describe(d.newIssue(), d.pc, &d.in)
	}
}

func (d *Decoder) newIssue() *Issued {
	d.emit(Op{Code: Issue})
	return d.ops[len(d.ops)-1].Issued()
}

// observe reports a reference that is about to be made, at so many cycles for each longword.
func (d *Decoder) observe(a address, size uint32, write bool, cycles uint32) {
	if d.Instruments.Timing != nil {
		d.timed(a.in(Op{Code: ObserveRef, Attr: writesIf(write), ImmA: size, Size: uint8(cycles)}))
	}
}

func writesIf(write bool) Attr { return Attr(Bit(write)) * Writes }

func (d *Decoder) cost() *OperandCosts { return d.Instruments.Timing.OperandCosts(d.in.Info.Opcode) }

func (d *Decoder) charge(cycles value) {
	if cycles != constant(0) {
		d.timed(Op{Code: Charge, A: cycles.reg, ImmA: cycles.imm})
	}
}

// chargeMask adds the time that the microcode takes to search an entry mask.
func (d *Decoder) chargeMask(registers uint32) {
	if d.Instruments.Timing != nil && registers != 0 {
		d.charge(constant(d.cost().Scan * uint32(int(AP)-bits.TrailingZeros32(registers))))
	}
}

// chargeOperands adds the costs that depend on the values of operands.
func (d *Decoder) chargeOperands() {
	if d.Instruments.Timing == nil {
		return
	}
	const longest = 31 // of a decimal string or a polynomial; more is a fault
	times := func(a, b value) value { return d.calc(Times, a, b) }
	nonzero := func(i int) value { return d.calc(Below, constant(0), d.unsigned(&d.operands[i])) }
	bytes := func(i int) value { return d.calc(Right, d.bits(d.operands[i].value, longest), constant(1)).plus(1) }
	switch cost := d.cost(); {
	case cost.Factors != 0:
		d.charge(times(times(nonzero(0), nonzero(1)), constant(cost.Factors)))
	case cost.Term != 0:
		d.charge(times(d.bits(d.operands[1].value, longest), constant(cost.Term)))
	case cost.Pair != 0:
		d.charge(times(times(bytes(0), bytes(2)), constant(cost.Pair)))
	}
}
