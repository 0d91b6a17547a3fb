package cpu

import (
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
)

// The interlocked queue instructions. Each checks every longword that it will write before it writes any. There
// is one processor, so they respect a header's lock but have no need to take it.
func init() {
	define((*CPU).insertInterlocked, isa.INSQHI, isa.INSQTI)
	define((*CPU).removeInterlocked, isa.REMQHI, isa.REMQTI)
}

// The offsets of an entry's links.
const (
	forward  = 0
	backward = 4
)

// requireAligned checks the address of an entry in a self-relative queue.
func (c *CPU) requireAligned(entry uint32) uint32 {
	if entry&7 != 0 {
		c.fail(micro.ReservedOperand)
	}
	return entry
}

// locked checks a self-relative queue's header, and reports whether its secondary interlock is set.
func (c *CPU) locked(header uint32) bool {
	c.probe(c.requireAligned(header), 8, true)
	link := c.readLong(header + forward)
	c.requireAligned(link &^ 1)
	return link&1 != 0
}

// neighbour follows a self-relative link. The header's forward link alone says that a queue is empty.
func (c *CPU) neighbour(header, entry, direction uint32) uint32 {
	if entry == header && c.readLong(header+forward) == 0 {
		return header
	}
	return c.requireAligned(entry + c.readLong(entry+direction))
}

// join makes one entry the neighbour of another in a direction, and the reverse.
func (c *CPU) join(from, to, direction uint32) {
	c.writeLong(to+backward-direction, from-to)
	c.writeLong(from+direction, to-from)
}

// queueEnd returns the direction from the header of the end that an interlocked instruction works at.
func (c *CPU) queueEnd() uint32 {
	if c.opcode() == isa.INSQHI || c.opcode() == isa.REMQHI {
		return forward
	}
	return backward
}

func (c *CPU) insertInterlocked() {
	entry, header, direction := c.requireAligned(c.arg(0)), c.requireAligned(c.arg(1)), c.queueEnd()
	if entry == header {
		c.fail(micro.ReservedOperand)
	}
	c.probe(entry, 8, true)
	if c.locked(header) {
		c.setCodes(isa.PSLC)
		return
	}
	next := c.neighbour(header, header, direction)
	c.join(entry, next, direction) // whose first write is the only one that can fault
	c.join(header, entry, direction)
	c.setZero(uint32(micro.Bit(next != header)))
}

func (c *CPU) removeInterlocked() {
	header, result, direction := c.requireAligned(c.arg(0)), c.destination(1), c.queueEnd()
	if result == (destination{micro.InMemory, header}) {
		c.fail(micro.ReservedOperand)
	}
	c.check(result, 4)
	if c.locked(header) {
		c.setCodes(isa.PSLV | isa.PSLC)
		return
	}
	entry, codes := c.neighbour(header, header, direction), isa.PSLZ|isa.PSLV
	if entry != header {
		next := c.neighbour(header, entry, direction)
		c.join(header, next, direction)
		codes = micro.Comparison(next, header) & isa.PSLZ
	}
	c.put(result, 4, uint64(entry))
	c.setCodes(codes)
}
