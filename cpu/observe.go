package cpu

import (
	"github.com/vax11/vax11/cpu/micro"
)

// Flows report to the timing model through operations of their own. Routines use these functions.

// instrument tells the decoder what to add to the code, and forgets what was
// decoded without it.
func (c *CPU) instrument() {
	instruments := micro.Instruments{Observe: c.debug.tracer != nil, Native: c.Engine() == Native}
	if c.timed() {
		instruments.Timing = c.timer
	}
	c.code.Instrument(instruments, c.native)
}

// observeReference is told of each reference that a routine makes to an operand.
func (c *CPU) observeReference(va, n uint32, write bool) {
	if c.timed() {
		c.s.SetNow(c.timer.Reference(c.now(), va, n, write, 1))
	}
}

// observeRun is told of each reference that a routine makes to a string.
func (c *CPU) observeRun(va, n uint32, write bool) {
	if c.timed() {
		c.s.SetNow(c.timer.Run(c.now(), c.opcode(), va, n, write))
	}
}

// observeContext is told that so many longwords of the process control block are moved.
func (c *CPU) observeContext(longwords int, write bool) {
	if c.timed() {
		c.s.SetNow(c.timer.Physical(c.now(), c.pcbAddress(0), longwords, write))
	}
}

// flushAll empties both the soft TLB and the modelled translation buffer.
func (c *CPU) flushAll() {
	c.s.TLB.FlushAll()
	if c.timed() {
		c.timer.FlushAll()
	}
}
