package cpu

import (
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/sbi"
)

// instrument tells the decoder what to add to the code, and forgets what was
// decoded without it.
func (c *CPU) instrument() {
	observe := c.debug.tracer != nil
	c.decoder.Instruments = micro.Instruments{Observe: observe, Native: c.native != nil && !observe}
	c.forgetCode()
}

// observe does an Observe or an ObserveRef.
func (c *CPU) observe(op *micro.Op) *micro.Op {
	if op.Code == micro.Observe && op.ImmB == 0 && c.debug.tracer != nil {
		c.s.R[micro.PC] = op.PC
		c.debug.tracer(op.PC)
	}
	return op.Next()
}

// observeReference is told of each reference that a routine makes.
func (c *CPU) observeReference(va, n uint32, write bool) {}

// observeException is told of each exception and interrupt.
func (c *CPU) observeException(sbi.Vector) {}

// flushAll, flushProcess and flushPage are the flushes that a program asks for.
// The page that is running may be among those flushed, so the block ends.
func (c *CPU) flushAll() { c.s.TLB.FlushAll() }

func (c *CPU) flushProcess() {
	c.s.TLB.FlushProcess()
	c.leave = true
}

func (c *CPU) flushPage(va uint32) { c.s.TLB.Flush(va) }
