package lower

import (
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/native/backend"
	"github.com/vax11/vax11/cpu/native/ssa"
)

// ExitKind says where the guest has got to at an exit.
type ExitKind uint8

// The kinds of exit.
const (
	// Missing: a jump has found no code. PC holds its target.
	Missing ExitKind = iota
	// Hard: Op is to be done next, and only the portable engine can do it.
	Hard
	// Before: Op is to be done next.
	Before
	// Taken: the branch Op has been found to be taken.
	Taken
	// Failed: Op starts an instruction, one of whose guards fails.
	Failed
	// Unlinked: everything is at home, and Op starts a block that had no code.
	Unlinked
	// Returned: everything is at home, and the call Op has returned to code that was not decoded.
	Returned
	// Routine: the processor is to do Op, which is a routine or may reach a device. Then compiled code may go on.
	Routine
)

// care is the cases that a region must allow for, because an earlier one met them and could not.
type care uint8

const (
	crossing  care = 1 << iota // references that are close together lie in two pages
	unaligned                  // so does one operand of the first instruction
	zeros                      // floating operands may be zero
	long                       // strings are longer than a vector
	unusual                    // a load has not given its usual value
	final                      // no more care would help, so no code is to be compiled from the exit
	unsure                     // the page or the caller that was expected is not the one
)

// pending is an exit whose code has not been written.
type pending struct {
	Exit
	id ssa.ExitID // the function's own, or 0 if everything is at home
}

// The names under which an exit keeps the operands of the condition codes. Cells keep their own.
const (
	nzvOperands ssa.Name = 252
	cOperands   ssa.Name = 254
)

// exit returns a way out of the function being built, from a point in the guest's work.
func (c *Compiler) exit(from *point, e Exit) ssa.ExitID {
	for i, cell := range c.homes {
		c.f.Keep(ssa.Name(cell), c.host.Regs[i], from.homes[i])
	}
	c.keepCodes(nzvOperands, from.nzv)
	c.keepCodes(cOperands, from.c)
	e.held, e.nzv, e.c = c.hold(c.block, c.openCall), from.nzv.formula, from.c.formula
	id := c.f.NewExit()
	c.pending = append(c.pending, pending{e, id})
	return id
}

// keepCodes keeps the operands that there are, and that are not zero.
func (c *Compiler) keepCodes(name ssa.Name, from codes) {
	if from.a > ssa.Zero {
		c.f.Keep(name, backend.NoReg, from.a)
	}
	if from.b > ssa.Zero {
		c.f.Keep(name+1, backend.NoReg, from.b)
	}
}

// exitHere returns an exit after all that has been lowered so far.
func (c *Compiler) exitHere(e Exit) ssa.ExitID {
	c.commit()
	if e.Kind != Taken && e.Op.Attr&micro.First == 0 && e.Op.Code != micro.Jump {
		for _, t := range c.temps {
			c.f.Keep(ssa.Name(t), backend.NoReg, c.cells[t])
		}
	}
	now := c.point()
	return c.exit(&now, e)
}

// exitBefore returns an exit that leaves the operation undone. It starts the whole instruction
// again if it can, since then no temporary has to be kept.
func (c *Compiler) exitBefore(kind ExitKind, more care) ssa.ExitID {
	e := Exit{Kind: kind, Op: c.first, care: c.care&^(unaligned|unsure) | more}
	if c.first == nil {
		if e.Op = c.op; kind == Failed {
			e.Kind = Hard
		}
		return c.exitHere(e)
	}
	for op := c.first; kind == Failed && op != c.op; op = op.Next() {
		e.guard++
	}
	return c.exit(&c.start, e)
}

// giveUp leaves the operation to the portable engine if a test holds.
func (c *Compiler) giveUp(t ssa.Test) {
	if !c.f.RuledOut(t) {
		c.f.Guard(t, c.exitBefore(Hard, 0))
	}
}

// rely is giveUp for a case that a region could deal with, if it took more care.
func (c *Compiler) rely(on ssa.Test, more care) {
	if !c.f.RuledOut(on.Not()) {
		c.f.Guard(on.Not(), c.exitBefore(Before, more))
	}
}

// client is the compiler as the generator and the code's memory see it.
type client Compiler

func (cl *client) Exit(id ssa.ExitID, when backend.Cond) {
	c := (*Compiler)(cl)
	e := &c.pending[id-1]
	e.link = c.hot.Jump(when, c.space.cold.At)
	c.emitExit(e)
}

func (cl *client) Custom(in *ssa.Inst, d backend.Reg, args *[4]backend.Operand) {
	c := (*Compiler)(cl)
	switch custom := c.customs[in.Tag]; {
	case custom.page != nil:
		c.emitPageCheck(in, custom)
	case custom.scan != nil:
		c.emitScan(custom.scan, d, args)
	case custom.stub != 0:
		c.emitCall(custom.stub, d, args)
	default:
		c.emitLookUp(in, &c.windows[custom.window], d, args)
	}
}

// custom describes an instruction that this package writes itself: a check that a page of code is
// mapped, a scan of a string, a call of a stub, or else the finding of a window.
type custom struct {
	page   *micro.Page
	tag    uint32
	scan   *micro.Op
	stub   backend.Offset
	window int
}

func (c *Compiler) custom(what custom, in ssa.Inst) ssa.Value {
	in.Op, in.Tag = ssa.Custom, uint16(len(c.customs))
	c.customs = append(c.customs, what)
	return c.f.Emit(in)
}
