package lower

import (
	"cmp"
	"slices"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/cpu/native/backend"
	"github.com/vax11/vax11/cpu/native/region"
	"github.com/vax11/vax11/cpu/native/ssa"
)

// follow lowers a path, and writes its code. Taken says that it starts with a branch that is taken.
func (c *Compiler) follow(path []region.Leg, open *region.Call, taken bool) {
	c.openCall, c.pages = open, append(c.pages, path[0].Block.Page)
	for i := range path {
		leg, last := &path[i], i == len(path)-1
		target := c.leg(leg, taken && i == 0)
		switch {
		case leg.Turn == region.Interpret:
		case leg.Turn == region.CallAway:
			c.transfer(leg, target)
			if c.land(leg.Call, !last) {
				c.begin(Exit{})
				c.pages = append(c.pages, leg.Block.Page)
			}
		case leg.Turn == region.Loop && len(c.f.Insts) < maxLoop && c.loop(path):
		case last:
			c.transfer(leg, target)
		}
	}
}

// leg lowers a leg. If it goes somewhere that is found at run time, it returns the address.
func (c *Compiler) leg(leg *region.Leg, taken bool) (target ssa.Value) {
	c.block, leg.Block.Page.Compiled = leg.Block, true
	if leg.Next != nil {
		leg.Next.Page.Compiled = true
	}
	for c.op = leg.From; ; c.op = c.op.Next() {
		if c.op.Attr&micro.First != 0 {
			if c.endInstruction(); c.op != leg.From {
				c.care &^= unaligned
			}
			c.first, c.start = c.op, c.point()
		}
		if c.op == leg.To {
			break
		}
		c.operation()
	}
	switch leg.Turn {
	case region.Interpret:
		c.handOver()
	case region.Vary:
		c.charge(c.op.Spent())
	default:
		target = c.turn(leg, taken)
	}
	c.care &^= unsure
	return target
}

// handOver ends the function at an operation that is for the processor.
func (c *Compiler) handOver() {
	switch op := c.op; {
	case op.Code == micro.Routine:
		c.endInstruction()
		c.putHome(micro.AllFlags)
		c.linkOr(0, false, Exit{Kind: Routine, Op: op, held: c.hold(c.block, c.openCall)})
	case op.Code.Is(micro.Memory):
		c.maybeDevice()
		c.leave(Exit{Kind: Before, Op: op.Next()})
	default:
		c.leave(Exit{Kind: Hard, Op: op})
	}
}

// leave ends the function with an exit.
func (c *Compiler) leave(e Exit) {
	c.f.Guard(ssa.Longs(micro.Eql, ssa.Zero, ssa.Zero), c.exitHere(e))
	c.flush()
}

// turn lowers the taking of a leg's branch or jump.
func (c *Compiler) turn(leg *region.Leg, taken bool) (target ssa.Value) {
	op := c.op
	again := Exit{Kind: Taken, Op: op}
	if target = c.f.Long(op.ImmB); op.Code == micro.Dispatch || op.Code == micro.Leave {
		target, again.Kind = c.b(), Before
	} else if op.Code != micro.Jump && !taken {
		c.exitIf(c.branchTest().Not(), Exit{Kind: Before, Op: op.Next()})
	}
	if op.Attr&(micro.Event|micro.Alone) != 0 {
		due := again
		due.care = final
		c.exitIf(c.spent(), due)
	}
	again.care = unsure
	if leg.Turn == region.Return {
		c.exitIf(ssa.Longs(micro.Neq, target, c.f.Long(leg.Call.ReturnPC())), again)
	}
	if next := leg.Next; next != nil && !slices.Contains(c.pages, next.Page) {
		c.checkPage(next.Page, next.Key.Tag(next.Ops[0].PC), c.exitHere(again))
	}
	switch {
	case leg.Turn == region.Follow:
		c.openCall = leg.Call
	case leg.Turn == region.Return:
		c.openCall = leg.Call.Outer
	case leg.Next == nil && again.Kind == Taken && c.block.Holds(op.ImmB):
		return ssa.None // nothing has been decoded there yet
	}
	c.endInstruction()
	c.charge(int32(op.Cost))
	return target
}

func (c *Compiler) exitIf(t ssa.Test, e Exit) {
	if !c.f.RuledOut(t) {
		c.f.Guard(t, c.exitHere(e))
	}
}

// transfer ends the function by going where a leg leads.
func (c *Compiler) transfer(leg *region.Leg, target ssa.Value) {
	op, calls := leg.To, leg.Turn == region.CallAway
	switch {
	case leg.Next != nil:
		c.goHome(micro.AllFlags &^ micro.IgnoresFlags(&leg.Next.Ops[0]))
		c.link(leg.Next, calls)
		return
	case target == ssa.None:
		c.leave(Exit{Kind: Taken, Op: op})
		return
	}
	mode, key := c.block.Mode, c.block.Key
	switch op.Code {
	case micro.Leave:
		mode, key = op.Mode(), op.Key()
	case micro.Dispatch:
		key = op.Key()
	}
	c.f.Results = append(c.f.Results, ssa.Result{Value: target, Reg: c.pc})
	c.goHome(micro.AllFlags)
	if op.Code == micro.Dispatch && op.Hint() == micro.Returns {
		c.hot.Move(4, c.name, backend.Imm(int64(micro.Name(uint32(key), mode))))
		c.hot.Return()
	} else {
		c.emitDispatch(mode, backend.Imm(int64(key)), calls)
	}
}

// goHome is putHome, after which the calls that the function has followed become the host's own.
func (c *Compiler) goHome(groups micro.Attr) {
	c.putHome(groups)
	c.makeCalls(c.openCall)
}

// putHome writes the function, which ends by putting everything at home, with some groups of the condition codes.
func (c *Compiler) putHome(groups micro.Attr) {
	c.writeCodes(groups)
	for _, cell := range c.homes {
		c.f.Results = append(c.f.Results, ssa.Result{Value: c.cells[cell], Reg: c.homeOf[cell]})
	}
	c.flush()
}

func (c *Compiler) makeCalls(call *region.Call) {
	if call != nil {
		c.makeCalls(call.Outer)
		over := c.hot.Call(c.space.hot.At)
		c.land(call, false)
		c.hot.Aim(over, c.space.hot.At)
	}
}

// link jumps to a block, or calls it.
func (c *Compiler) link(to *region.Block, calls bool) {
	e := Exit{Kind: Unlinked, Op: &to.Ops[0]}
	if to.Code() == 0 {
		e.held = c.hold(to, nil)
	}
	c.linkOr(to.Code(), calls, e)
}

// linkOr goes to code or, if there is none, to an exit.
func (c *Compiler) linkOr(code backend.Offset, calls bool, e Exit) {
	if to := cmp.Or(code, c.space.cold.At); calls {
		e.link = c.hot.Call(to)
	} else {
		e.link = c.hot.Jump(backend.Always, to)
	}
	if code == 0 {
		c.emitExit(&pending{Exit: e})
	}
}

// land follows a call. Any return may come here, since nothing makes a guest pair them, so it checks
// that this is the one. It reports whether the caller is to write the code that goes on, if it offers to.
func (c *Compiler) land(call *region.Call, offered bool) bool {
	b, pc, asm := call.Block, call.ReturnPC(), c.hot
	if !b.Holds(pc) {
		asm.Jump(backend.Always, c.stubs.dispatch)
		return false
	}
	asm.Compare(4, backend.R(c.pc), backend.Imm(int64(pc)))
	asm.Jump(micro.Neq, c.space.cold.At)
	asm.Compare(4, backend.R(c.name), backend.Imm(int64(micro.Name(uint32(b.Key), b.Mode))))
	asm.Jump(micro.Neq, c.space.cold.At)
	asm.Compare(4, c.serialOf(b.Mode, pc), backend.Imm(int64(b.Page.Serial)))
	asm.Jump(micro.Neq, c.space.cold.At)
	c.cold.Jump(backend.Always, c.stubs.unmatched)
	if next := call.ReturnsTo(); next == nil {
		c.linkOr(0, false, Exit{Kind: Returned, Op: call.Op, held: c.hold(b, nil)})
	} else if !offered {
		c.link(next, false)
	}
	return offered
}

func (c *Compiler) serialOf(mode isa.AccessMode, pc uint32) backend.Operand {
	return c.at(offset(&viewOf(mode).Serial[mmu.FetchSlot(pc)]))
}

// checkPage takes an exit unless a page of code is mapped.
func (c *Compiler) checkPage(page *micro.Page, tag uint32, exit ssa.ExitID) {
	c.pages = append(c.pages, page)
	c.custom(custom{page: page, tag: tag}, ssa.Inst{Exit: exit})
}

func (c *Compiler) emitPageCheck(in *ssa.Inst, check custom) {
	e := &c.pending[in.Exit-1]
	mode := c.Block(&e.Exit).Mode
	field, serial := c.serialOf(mode, check.tag), backend.Imm(int64(check.page.Serial))
	c.hot.Compare(4, field, serial)
	c.hot.Jump(micro.Neq, c.space.cold.At)
	c.cold.Store(4, c.scratch(arguments), backend.Imm(int64(check.tag)))
	c.cold.Call(c.stubs.fetch[mode])
	c.cold.Compare(4, field, serial)
	c.cold.Jump(micro.Eql, c.space.hot.At)
	c.emitColdExit(e)
}

// emitColdExit writes an exit that cold code runs into.
func (c *Compiler) emitColdExit(e *pending) {
	e.link = c.cold.Jump(backend.Always, c.space.cold.At)
	c.cold.Aim(e.link, c.space.cold.At)
	c.emitExit(e)
}

// emitDispatch goes to the address in c.pc, by way of the TLB and its page's table.
func (c *Compiler) emitDispatch(mode isa.AccessMode, key backend.Operand, calls bool) {
	asm, pc, tag, t := c.hot, backend.R(c.pc), c.name, c.host.Regs[c.host.Homes+2]
	retry := c.space.hot.At
	asm.Extract(4, t, c.pc, mmu.PageShift, fetchBits)
	asm.Do(backend.And, 4, tag, pc, backend.Imm(pageMask))
	asm.Do(backend.Add, 4, tag, backend.R(tag), key)
	asm.Compare(4, backend.R(tag), c.at(offset(&viewOf(mode).Fetch)).By(t, 2))
	asm.Jump(micro.Neq, c.space.cold.At)
	asm.Move(8, t, c.at(offset(&layout.Pages[mode])).By(t, 3))
	asm.Do(backend.And, 4, tag, pc, backend.Imm(mmu.OffsetMask))
	asm.Move(4, t, backend.At(t, pageNative).By(tag, 2))
	if asm.Do(backend.Add, 8, t, backend.R(t), c.scratch(codeBase)); calls {
		asm.CallTo(t)
	} else {
		asm.JumpTo(t)
	}
	c.cold.Store(4, c.scratch(arguments), backend.R(tag))
	c.cold.Call(c.stubs.fetch[mode])
	c.cold.Compare(4, backend.R(c.host.Temp), backend.Imm(0))
	c.cold.Jump(micro.Neq, retry)
	c.cold.Jump(backend.Always, missing)
}
