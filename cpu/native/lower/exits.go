package lower

import (
	"unsafe"

	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/native/backend"
	"github.com/vax11/vax11/cpu/native/region"
	"github.com/vax11/vax11/cpu/native/ssa"
	"github.com/vax11/vax11/cpu/portable"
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
	unsure                     // the page or the caller that was expected is not the one
)

// Exit is a place where generated code returns to Go, until it is joined to more code.
//
// It lies in the code, straight after the jump that leaves, where the host has just fetched it. The
// places of the guest's values follow it. So it lasts only as long as that code does.
type Exit struct {
	Op *micro.Op
	// Resume is the code that goes on after a Routine, or zero.
	Resume backend.Offset
	Kind   ExitKind
	// Final says that no code is to be compiled from it.
	Final bool

	care   care
	guard  uint8 // how many operations after Op the one that fails is
	nzv, c formula
	kept   uint32 // how many places there are

	jump backend.Offset // that takes the exit
	stub backend.Offset // where that goes

	Block *region.Block
	Open  *region.Call
}

const (
	exitSize  = int(unsafe.Sizeof(Exit{}))
	placeSize = int(unsafe.Sizeof(ssa.Place{}))
)

func (e *Exit) places() []ssa.Place {
	return unsafe.Slice((*ssa.Place)(unsafe.Add(unsafe.Pointer(e), exitSize)), e.kept)
}

func (c *Compiler) exitAt(at backend.Offset) *Exit {
	return (*Exit)(unsafe.Pointer(&c.space.memory.Code[at]))
}

// held is what exits refer to. The garbage collector does not look in the code.
type held struct {
	block *region.Block
	open  *region.Call
}

// pending is an exit whose code has not been written.
type pending struct {
	Exit
	id ssa.ExitID // the function's own, or 0 if everything is at home
}

// Start returns where a path from the exit would start.
func (e *Exit) Start() region.Start {
	s := region.Start{Block: e.Block, Op: e.Op, Open: e.Open, Taken: e.Kind == Taken, Unsure: e.care&unsure != 0}
	if e.Kind == Failed {
		s.Failed = e.Op
		for range e.guard {
			s.Failed = s.Failed.Next()
		}
	}
	return s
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
	e.Block, e.Open, e.nzv, e.c = c.block, c.openCall, from.nzv.formula, from.c.formula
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

// exitCode is the most room that any host needs to name an exit and jump.
const exitCode = 12

// emitExit writes the code that returns to Go. It records where things are, unless they are at home.
func (c *Compiler) emitExit(e *pending) {
	at := (c.space.cold.At + exitCode + 7) &^ 7
	leave := c.stubs.leaveHome
	if c.places = c.places[:0]; e.id != 0 {
		leave, c.places = c.stubs.leave, c.generator.Places(c.places, e.id)
	}
	c.cold.Move(4, c.host.Temp, backend.Imm(int64(at)))
	c.cold.Jump(backend.Always, leave)
	e.kept = uint32(len(c.places))
	// A region that has taken all the care it could, and fails where it starts, would only be made again.
	e.Final = e.Final || e.Kind == Before && e.Op == c.origin.Op && e.care&^c.origin.care == 0
	// This copies bytes, since storing a pointer would have the collector follow what was there before.
	*(*[exitSize]byte)(c.space.memory.Code[at:]) = *(*[exitSize]byte)(unsafe.Pointer(&e.Exit))
	c.space.cold.At = at + backend.Offset(exitSize+copy(c.exitAt(at).places(), c.places)*placeSize)
	if h := (held{e.Block, e.Open}); h != c.held[len(c.held)-1] {
		c.held = append(c.held, h)
	}
}

// restore finishes the state after an exit. The stub has stored the homes as if all was at home.
func (c *Compiler) restore(e *Exit) {
	s := c.s
	var operands [4]uint32
	for _, p := range e.places() {
		v := p.Plus
		if p.At != ssa.Nowhere {
			v += uint32(s.Scratch[saved+p.At])
		}
		switch {
		case p.Name >= nzvOperands:
			operands[p.Name-nzvOperands] = v
		case p.Name == ssa.Name(budget):
			s.Budget = int32(v)
		default:
			s.R[p.Name] = v
		}
	}
	if e.nzv.code == written && e.c.code == written {
		return
	}
	carry := s.Flags.C
	if e.c.code != written {
		carry = e.c.carry(operands[2], operands[3])
	}
	if e.nzv.code != written {
		portable.SetCodes(s, e.nzv.code, e.nzv.size, e.nzv.firstOperand(operands[0], operands[1]), operands[1])
	}
	s.Flags.C = carry
}

// inherit starts a function with things where an exit leaves them.
func (c *Compiler) inherit(e *Exit) {
	operands := [4]ssa.Value{ssa.Zero, ssa.Zero, ssa.Zero, ssa.Zero}
	for _, p := range e.places() {
		if v := c.f.Param(p); p.Name >= nzvOperands {
			operands[p.Name-nzvOperands] = v
		} else {
			c.set(micro.Reg(p.Name), v)
		}
	}
	c.nzv, c.c = codes{e.nzv, operands[0], operands[1]}, codes{e.c, operands[2], operands[3]}
}

// client is the compiler as the generator and the code's memory see it.
type client Compiler

func (cl *client) Exit(id ssa.ExitID, when backend.Cond) {
	c := (*Compiler)(cl)
	e := &c.pending[id-1]
	e.stub = c.space.cold.At
	e.jump = c.hot.Jump(when, e.stub)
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
