package cpu

import (
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/sbi"
)

// The VAX has no instruction that waits, so idling is recognised by behaviour.
// Now and then the registers are sampled. If they have not changed, a probe
// follows the guest through a few event points with every reference on the slow
// path. It is idle if it comes back to the same state having changed nothing.
// All of this is timed in cycles, so that it is the same on either engine.
const (
	firstSample  = 200 * micro.InstructionCycles
	longestSlice = 40_000 * micro.InstructionCycles
	probePoints  = 12

	// While time is modelled every instruction ends at an event point, and a
	// loop that has not been noticed would count as work in the statistics.
	timedFirstSample, timedLastSample = 100, 2000
	timedProbePoints                  = 4 * probePoints
	loopSize                          = 32 // bytes
)

// IdleState is the schedule of the search for an idle loop.
type IdleState struct {
	Next   sbi.Cycle // of the next sample
	Busy   sbi.Cycle // since when the guest has not been seen to idle
	Sample [isa.AP]uint32
	Place  uint32 // where it last idled
}

type idleWatch struct {
	IdleState
	probing bool
	points  int
	start   [isa.PC + 1]uint32
	psl     isa.PSL
	changed bool // the guest has changed memory or touched a device
	polled  bool // it has read a status that only an event or input changes
}

// putOffProbe ends a probe, and puts off the next.
func (c *CPU) putOffProbe(now sbi.Cycle) {
	w := &c.idle
	w.probing = false
	w.Next = now + min(firstSample+(now-w.Busy)/8, longestSlice)
	if c.timed() {
		w.Next = now + min(timedFirstSample+(now-w.Busy)/8, timedLastSample)
	}
}

// watchForIdle is called at an event point.
func (c *CPU) watchForIdle(now sbi.Cycle, disturbed bool) {
	w, regs := &c.idle, [isa.PC + 1]uint32(c.s.R[:])
	switch {
	case !w.probing && now < w.Next:
	case !w.probing:
		sample := [isa.AP]uint32(regs[:])
		// Back in the loop where it last idled, one sample is enough.
		familiar := c.timed() && regs[isa.PC]-w.Place+loopSize < 2*loopSize
		if sample != w.Sample && !familiar || disturbed {
			w.Sample = sample
			c.putOffProbe(now)
			return
		}
		w.probing, w.points, w.changed, w.polled = true, 0, false, false
		w.start, w.psl = regs, c.PSL()
	case disturbed || w.changed || w.points >= timedProbePoints || w.points == probePoints && !c.timed():
		c.putOffProbe(now)
	case regs != w.start || c.PSL() != w.psl:
		w.points++
	default:
		// Look again soon after the wait, since most events end none.
		w.probing, w.Busy, w.Next, c.event = false, now, now, true
		w.Place = regs[isa.PC]
		if c.psl()&isa.PSLIPL == isa.PSLIPL && !w.polled {
			c.halt(Finished)
		} else {
			c.halt(Idle)
		}
	}
}

// read notes a read of a device's register, which is steady if reading it has
// no effect and only an event or input can change it.
func (w *idleWatch) read(steady bool) {
	w.polled = true
	w.changed = w.changed || !steady
}

// expectIdle notes a write to a device, which is how most waits begin.
func (c *CPU) expectIdle() {
	w, now := &c.idle, c.bus.Clock.Now()
	w.changed, w.Busy, w.Next = true, now, now+firstSample
}
