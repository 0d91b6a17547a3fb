package amd64

import (
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/cpu/native/backend"
)

// charge brings what the block has taken from the budget to a number of cycles.
// With check set it leaves the host's flags as comparing the budget with zero would.
func (c *Compiler) charge(cycles uint8, check bool) {
	n := int32(cycles) - int32(c.charged)
	c.charged = cycles
	if check {
		c.alu(sub, 4, r(budget), imm(uint32(n)))
	} else if n != 0 {
		c.lea(4, budget, mem(budget, -n))
	}
}

// needed returns the groups of codes that must be written before going to a block.
func needed(target *micro.Op) micro.Attr {
	if target == nil {
		return micro.AllFlags
	}
	return micro.AllFlags &^ micro.IgnoresFlags(target)
}

// decide sets the host's flags for the branch or guard, and returns the
// condition on which control leaves. It first writes some groups of codes.
func (c *Compiler) decide(groups micro.Attr) condition {
	op := c.op
	x := backend.Comparison{Left: c.a(), Right: cell(op.X), Size: 4}
	if op.Code == micro.Branch {
		if x = c.flags.deciding(op.Cond); x.Size == 0 {
			c.materialize(micro.AllFlags)
			return c.testWritten(op.Cond)
		}
	}
	carry := c.flags.lazy.C
	compared := c.materialize(groups)
	switch {
	case op.Code == micro.BranchBits:
		c.test(4, c.stowed(cell(op.A), rax), imm(op.ImmA))
	case op.Code == micro.Guard:
		c.guard()
		return conditions[op.Cond.Not()]
	case !compared || x != carry:
		c.compare(x)
	}
	return conditions[op.Cond]
}

func (c *Compiler) guard() {
	switch op := c.op; {
	case op.ImmA == ^uint32(0):
		c.compare(backend.Comparison{Left: cell(op.A), Right: constant(op.ImmB), Size: 4})
	case op.ImmB == 0:
		c.test(4, c.stowed(cell(op.A), rax), imm(op.ImmA))
	default:
		c.alu(and, 4, r(c.load(rax, cell(op.A))), imm(op.ImmA))
		c.alu(cmp, 4, r(rax), imm(op.ImmB))
	}
}

func (c *Compiler) cost() uint8 {
	if c.op.Code == micro.Guard {
		return uint8(c.op.Spent())
	}
	return c.op.Cost
}

func (c *Compiler) leavesPage() bool {
	return c.op.Code != micro.Guard && (c.op.ImmB^c.op.PC)&^mmu.OffsetMask != 0
}

// branch compiles a conditional branch, operation i of the block.
func (c *Compiler) branch(i int) {
	if op := c.op; op.ImmB > op.PC || op.Link == nil {
		c.sideExit()
		return
	}
	over := c.jump(c.decide(0)^1, 0)
	before := c.progress
	if c.loops() {
		c.loop(i)
	} else {
		c.leave()
	}
	c.land(over)
	c.progress, c.checked = before, checkedRange{}
}

// loops reports whether the operation is the block's first jump back to its start.
func (c *Compiler) loops() bool {
	return c.op.Link == &c.ops[0] && c.op.Attr&micro.Event != 0 && !c.looped
}

// loop compiles a jump to the start of the block as a second copy of the body,
// which starts out owing the codes that the first ends owing. If it ends the
// same way, the loop never has to write them. Control goes on after the copy
// when it ends.
func (c *Compiler) loop(i int) {
	op, end := c.op, c.progress
	c.looped = true
	c.charge(op.Cost, true)
	c.giveUp(lessOrEqual)
	c.charged, c.checked = 0, checkedRange{}
	top, start := c.at, c.flags
	c.lowerAll(1, i)
	c.op = op
	var done uint32
	if op.Code != micro.Jump {
		done = c.jump(c.decide(0)^1, 0)
	}
	after := c.progress
	if c.flags == start {
		c.charge(op.Cost, true)
		c.jump(greater, top)
		c.site(backend.Interpret, 0)
	} else {
		c.leave()
	}
	if op.Code == micro.Jump {
		return
	}
	// Make the state what the code after the first copy takes it to be.
	c.land(done)
	c.progress = after
	if c.flags != end.flags {
		c.materialize(micro.AllFlags)
	}
	c.charge(end.charged, false)
}

// sideExit compiles a guard, or a branch that goes forward or has never been
// taken. One that has is made cheap to take; one that has not, to pass.
func (c *Compiler) sideExit() {
	if c.op.Link == nil || c.op.Attr&micro.Event != 0 {
		c.jump(c.decide(0), c.cold(c.leave))
		return
	}
	c.charge(c.cost(), false)
	c.link(c.decide(needed(c.op.Link)))
}

// leave compiles the taking of a branch, a jump or a guard.
func (c *Compiler) leave() {
	if c.leavesPage() {
		c.dispatch(constant(c.op.ImmB), c.key, c.mode)
		return
	}
	c.materialize(needed(c.op.Link))
	if c.op.Attr&micro.Event == 0 {
		c.charge(c.cost(), false)
		c.link(always)
		return
	}
	c.charge(c.cost(), true)
	c.link(greater)
	c.site(backend.Interpret, 0)
}

// link jumps to the operation's Link, or to a site until that has been compiled.
func (c *Compiler) link(when condition) {
	code := c.self
	if c.op.Link != &c.ops[0] {
		code = c.linker.Compiled(c.op.Link)
	}
	if jump := c.jump(when, code+origin); code == 0 {
		c.aim(jump, c.cold(func() { c.site(backend.Unlinked, jump) }))
	}
}

// dispatch goes to any address, by way of the TLB and its page's table.
func (c *Compiler) dispatch(to backend.Value, key micro.Key, mode isa.AccessMode) {
	op := c.op
	c.materialize(micro.AllFlags)
	c.load(rcx, to)
	c.charge(op.Cost, op.Attr&micro.Event != 0)
	if op.Attr&micro.Event != 0 {
		c.jump(lessOrEqual, c.stubs.event)
	}
	tags, pages := tagsOf(mode), pagesOf(mode)
	// No temporary outlives a block, so rdx and rsi are free.
	if to.Reg == micro.Zero {
		slot := int32(mmu.FetchSlot(to.Imm))
		c.alu(cmp, 4, r(c.load(rdx, constant(key.Tag(to.Imm)))), tags.plus(4*slot))
		c.jump(notEqual, c.memory.fetch[mode])
		c.mov(8, r(rax), pages.plus(8*slot))
		c.mov(4, r(rax), mem(rax, 4*int32(to.Imm&mmu.OffsetMask)))
	} else {
		c.rorx(4, rax, r(rcx), mmu.PageShift)
		c.slot(rax, rax, mmu.FetchSlots)
		c.slot(rsi, rcx, mmu.PageSize)
		c.lea(4, rdx, mem(rcx, int32(key)))
		c.alu(sub, 4, r(rdx), r(rsi))
		c.alu(cmp, 4, r(rdx), tags.by(rax, 2))
		c.jump(notEqual, c.memory.fetch[mode])
		c.mov(8, r(rax), pages.by(rax, 3))
		c.mov(4, r(rax), indexed(rax, rsi, 2, 0))
	}
	c.transfer()
}

// transfer goes to the code whose offset is in rax. The host predicts a return
// to just after its last call, so a guest's call is made with one and a guest's
// return with a return. Only the prediction depends on their being paired.
func (c *Compiler) transfer() {
	kind := micro.Jumps
	if c.op.Code == micro.Dispatch {
		kind = c.op.Hint()
	}
	c.alu(add, 8, r(rax), mem(rip, int32(c.stubs.entrances[kind])))
	switch next := c.op.PC + uint32(c.op.Len); {
	case kind == micro.Returns:
		c.push(rax)
		c.ret()
	case kind != micro.Calls:
		c.jumpTo(r(rax))
	case c.linker.CallStub(next) != 0:
		c.jump(always, c.linker.CallStub(next))
	default:
		callStub := c.at
		c.callTo(r(rax))
		c.prefix()
		c.linker.SetCallStub(next, callStub, c.at-origin)
	}
}

// Landing follows a call stub with a jump, and returns it for Link to aim. Until
// then it hands pc to the processor.
func (c *Compiler) Landing(pc uint32) backend.Offset {
	return c.jump(always, c.cold(func() {
		c.mov(4, r(rcx), imm(pc))
		c.jump(always, origin)
	}))
}

// control compiles an operation that has the property Control.
func (c *Compiler) control() {
	switch op := c.op; op.Code {
	case micro.Jump:
		if c.loops() {
			c.loop(len(c.ops) - 1)
		} else {
			c.leave()
		}
	case micro.Guard:
		c.sideExit()
	case micro.Dispatch:
		c.dispatch(c.b(), op.Key(), c.mode)
	case micro.Leave:
		if op.Key() == 0 {
			c.site(backend.Interpret, 0)
		} else {
			c.dispatch(c.b(), op.Key(), op.Mode())
		}
	case micro.Poll:
		due := c.cold(func() { c.site(backend.Interpret, 0) })
		c.alu(cmp, 4, r(budget), imm(uint32(op.Cost)-uint32(c.charged)))
		c.jump(lessOrEqual, due)
		c.rorx(4, rax, cells[micro.PSL], 16) // the shift that follows takes only the level's five bits
		c.shiftBy(shr, 4, rax, requestsField, rax)
		c.alu(cmp, 4, r(rax), imm(1))
		c.jump(above, due)
	case micro.TrapOnV:
		c.materialize(micro.AllFlags)
		c.giveUp(c.testWritten(micro.Overflow))
	case micro.Routine:
		c.site(backend.Resume, c.at+siteSize-origin)
		c.flags, c.checked = flags{}, checkedRange{}
	default:
		c.site(backend.Interpret, 0)
	}
}
