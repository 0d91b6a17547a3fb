package cpu

import (
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/sbi"
)

// A routine does an instruction that is too long or too rare to be a flow. Its
// specifiers have been evaluated, and PC is the address of the next instruction.
//
// It reaches memory with read, write, probe and span. Those and fail abandon
// the instruction by a panic, after which autoincrements are undone; so a
// routine changes nothing until it can no longer fault. A long one instead
// keeps its progress in registers, says so with setFirstPartDone, and is called
// again with no operands to go on.
type routine func(c *CPU)

// routines holds each opcode's routine. Those that use PSL<FPD> are resumable.
var routines [isa.NumOpcodes]struct {
	run       routine
	resumable bool
}

// define gives opcodes their routine.
func define(r routine, opcodes ...isa.Opcode) {
	for _, opcode := range opcodes {
		routines[opcode.Index()].run = r
	}
}

// defineLong is define for instructions that use PSL<FPD>.
func defineLong(r routine, opcodes ...isa.Opcode) {
	for _, opcode := range opcodes {
		routines[opcode.Index()].run, routines[opcode.Index()].resumable = r, true
	}
}

func (c *CPU) callRoutine(op *micro.Op) *micro.Op {
	c.s.R[micro.PC] = op.End()
	c.routines++
	r := &routines[op.Opcode().Index()]
	if r.run == nil || !r.resumable && c.firstPartDone() {
		c.fail(micro.ReservedInstruction)
	}
	switch r.run(c); {
	case c.op == nil: // it has taken a fault
		return nil
	case c.goesOn(op):
		return op.Next()
	}
	if next := c.s.R[micro.PC]; !mmu.SamePage(next, op.PC) {
		c.branch(next) // leaving a page is an event point
	}
	return c.exit(op, c.s.R[micro.PC])
}

// opcode returns the instruction that a routine is doing.
func (c *CPU) opcode() isa.Opcode { return c.op.Opcode() }

func argCell(i int) micro.Reg { return micro.Args + micro.Reg(i*micro.ArgCells) }

// arg returns operand i: a value of up to four bytes zero-extended, an address,
// or the target of a branch.
func (c *CPU) arg(i int) uint32 { return c.s.R[argCell(i)] }

// argQuad returns an operand of eight bytes.
func (c *CPU) argQuad(i int) uint64 { return c.s.Pair(argCell(i)) }

// destination is an operand that is to be written.
type destination struct {
	reg micro.Reg // or micro.InMemory
	va  uint32
}

// destination returns where operand i, which is written or modified, lies.
func (c *CPU) destination(i int) destination {
	return destination{micro.Reg(c.op.ImmA >> (4 * i) & 15), c.s.R[argCell(i)+micro.ArgAddress]}
}

// check makes sure that writing n bytes to a destination will not fault.
func (c *CPU) check(d destination, n uint32) {
	if d.reg == micro.InMemory {
		c.probe(d.va, n, true)
	}
}

// put writes 1, 2, 4 or 8 bytes to a destination.
func (c *CPU) put(d destination, n uint32, v uint64) {
	switch {
	case d.reg == micro.InMemory:
		c.write(d.va, n, v)
	case n == 8:
		c.s.SetPair(d.reg, v)
	default:
		mask := micro.Mask(uint8(n))
		c.s.R[d.reg] = c.s.R[d.reg]&^mask | uint32(v)&mask
	}
}

// codes returns the condition codes.
func (c *CPU) codes() isa.PSL { return c.s.Flags.Get() }

// setCodes sets the condition codes from the low bits of a PSL.
func (c *CPU) setCodes(codes isa.PSL) { c.s.Flags.Set(codes) }

// fail abandons the instruction with a fault that has no parameter.
func (c *CPU) fail(vector sbi.Vector) { panic(exception{vector: vector}) }

// overflow sets V, and traps if PSL<IV> is set.
func (c *CPU) overflow() {
	c.s.Flags.V |= 1
	if c.s.PSL()&isa.PSLIV != 0 {
		c.requestTrap(micro.IntegerOverflow)
	}
}

// branch goes on from target. Like any jump, it is an event point.
func (c *CPU) branch(target uint32) {
	c.s.R[micro.PC] = target
	c.requestLeave()
	c.requestEvent(c.s.Budget <= int32(c.op.Cost))
}

// firstPartDone reports whether a long instruction is being resumed.
func (c *CPU) firstPartDone() bool { return c.s.PSL()&isa.PSLFPD != 0 }

// setFirstPartDone says whether the registers hold a long instruction's progress.
func (c *CPU) setFirstPartDone(done bool) {
	c.s.R[micro.PSL] &^= uint32(isa.PSLFPD)
	if done {
		c.s.R[micro.PSL] |= uint32(isa.PSLFPD)
	}
}

// stepCycles is the cost, when time is not modelled, of each page of a long instruction after its
// first.
const stepCycles = 10 * micro.InstructionCycles

// pause is called between the steps of a long instruction, each of up to a
// page, with the first part done. If it returns true an event is due: the
// routine returns at once, and is resumed later.
func (c *CPU) pause() bool {
	if !c.timed() {
		c.s.Budget -= stepCycles
		c.counted += stepCycles
	}
	// Pause only for a real event. A budget that ends at Run's limit must not change the run.
	if c.s.Budget > int32(c.op.Cost) || !c.eventDue(c.s.Now()+sbi.Cycle(c.op.Cost)) {
		return false
	}
	c.s.R[micro.PSL] &^= uint32(isa.PSLTP)
	c.branch(c.op.PC)
	return true
}
