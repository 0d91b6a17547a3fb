package cpu

import (
	"errors"
	"slices"

	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/mmu"
)

// Watch is a range of virtual addresses whose use stops the processor.
type Watch struct {
	Address, Size uint32
	Read, Write   bool
}

// WatchHit is the reference that stopped the processor.
type WatchHit struct {
	Watch Watch
	PC    uint32 // of the instruction that made it
	Write bool
}

// debugHooks cost nothing while empty. A breakpoint is an operation decoded
// into the code, and a watched page is one that the TLB never holds.
type debugHooks struct {
	breakpoints []uint32
	watchpoints []Watch
	tracer      func(pc uint32)
	resuming    bool // the instruction at PC is to run in spite of a breakpoint
	lastHit     WatchHit
}

// SetBreakpoints makes Run stop before the instructions at these virtual addresses.
func (c *CPU) SetBreakpoints(addresses []uint32) {
	c.debug.breakpoints = slices.Clone(addresses)
	c.forgetCode()
}

// SetWatchpoints makes Run stop after an instruction that uses these addresses.
func (c *CPU) SetWatchpoints(watches []Watch) {
	c.debug.watchpoints = slices.Clone(watches)
	c.s.TLB.FlushAll()
}

// SetTracer has f, unless it is nil, called before each instruction. It may
// look at the registers and memory.
func (c *CPU) SetTracer(f func(pc uint32)) {
	c.debug.tracer = f
	c.instrument()
}

// WatchHit says why Run last returned Watchpoint.
func (c *CPU) WatchHit() WatchHit { return c.debug.lastHit }

// hit returns the watchpoint that a reference sets off, or nil.
func (d *debugHooks) hit(va, n uint32, write bool) *Watch {
	for i, w := range d.watchpoints {
		if (write && w.Write || !write && w.Read) && (va-w.Address < w.Size || w.Address-va < n) {
			return &d.watchpoints[i]
		}
	}
	return nil
}

// watches reports whether any of the page that holds va is watched. A modify
// reads by way of the table for writes, so that is withheld for either kind.
func (d *debugHooks) watches(va uint32, write bool) bool {
	va &^= mmu.OffsetMask
	return len(d.watchpoints) > 0 && (d.hit(va, mmu.PageSize, false) != nil || write && d.hit(va, mmu.PageSize, true) != nil)
}

func (c *CPU) checkWatch(va, n uint32, write bool) {
	if w := c.debug.hit(va, n, write); w != nil {
		c.debug.lastHit = WatchHit{*w, c.s.R[micro.PC], write}
		if c.op != nil {
			c.debug.lastHit.PC, c.leave = c.op.PC, true
		}
		c.halt(Watchpoint)
	}
}

// Microcode returns the micro-operations of the instruction at va.
func (c *CPU) Microcode(va uint32) ([]string, error) {
	d := micro.Decoder{Source: c.decoder.Source}
	ops, _ := d.Decode(micro.Request{PC: va, PSL: c.psl(), Alone: true})
	if ops == nil {
		return nil, errors.New("the instruction is not in memory that the current mode can read")
	}
	var lines []string
	for _, op := range ops {
		if op.Code != micro.Leave || op.B != micro.Zero || op.ImmB != va+uint32(op.Len) {
			lines = append(lines, op.String())
		}
	}
	return lines, nil
}
