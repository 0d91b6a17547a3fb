package clock

import (
	"time"

	"github.com/vax11/vax11/sbi"
)

// CycleTime is the length of a cycle.
const CycleTime = time.Second / time.Duration(sbi.Second)

const (
	// maxLead is how far early ticks may put the guest ahead of the host.
	maxLead = 10 * sbi.Second
	// repayment is the part of each second, one in so many, that pays a lead back.
	repayment = 100

	// maxBacklog is the most time that is made up after a pause.
	maxBacklog = 15 * 60 * sbi.Second
	// catchUp is how many times faster than the host's the clock runs to make it up.
	catchUp = 20
	// burst is the backlog that is made up at once: the host's ordinary delays.
	burst = 500 * sbi.Millisecond
)

// follower is a time base that follows the host.
type follower struct {
	elapsed   func() time.Duration
	lead      sbi.Cycle // as it was at leadSince
	leadSince sbi.Cycle
	dropped   sbi.Cycle // backlog given up since TODR was set
	notBefore sbi.Cycle // the host time at which catching up allows another tick
}

func (f *follower) hostNow() sbi.Cycle { return sbi.Cycle(f.elapsed() / CycleTime) }

func (f *follower) leadAt(t sbi.Cycle) sbi.Cycle { return max(0, f.lead-(t-f.leadSince)/repayment) }

func (f *follower) now() sbi.Cycle {
	t := f.hostNow()
	return t + f.leadAt(t)
}

func (f *follower) delivered(interval sbi.Cycle) {
	f.notBefore = max(f.notBefore, f.hostNow()-burst/catchUp) + interval/catchUp
}

func (c *Clocks) lead() sbi.Cycle {
	if c.host == nil {
		return 0
	}
	return c.host.leadAt(c.host.hostNow())
}

// missed returns how far the guest's count of ticks has fallen behind TODR.
func (c *Clocks) missed(now sbi.Cycle) sbi.Cycle {
	if c.host == nil || !c.running() {
		return 0
	}
	return c.host.dropped + max(0, now-c.due)
}

// Follow makes the clocks follow elapsed, which must never go back, or count
// cycles if it is nil. The registers carry on from where they are.
func (c *Clocks) Follow(elapsed func() time.Duration) {
	before := c.now()
	c.settle(before)
	c.host = nil
	if elapsed != nil {
		c.host = &follower{elapsed: elapsed}
	}
	shift := c.now() - before
	c.due = max(c.due, before) + shift
	c.todrZero += shift
	c.event.Cancel()
	c.schedule()
}

// Poll looks at the host's clock and schedules a tick if one is due. It
// returns how long to leave before polling again, unless the guest runs; ok is
// false if no tick is waiting on the host.
//
// A tick comes nearly as many cycles after the last as it would on the real
// machine, or more. So the guest always has time to serve it, and no device overruns a
// time-out that the guest counts in ticks.
func (c *Clocks) Poll() (wait time.Duration, ok bool) {
	if c.host == nil || !c.running() || c.line.Raised() || c.event.Pending() {
		return 0, false
	}
	t := c.host.hostNow()
	now := t + c.host.leadAt(t)
	if excess := now - maxBacklog - c.due; excess > 0 {
		c.due += excess
		c.host.dropped += excess
	}
	if early := max(c.due-now, c.host.notBefore-t); early > 0 {
		return time.Duration(early) * CycleTime, true
	}
	c.event.At(max(c.cycles.Now(), c.taken+c.interval()*7/8))
	return 0, false
}

// Lead puts TODR forward for a guest that has not started its timer yet. If the
// clocks follow the host, that is paid back as the lead of early ticks is.
func (c *Clocks) Lead(d sbi.Cycle) {
	if f := c.host; f != nil {
		f.lead, f.leadSince = c.lead()+d, f.hostNow()
	} else {
		c.todrZero -= d
	}
}

// Hurry schedules the next tick without waiting for the host, and reports
// whether it could. The lead that this gives the guest is paid back by running
// slightly slow.
func (c *Clocks) Hurry() bool {
	if _, waiting := c.Poll(); !waiting || !c.enabled() {
		return false
	}
	f := c.host
	t := f.hostNow()
	lead := max(c.due-t, f.leadAt(t))
	if lead > maxLead {
		return false
	}
	f.lead, f.leadSince, f.notBefore = lead, t, t
	c.Poll()
	return true
}
