package clock

import (
	"time"

	"github.com/vax11/vax11/sbi"
)

const (
	// While the guest's clock is ahead of the host's, it runs slow by one part in slewRatio.
	slewRatio = 100

	// maxBacklog is the most time that is made up after a pause.
	maxBacklog = 15 * 60 * sbi.Second
	// catchUp is how many times faster than the host's the clock runs while it has a backlog.
	catchUp = 20
	// burst is the backlog that is delivered with no such limit, to cover the host's ordinary delays.
	burst = 500 * sbi.Millisecond
)

// hostClock is a time base that follows the host.
type hostClock struct {
	elapsed   func() time.Duration
	lead      sbi.Cycle // how far ahead of the host it was at the host time leadSince
	leadSince sbi.Cycle
	dropped   sbi.Cycle // backlog given up since TODR was set
	notBefore sbi.Cycle // the host time at which catching up allows another tick
}

func (f *hostClock) hostNow() sbi.Cycle { return sbi.Cycles(f.elapsed()) }

func (f *hostClock) leadAt(t sbi.Cycle) sbi.Cycle { return max(0, f.lead-(t-f.leadSince)/slewRatio) }

func (f *hostClock) now() sbi.Cycle {
	t := f.hostNow()
	return t + f.leadAt(t)
}

func (f *hostClock) delivered(interval sbi.Cycle) {
	f.notBefore = max(f.notBefore, f.hostNow()-burst/catchUp) + interval/catchUp
}

func (c *Clocks) lead() sbi.Cycle {
	if c.host == nil {
		return 0
	}
	t := c.host.hostNow()
	if c.measuring {
		return max(0, c.now()-t)
	}
	return c.host.leadAt(t)
}

// missed returns how far the guest's count of ticks has fallen behind TODR.
func (c *Clocks) missed(now sbi.Cycle) sbi.Cycle {
	if !c.followsHost() || !c.running() {
		return 0
	}
	return c.host.dropped + max(0, now-c.due)
}

// Follow makes the clocks follow elapsed, which must be monotonic, or count cycles if it is nil.
// The registers carry on from where they are.
func (c *Clocks) Follow(elapsed func() time.Duration) {
	c.endMeasurement()
	before := c.now()
	c.update(before)
	c.host = nil
	if elapsed != nil {
		c.host = &hostClock{elapsed: elapsed}
	}
	shift := c.now() - before
	c.due = max(c.due, before) + shift
	c.todrZero += shift
	c.event.Cancel()
	c.schedule()
}

// Poll reads the host's clock and schedules a tick, or a count of TODR, if one is due. Otherwise it returns
// how long an idle machine may sleep before it polls again; ok is false if neither is waiting for the host.
func (c *Clocks) Poll() (wait time.Duration, ok bool) {
	wait, ok = c.pollTick()
	if untilCount, counting := c.pollCount(); counting && (!ok || untilCount < wait) {
		return untilCount, true
	}
	return wait, ok
}

// pollTick is Poll for the timer.
//
// The guest needs time to serve each tick, and a device must not overrun a time-out that the guest
// counts in ticks. So ticks are at least 7/8 of their real interval apart, in cycles.
func (c *Clocks) pollTick() (wait time.Duration, ok bool) {
	if !c.followsHost() || !c.running() || c.line.Raised() || c.event.Pending() {
		return 0, false
	}
	t := c.host.hostNow()
	now := t + c.host.leadAt(t)
	if excess := now - maxBacklog - c.due; excess > 0 {
		c.due += excess
		c.host.dropped += excess
	}
	if early := max(c.due-now, c.host.notBefore-t); early > 0 {
		return early.Duration(), true
	}
	c.event.At(c.soonestTick())
	return 0, false
}

// Hurry schedules the next tick without waiting for the host, and reports
// whether it could. This leaves the guest's clock ahead of the host's, so it
// then runs 1% slow until they agree.
func (c *Clocks) Hurry() bool {
	if !c.tickIsWaiting() {
		return false
	}
	f := c.host
	t := f.hostNow()
	f.lead, f.leadSince, f.notBefore = max(c.due-t, f.leadAt(t)), t, t
	c.pollTick()
	return true
}

// ExtraTick schedules an additional tick without advancing TODR, and reports whether it could. It
// returns the time that the guest will wrongly count for it.
func (c *Clocks) ExtraTick() (interval sbi.Cycle, ok bool) {
	if !c.tickIsWaiting() {
		return 0, false
	}
	c.due -= c.interval()
	c.host.notBefore = c.host.hostNow()
	c.event.At(c.soonestTick())
	return c.interval(), true
}

func (c *Clocks) tickIsWaiting() bool {
	_, waiting := c.pollTick()
	return waiting && c.enabled()
}

func (c *Clocks) soonestTick() sbi.Cycle { return max(c.cycles.Now(), c.lastTick+c.interval()*7/8) }
