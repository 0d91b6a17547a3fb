package micro

import (
	"errors"
	"math/bits"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/timing"
)

// This file adds the operations that tell the timing model what is going on.
//
// An instruction that is rolled back and started again, for a guard or for a
// device, repeats the same ones in the same order. Those that were done the
// first time are left out, so that no cycle depends on what has been decoded.

// IsTiming reports whether the code is one of them.
func (c Code) IsTiming() bool { return c >= Issue && c <= Charge }

// timed adds one of them, unless it has been done.
func (d *Decoder) timed(op Op) {
	if d.done > 0 {
		d.done--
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
	for i := len(ops) - 1; ops[i-1].Code <= Store; i-- {
		op, before := &ops[i], &ops[i-1]
		switch {
		case before.Code == Step && before.D == op.B && before.D != op.X:
			op.ImmB += before.ImmB
		case before.writes(op.B) || before.writes(op.X):
			return
		}
		*op, *before = *before, *op
	}
}

// writes is for operations up to Store.
func (op *Op) writes(r Reg) bool {
	return op.Code != Store && (r == op.D || r == op.D+1 && op.Size == 8)
}

// beginTimed starts an instruction. Its Issue is what checks for events, but it
// must follow whatever can stop the instruction from starting at all.
func (d *Decoder) beginTimed(again, hindered bool) {
	d.done = 0
	switch {
	case again:
		d.done = d.request.Timed
		d.emit(Op{Code: Charge, A: Zero, ImmB: d.done})
	case hindered:
		d.emit(Op{Code: Poll, B: Zero, ImmB: d.pc, Attr: Event})
	}
}

// TimedBefore returns how many timing operations an instruction has done by
// the time that it reaches op.
func TimedBefore(op *Op) (n uint32) {
	for op.Attr&First == 0 {
		switch op = op.Previous(); {
		case op.Code == Charge && op.A == Zero && op.ImmA == 0:
			n += op.ImmB
		case op.Code.IsTiming():
			n++
		}
	}
	return n
}

// issue is given the error, if any, from decoding the instruction.
func (d *Decoder) issue(err error) {
	var issue timing.Issue
	switch model := d.Instruments.Timing; {
	case model == nil:
		return
	case d.request.PSL&isa.PSLCM != 0:
		issue = model.IssueOther(d.pc, d.next-d.pc, timing.Compatibility)
	case errors.Is(err, isa.ErrOpcode):
		issue = model.IssueOther(d.pc, d.next-d.pc, timing.Reserved)
	default:
		issue = model.Issue(d.pc, &d.in)
	}
	d.timed(Op{Code: Issue, ImmA: uint32(issue), ImmB: uint32(issue >> 32)})
}

// Issue returns the operand of the operation of that name.
func (op *Op) Issue() timing.Issue { return timing.Issue(op.ImmA) | timing.Issue(op.ImmB)<<32 }

// observe comes before a reference to an operand.
func (d *Decoder) observe(a address, size uint32, write bool) {
	if d.Instruments.Timing != nil {
		d.timed(a.in(Op{Code: ObserveRef, D: Reg(Bit(write)), ImmA: size, Size: 1}))
	}
}

// observeSpan comes before the saving or restoring of registers.
func (d *Decoder) observeSpan(a address, size uint32, write bool) {
	if d.Instruments.Timing != nil {
		d.timed(a.in(Op{Code: ObserveRef, D: Reg(Bit(write)), ImmA: size, Size: uint8(d.cost().Each)}))
	}
}

func (d *Decoder) cost() *timing.Cost { return d.Instruments.Timing.Costs().Of(d.in.Info.Opcode) }

func (d *Decoder) charge(cycles value) {
	if cycles != constant(0) {
		d.timed(Op{Code: Charge, A: cycles.reg, ImmA: cycles.imm})
	}
}

// chargeMask is the search of an entry mask for the registers to save.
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
