package cpu

import (
	"encoding/binary"

	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/sbi"
)

// This file is how the processor reaches physical memory and devices, and hears of what else writes memory.

// origin is that of the running program's references.
func (c *CPU) origin() sbi.Origin { return sbi.Virtual(uint8(c.s.PSL().Current())) }

func (c *CPU) readPhysical(pa sbi.Addr, n uint32) uint32 { return c.readFor(sbi.Physical, pa, n) }
func (c *CPU) writePhysical(pa sbi.Addr, n, v uint32)    { c.writeFor(sbi.Physical, pa, n, v) }

// readFor reads an aligned byte, word or longword.
func (c *CPU) readFor(origin sbi.Origin, pa sbi.Addr, n uint32) uint32 {
	if c.ram.Holds(pa, int(n)) {
		return binary.LittleEndian.Uint32(c.ram.Bytes()[pa:][:4]) & micro.Mask(uint8(n))
	}
	c.syncClock()
	if c.idle.probing {
		c.idle.noteRead(c.bus.Steady(pa))
	}
	v, ok := c.ask(func() (uint32, bool) { return c.bus.ReadFor(origin, pa, sbi.Size(n)) })
	if !ok {
		panic(machineCheck(uint32(pa)))
	}
	return v & micro.Mask(uint8(n))
}

// writeFor writes an aligned byte, word or longword.
func (c *CPU) writeFor(origin sbi.Origin, pa sbi.Addr, n, v uint32) {
	if !c.ram.Holds(pa, int(n)) {
		c.syncClock()
		c.idle.noteWrite(c.bus.Clock.Now())
		c.ask(func() (uint32, bool) {
			c.bus.WriteFor(origin, pa, sbi.Size(n), v&micro.Mask(uint8(n)))
			return 0, true
		})
		return
	}
	var long [4]byte
	binary.LittleEndian.PutUint32(long[:], v)
	if bytes := c.ram.Bytes()[pa:][:n]; string(bytes) != string(long[:n]) {
		c.overwrite(pa, int(n))
		copy(bytes, long[:])
	}
}

// overwrite is told before each of the processor's stores that does not go through the TLB.
func (c *CPU) overwrite(pa sbi.Addr, n int) {
	c.idle.noteStore(c.ram, pa, n)
	c.recordStore(pa, n)
	c.invalidate(pa, n)
}

// overwritten is told after anything else has written memory.
func (c *CPU) overwritten(pa sbi.Addr, n int) {
	c.idle.noteChange()
	c.recordWrite(pa, n)
	c.invalidate(pa, n)
}

func (c *CPU) invalidate(pa sbi.Addr, n int) {
	c.unguardBytes(pa, n)
	if c.code.Invalidate(pa, n) {
		c.requestLeave()
	}
}

// readLongs is readPhysical for a run of longwords.
func (c *CPU) readLongs(pa sbi.Addr, longs []uint32) {
	if !c.ram.Holds(pa, 4*len(longs)) {
		for i := range longs {
			longs[i] = c.readPhysical((pa+sbi.Addr(4*i))&sbi.AddrMask, 4)
		}
		return
	}
	bytes := c.ram.Bytes()[pa:]
	for i := range longs {
		longs[i] = binary.LittleEndian.Uint32(bytes[4*i:])
	}
}

// writeLongs is writePhysical for a run of longwords.
func (c *CPU) writeLongs(pa sbi.Addr, longs []uint32) {
	if !c.ram.Holds(pa, 4*len(longs)) {
		for i, v := range longs {
			c.writePhysical((pa+sbi.Addr(4*i))&sbi.AddrMask, 4, v)
		}
		return
	}
	c.overwrite(pa, 4*len(longs))
	bytes := c.ram.Bytes()[pa:]
	for i, v := range longs {
		binary.LittleEndian.PutUint32(bytes[4*i:], v)
	}
}
