package cpu

import (
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/sbi"
)

// This file is where the processor tells the tracer and the timing model of
// whatever its micro-operations do not.

// instrument tells the decoder what to add to the code, and forgets what was
// decoded without it.
func (c *CPU) instrument() {
	observe := c.debug.tracer != nil
	c.decoder.Instruments = micro.Instruments{
		Observe: observe, Timing: c.s.Timing, Native: c.native != nil && !observe && !c.timed(),
	}
	c.forgetCode()
}

// observe does an Observe, or an Issue that has found an event due.
func (c *CPU) observe(op *micro.Op) *micro.Op {
	if op.Code == micro.Issue {
		return c.exit(op, op.PC)
	}
	if op.ImmB == 0 && c.debug.tracer != nil {
		c.s.R[micro.PC] = op.PC
		c.debug.tracer(op.PC)
	}
	return op.Next()
}

// observeReference is told of each reference that a routine makes to an operand.
func (c *CPU) observeReference(va, n uint32, write bool) {
	if c.s.Timing != nil {
		c.timeReference(va, n, write)
	}
}

func (c *CPU) timeReference(va, n uint32, write bool) {
	c.s.SetNow(c.s.Timing.Reference(c.now(), va, n, write, 1))
}

// observeRun is told of each reference that a routine makes to a string.
func (c *CPU) observeRun(va, n uint32, write bool) {
	if c.s.Timing != nil {
		c.timeRun(va, n, write)
	}
}

func (c *CPU) timeRun(va, n uint32, write bool) {
	c.s.SetNow(c.s.Timing.Run(c.now(), c.opcode(), va, n, write))
}

// observeContext is told that so many longwords of the process control block are moved.
func (c *CPU) observeContext(longwords int, write bool) {
	if c.timed() {
		c.s.SetNow(c.s.Timing.Physical(c.now(), c.pcbAddress(0), longwords, write))
	}
}

// observeException is told of each exception and interrupt, once its handler has been entered.
func (c *CPU) observeException(vector sbi.Vector, interrupt bool) {
	if c.timed() {
		c.s.SetNow(c.s.Timing.Exception(c.now(), sbi.Addr(c.s.R[micro.SCBB]+uint32(vector))&sbi.AddrMask, interrupt))
	}
}

// observeSwitch is told that the access mode or the stack is about to change.
func (c *CPU) observeSwitch() {
	if c.s.Timing != nil {
		c.account()
	}
}

// flushAll, flushProcess and flushPage are the flushes that a program asks for.
// The page that is running may be among those flushed, so the block ends.
func (c *CPU) flushAll() {
	c.s.TLB.FlushAll()
	if c.timed() {
		c.s.Timing.FlushAll()
	}
}

func (c *CPU) flushProcess() {
	c.s.TLB.FlushProcess()
	c.leave = true
	if c.timed() {
		c.s.Timing.FlushProcess()
	}
}

func (c *CPU) flushPage(va uint32) {
	c.s.TLB.Flush(va)
	if c.timed() {
		c.s.Timing.FlushPage(va)
	}
}
