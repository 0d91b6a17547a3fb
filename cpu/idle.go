package cpu

import (
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/sbi"
)

// The VAX has no instruction that waits, so an idle guest is recognised by what it
// does. Now and then the registers are sampled. If they have not changed, a probe
// follows the guest through a few event points, with every reference on the slow
// path. The guest is idle if it comes back to the same state having changed nothing.
// The schedule is in cycles, so it is the same on either engine, and when stepping.
const (
	firstSample = 200 * micro.InstructionCycles
	probePoints = 12

	// While time is modelled every instruction ends at an event point. Samples
	// come sooner, as an idle loop counts as work in the statistics until it is found.
	timedFirstSample, timedLastSample = 100, 2000
	timedProbePoints                  = 4 * probePoints
	loopSize                          = 32 // bytes
)

// IdleState is the schedule of the search for an idle loop.
type IdleState struct {
	Next   sbi.Cycle // when the next sample is due
	Busy   sbi.Cycle // when the guest last idled or wrote to a device
	Sample [isa.AP]uint32
	Place  uint32 // the PC at which it last idled
}

// IdleProbe is how far a probe has got.
type IdleProbe struct {
	Points int // event points passed
	Start  [isa.PC + 1]uint32
	PSL    isa.PSL
	// Changed says that the guest has changed memory or a device, and Polled that
	// it has read a device.
	Changed, Polled bool
}

// idleSearch looks for idle loops. The processor calls check at each event point,
// and tells it of every store and device reference on the slow path.
type idleSearch struct {
	IdleState
	probing bool
	probe   IdleProbe
}

// check returns Idle or Finished if it has found a loop, and otherwise running.
// The guest is disturbed if an event has just fired or an interrupt been taken.
func (w *idleSearch) check(now sbi.Cycle, s *micro.State, timed, disturbed bool) Stop {
	if !w.probing && now < w.Next {
		return running
	}
	regs, psl := [isa.PC + 1]uint32(s.R[:]), s.PSL()|s.Flags.Get()
	sample := [isa.AP]uint32(regs[:])
	// Back in the loop where it last idled, one sample is enough.
	familiar := timed && regs[isa.PC]-w.Place+loopSize < 2*loopSize
	switch p := &w.probe; {
	case !w.probing && (sample != w.Sample && !familiar || disturbed):
		w.Sample = sample
		w.postpone(now, timed)
	case !w.probing:
		w.probing, *p = true, IdleProbe{Start: regs, PSL: psl}
	case disturbed || p.Changed || p.Points >= timedProbePoints || p.Points >= probePoints && !timed:
		w.postpone(now, timed)
	case regs != p.Start || psl != p.PSL:
		p.Points++
	default:
		// Look again straight after the wait, since most events give the guest no work.
		w.probing, w.Busy, w.Next, w.Place = false, now, now, regs[isa.PC]
		if psl&isa.PSLIPL == isa.PSLIPL && !p.Polled {
			return Finished
		}
		return Idle
	}
	return running
}

// postpone ends any probe. The longer the guest has been busy, the later the next sample.
func (w *idleSearch) postpone(now sbi.Cycle, timed bool) {
	w.probing, w.Next = false, now+min(firstSample+(now-w.Busy)/8, longestSlice)
	if timed {
		w.Next = now + min(timedFirstSample+(now-w.Busy)/8, timedLastSample)
	}
}

// noteChange is told that memory or a processor register has been written.
func (w *idleSearch) noteChange() { w.probe.Changed = true }

// noteRead is told of a read of a device's register, which is steady if reading it
// has no effect and only an event or input can change it.
func (w *idleSearch) noteRead(steady bool) {
	w.probe.Polled, w.probe.Changed = true, w.probe.Changed || !steady
}

// noteWrite is told of a write to a device. Most waits begin with one, so a sample follows soon.
func (w *idleSearch) noteWrite(now sbi.Cycle) {
	w.probe.Changed, w.Busy, w.Next = true, now, now+firstSample
}
