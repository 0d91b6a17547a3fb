package cpu

import (
	"errors"
	"slices"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/mmu"
)

// Watch is a range of virtual addresses whose use stops the processor.
type Watch struct {
	Address, Size uint32
	Read, Write   bool
}

// WatchHit is a reference to what a watchpoint covers.
type WatchHit struct {
	Watch   Watch
	Address uint32 // the first of the watched bytes that it uses
	PC      uint32 // of the instruction that makes it
	Write   bool
}

// debugHooks cost nothing while empty. Tracing is an operation decoded into the
// code, and watched bytes are left out of the TLB so that their use is noticed.
type debugHooks struct {
	watchpoints []Watch
	tracer      func(pc uint32)
	onWatch     func(WatchHit)
	onMapping   func()
}

// SetBreakpoints makes Run stop before the instructions at these virtual addresses.
func (c *CPU) SetBreakpoints(addresses []uint32) { c.code.SetBreakpoints(addresses) }

// SetWatchpoints makes Run stop after an instruction that uses these addresses.
func (c *CPU) SetWatchpoints(watches []Watch) {
	c.debug.watchpoints = slices.Clone(watches)
	clear(c.s.TLB.Watched[:])
	for _, w := range watches {
		for i := range min(w.Size>>mmu.PageShift+2, mmu.FetchSlots) {
			c.s.TLB.Watched[mmu.FetchSlot(w.Address+i<<mmu.PageShift)] = true
		}
	}
	c.s.TLB.FlushAll()
	c.code.Forget() // generated code may have taken watched bytes for constants
}

// SetTracer has f, unless it is nil, called before each instruction. It may
// look at the registers and memory.
func (c *CPU) SetTracer(f func(pc uint32)) {
	c.debug.tracer = f
	c.instrument()
}

// OnMapping has f called whenever mapping is turned on.
func (c *CPU) OnMapping(f func()) { c.debug.onMapping = f }

// OnWatch has f called before each reference that sets off a watchpoint, once
// for every watchpoint that it sets off. It may look at memory.
func (c *CPU) OnWatch(f func(WatchHit)) { c.debug.onWatch = f }

// Rearm makes the next Run stop at a breakpoint at PC. Normally it passes the one it stopped at.
func (c *CPU) Rearm() { c.passBreakpoint = false }

// breaksBeforeTraced stops for a breakpoint at PC while PSL<T> is set. Such an instruction is
// decoded alone, and so has no Break. A pending trace trap comes first, and an instruction that is
// part done has already passed its breakpoint.
func (c *CPU) breaksBeforeTraced() bool {
	if c.passBreakpoint || c.s.PSL()&(isa.PSLTP|isa.PSLFPD) != 0 || !c.code.HasBreakpoint(c.s.R[micro.PC]) {
		return false
	}
	c.stopAtBreakpoint()
	return true
}

// covers reports whether a reference to n bytes sets w off.
func (w Watch) covers(va, n uint32, write bool) bool {
	return (write && w.Write || !write && w.Read) && (va-w.Address < w.Size || w.Address-va < n)
}

// hit reports whether a reference sets off any watchpoint.
func (d *debugHooks) hit(va, n uint32, write bool) bool {
	return slices.ContainsFunc(d.watchpoints, func(w Watch) bool { return w.covers(va, n, write) })
}

// watched returns the bytes of va's page that the TLB must leave out. Its table for
// writes also serves the read of a modify, so that leaves out watches of either kind.
func (d *debugHooks) watched(va uint32, write bool) (h mmu.ByteSet) {
	page := int64(va &^ mmu.OffsetMask)
	for _, w := range d.watchpoints {
		start, end := max(int64(w.Address)-page, 0), min(int64(w.Address)+int64(w.Size)-page, mmu.PageSize)
		if start < end && (write || w.Read) {
			h.Add(uint32(start), uint32(end-start))
		}
	}
	return h
}

func (c *CPU) checkWatch(va, n uint32, write bool) {
	for _, w := range c.debug.watchpoints {
		if !w.covers(va, n, write) {
			continue
		}
		hit := WatchHit{w, max(va, w.Address), c.s.R[micro.PC], write}
		if c.op != nil {
			hit.PC = c.op.PC
		}
		if c.debug.onWatch != nil {
			c.debug.onWatch(hit)
		}
		c.requestLeave()
		c.requestStop(Watchpoint)
	}
}

// Microcode returns the micro-operations of the instruction at va.
func (c *CPU) Microcode(va uint32) ([]string, error) {
	d := micro.Decoder{Source: c.code}
	ops, _ := d.Decode(micro.Request{PC: va, PSL: c.s.PSL(), Alone: true})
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
