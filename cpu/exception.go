package cpu

import (
	"fmt"

	"github.com/vax11/vax11/cpu/float"
	"github.com/vax11/vax11/cpu/ipr"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/sbi"
)

// The vectors that no flow uses.
const (
	machineCheckVector sbi.Vector = 0x04
	kernelStackVector  sbi.Vector = 0x08
	violationVector    sbi.Vector = 0x20
	invalidVector      sbi.Vector = 0x24
	traceVector        sbi.Vector = 0x28
	arithmeticVector   sbi.Vector = 0x34
	softwareVector     sbi.Vector = 0x80
)

// The low bits of an entry in the system control block.
const (
	onInterruptStack = 1
	inControlStore   = 2
)

// exception is a fault or a trap, with the parameters that it pushes.
type exception struct {
	vector     sbi.Vector
	count      uint8
	parameters [2]uint32 // from the top of the stack
}

func withParameter(vector sbi.Vector, p uint32) exception { return exception{vector, 1, [2]uint32{p}} }

func memoryException(f mmu.Fault, va uint32) exception {
	e := exception{violationVector, 2, [2]uint32{uint32(f & mmu.Parameter), va}}
	switch {
	case f&mmu.NoMemory != 0:
		return machineCheck(va)
	case f&mmu.Invalid != 0:
		e.vector = invalidVector
	}
	return e
}

func floatException(status float.Status) exception {
	code := micro.FloatingOverflow
	switch status {
	case float.Reserved:
		return exception{vector: micro.ReservedOperand}
	case float.Underflow:
		code = micro.FloatingUnderflow
	case float.DivideByZero:
		code = micro.FloatingDivideByZero
	}
	return withParameter(arithmeticVector, uint32(code))
}

// machineCheck returns the exception for a read that timed out.
func machineCheck(address uint32) exception { return withParameter(machineCheckVector, address) }

// machineCheckFrame returns what the 780 logs on the stack, after a count of bytes.
func (c *CPU) machineCheckFrame(address uint32) []uint32 {
	const readTimeout = 0
	timeout, _ := c.ask(func() (uint32, bool) { return c.PeekIPR(ipr.SBITA) })
	errors, _ := c.ask(func() (uint32, bool) { return c.PeekIPR(ipr.SBIER) })
	status := uint32(micro.Bit(c.regs.PME))<<3 | c.s.R[micro.ASTLVL]
	return []uint32{40, readTimeout, status, 0, address, 0, uint32(micro.Bit(c.mmu.Enabled)), 0, timeout, 0, errors}
}

// HaltCode is the console's code for why the processor halted.
type HaltCode uint8

// The reasons for halting.
const (
	InterruptStackInvalid HaltCode = 4
	DoubleError           HaltCode = 5
	HaltInstruction       HaltCode = 6
	IllegalVector         HaltCode = 7
	NoUserMicrocode       HaltCode = 8
	ChangeModeError       HaltCode = 0xA
)

// HaltCause is why the processor halted, and the vector that it was taking if any.
type HaltCause struct {
	Code   HaltCode
	Vector sbi.Vector
}

func (h HaltCause) String() string {
	switch h.Code {
	case InterruptStackInvalid:
		return fmt.Sprintf("the interrupt stack is not valid, taking vector %X", h.Vector)
	case DoubleError:
		return fmt.Sprintf("a machine check while taking vector %X", h.Vector)
	case IllegalVector:
		return fmt.Sprintf("vector %X asks for a halt", h.Vector)
	case NoUserMicrocode:
		return fmt.Sprintf("vector %X leads to user microcode, and there is none", h.Vector)
	case ChangeModeError:
		return "a change of mode on the interrupt stack"
	}
	return "a HALT instruction"
}

// HaltCause says why Run last returned Halted.
func (c *CPU) HaltCause() HaltCause { return c.haltCause }

func (c *CPU) haltWith(code HaltCode, vector sbi.Vector) {
	c.haltCause = HaltCause{code, vector}
	c.requestLeave()
	c.requestStop(Halted)
}

// fault takes a fault in op's instruction, or if op is nil the one at PC.
func (c *CPU) fault(op *micro.Op, e exception) {
	if c.timed() {
		c.countFault(op)
	}
	if op != nil {
		c.rollBack(op)
	}
	// It takes time, so that a guest that does nothing but fault cannot stop the clock.
	c.s.Budget -= micro.InstructionCycles
	c.s.R[micro.PSL] &^= uint32(isa.PSLTP)
	c.take(e)
}

// take starts an exception's handler.
func (c *CPU) take(e exception) {
	psl := c.s.PSL()
	next := isa.PSL(0).WithModes(isa.Kernel, psl.Current()).WithIPL(psl.IPL())
	parameters := e.parameters[:e.count]
	if e.vector == machineCheckVector {
		parameters = c.machineCheckFrame(e.parameters[0])
	}
	c.service(e.vector, next, false, parameters)
	c.requestEvent(true)
}

// interrupt starts the handler for the request at a level.
func (c *CPU) interrupt(level sbi.IPL) {
	vector, fromDevice := c.ask(func() (uint32, bool) {
		if c.bus.Requests()>>level&1 == 0 {
			return uint32(softwareVector) + 4*uint32(level), false
		}
		return uint32(c.bus.Acknowledge(level)), true
	})
	if !fromDevice {
		c.regs.SISR &^= 1 << level
	}
	c.service(sbi.Vector(vector), isa.PSL(0).WithIPL(uint8(level)), true, nil)
}

func (c *CPU) scbAddress(vector sbi.Vector) sbi.Addr {
	return sbi.Addr(c.s.R[micro.SCBB]+uint32(vector)) & sbi.AddrMask
}

// scbEntry reads the system control block, or halts.
func (c *CPU) scbEntry(vector sbi.Vector) (uint32, bool) {
	pa := c.scbAddress(vector)
	if !c.ram.Holds(pa, 4) {
		c.haltWith(DoubleError, vector)
		return 0, false
	}
	return c.readPhysical(pa, 4), true
}

// service switches stacks, pushes a frame and goes to a vector's handler with
// the PSL next, in kernel mode.
func (c *CPU) service(vector sbi.Vector, next isa.PSL, interrupt bool, parameters []uint32) {
	c.passBreakpoint = false
	entry, ok := c.scbEntry(vector)
	switch {
	case !ok:
		return
	case entry&inControlStore != 0 && entry&onInterruptStack != 0:
		c.haltWith(IllegalVector, vector)
		return
	case entry&inControlStore != 0:
		c.haltWith(NoUserMicrocode, vector)
		return
	}
	if entry&onInterruptStack != 0 || vector <= kernelStackVector {
		next |= isa.PSLIS
		if !interrupt {
			next |= isa.PSLIPL
		}
	}
	next |= c.s.PSL() & isa.PSLIS

	switch fault, _ := c.enterHandler(entry&^3, next, parameters); {
	case fault == 0:
		if c.timed() {
			c.s.SetNow(c.timer.Exception(c.s.Now(), c.scbAddress(vector), interrupt))
		}
	case fault&mmu.NoMemory != 0:
		c.haltWith(DoubleError, vector)
	case next&isa.PSLIS != 0:
		c.haltWith(InterruptStackInvalid, vector)
	default:
		c.take(exception{vector: kernelStackVector})
	}
}

// enterHandler pushes the PSL, PC and parameters on the stack that goes with
// next, and goes to pc. If that stack faults, it changes nothing.
func (c *CPU) enterHandler(pc uint32, next isa.PSL, parameters []uint32) (fault mmu.Fault, at uint32) {
	old, size := c.PSL(), uint32(4*len(parameters)+8)
	c.switchStack(next)
	sp := c.s.R[micro.SP] - size
	if _, ok := c.view().Write.Find(sp, size); !ok {
		// The architecture pushes downward, so the top is what faults first.
		if _, fault, at = c.locate(sp+size-1, 1, true); fault == 0 && mmu.InPage(sp, size) < size {
			_, fault, at = c.locate(sp, size, true)
		}
		if fault != 0 {
			c.switchStack(old)
			return fault, at
		}
	}
	c.write(sp+size-8, 8, uint64(old)<<32|uint64(c.s.R[micro.PC]))
	for i, p := range parameters {
		c.writeLong(sp+uint32(4*i), p)
	}
	c.s.R[micro.SP], c.s.R[micro.PC] = sp, pc
	return 0, 0
}

// switchStack changes the PSL, and SP with it.
func (c *CPU) switchStack(next isa.PSL) {
	if c.timed() {
		c.account() // to the mode that is being left
	}
	c.s.R[micro.StackOf(c.s.PSL())] = c.s.R[micro.SP]
	c.s.R[micro.SP] = c.s.R[micro.StackOf(next)]
	c.SetPSL(next)
}
