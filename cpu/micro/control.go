package micro

import (
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/mmu"
)

// The flows of the branch, loop and subroutine instructions.
func init() {
	for opcode, cond := range map[isa.Opcode]Cond{
		isa.BEQL: Eql, isa.BNEQ: Neq, isa.BLSS: Lss, isa.BGEQ: Geq, isa.BLEQ: Leq, isa.BGTR: Gtr,
		isa.BCS: Lssu, isa.BCC: Gequ, isa.BLEQU: Lequ, isa.BGTRU: Gtru, isa.BVS: Overflow, isa.BVC: NoOverflow,
	} {
		define(func(d *Decoder) { d.branch(Op{Code: Branch, Cond: cond}, d.result().target) }, opcode)
	}
	define(func(d *Decoder) { d.goTo(d.result().target) }, isa.BRB, isa.BRW)
	define(func(d *Decoder) { d.branchOnBits(d.operands[0].value, 1, Neq) }, isa.BLBS)
	define(func(d *Decoder) { d.branchOnBits(d.operands[0].value, 1, Eql) }, isa.BLBC)
	define(sob(Geq), isa.SOBGEQ)
	define(sob(Gtr), isa.SOBGTR)
	define(aob(Leq), isa.AOBLEQ)
	define(aob(Lss), isa.AOBLSS)
	define(acb, isa.ACBB, isa.ACBW, isa.ACBL)
	define(caseOn, isa.CASEB, isa.CASEW, isa.CASEL)
	define(jmp, isa.JMP)
	define(jsb, isa.JSB)
	define(bsb, isa.BSBB, isa.BSBW)
	define(rsb, isa.RSB)
}

// A Hint says whether a Dispatch is a call or a return, so that the host can
// predict where returns go. It affects only speed.
type Hint uint8

// The hints.
const (
	Jumps Hint = iota
	Calls      // a return to the next instruction is likely to follow
	Returns
)

// dispatchAs makes the jump that was just added look up its target in the TLB.
func (d *Decoder) dispatchAs(hint Hint) {
	if op := &d.ops[len(d.ops)-1]; op.Code == Jump || op.Code == Dispatch {
		op.Code, op.aux = Dispatch, uint8(hint)
	}
}

func (d *Decoder) branchOnBits(v value, mask uint32, cond Cond) {
	d.branch(Op{Code: BranchBits, A: d.inCell(v), ImmA: mask, Cond: cond}, d.result().target)
}

func sob(cond Cond) flow {
	return func(d *Decoder) {
		index := &d.operands[0]
		d.compute(Count, index, index.value, constant(^uint32(0)))
		d.checkOverflow()
		d.branch(Op{Code: Branch, Cond: cond}, d.result().target)
	}
}

func aob(cond Cond) flow {
	return func(d *Decoder) { d.loop(&d.operands[1], constant(1), cond) }
}

func acb(d *Decoder) {
	addend, cond := &d.operands[1], Leq
	if d.guardTest(addend.value, 1<<(8*addend.size-1), Neq, 0) {
		cond = Geq
	}
	d.loop(&d.operands[2], addend.value, cond)
}

// loop adds to an index, and branches on comparing it with the first operand.
func (d *Decoder) loop(index *operand, addend value, cond Cond) {
	limit := d.signed(&d.operands[0])
	if !limit.isConstant() && (limit.imm != 0 || index.inReg && limit.reg == index.reg) {
		limit = d.copied(limit)
	}
	v := d.extend(d.compute(Count, index, index.value, addend), index.size)
	d.checkOverflow()
	// The limit goes on the left, where an operand may be a constant.
	mirrored := [...]Cond{Lss: Gtr, Leq: Geq, Geq: Leq}[cond]
	d.branch(Op{Code: BranchCompare, A: limit.reg, ImmA: limit.imm, X: v.reg, Cond: mirrored}, d.result().target)
}

func caseOn(d *Decoder) {
	size := d.operands[0].size
	selector := d.bits(d.calc(Minus, d.operands[0].value, d.operands[1].value), Mask(size))
	limit := d.unsigned(&d.operands[2])
	index := d.inCell(selector)
	d.operate(Compare, size, Sink, cell(index), limit)
	if limit.isConstant() {
		d.branch(Op{Code: Branch, Cond: Gtru}, d.next+2*limit.imm+2)
	} else if d.guardTest(d.calc(Below, limit, cell(index)), 1, Neq, 0) {
		d.jump(d.effective(address{constant(d.next + 2), d.inCell(limit), 1}), Event)
		return
	}
	displacement := d.load(LoadSigned, address{constant(d.next), index, 1}, 2)
	if limit.isConstant() && limit.imm < mmu.PageSize {
		load := d.last(displacement)
		load.Cond, load.ImmA = InTable, 2*limit.imm+2
	}
	d.jump(displacement.plus(d.next), Event)
}

func jmp(d *Decoder) { d.jump(d.effective(d.operands[0].addr), Event) }

func bsb(d *Decoder) {
	d.operands[0].addr = absolute(d.operands[0].target)
	jsb(d)
}

func jsb(d *Decoder) {
	d.put(d.stack(), constant(d.next))
	jmp(d)
	d.dispatchAs(Calls)
}

func rsb(d *Decoder) {
	target := d.load(Load, at(cell(SP)), 4)
	d.set(SP, value{SP, 4})
	d.jump(target, Event)
	d.dispatchAs(Returns)
}
