package clock

import (
	"time"

	"github.com/vax11/vax11/sbi"
)

// A boot program may count seconds by reading TODR again and again. Each read sets a timer
// for the next count, so that nothing but an event changes what the loop sees, and it is idle.

// pollingGap allows for a loop that is found idle after one read, and so reads once in each count.
const pollingGap = 2 * todrUnit

type polling struct {
	nextCount *sbi.Event
	awaited   bool      // the next count is waiting for the host
	countDue  sbi.Cycle // on the time base
	lastRead  sbi.Cycle // the cycle of the last read
	repeated  bool      // the read before that was within pollingGap of it
	// skipped is how far SkipCount has put TODR ahead of the date.
	skipped sbi.Cycle
}

// todr returns the time that TODR shows.
func (c *Clocks) todr(now sbi.Cycle) sbi.Cycle { return now - c.todrZero + c.skipped }

func (c *Clocks) noteReadOfTODR(now sbi.Cycle) {
	cycle := c.cycles.Now()
	c.repeated, c.lastRead = cycle-c.lastRead < pollingGap, cycle
	wait := todrUnit - c.todr(now)%todrUnit
	if c.awaited, c.countDue = c.followsHost(), now+wait; !c.awaited {
		c.nextCount.After(wait)
	}
}

// pollCount is Poll for the next count of TODR.
func (c *Clocks) pollCount() (wait time.Duration, ok bool) {
	if !c.awaited {
		return 0, false
	}
	if early := c.countDue - c.now(); early > 0 && c.followsHost() {
		return early.Duration(), true
	}
	c.awaited = false
	c.nextCount.After(0)
	return 0, false
}

// NoteIdle is told that the guest is idle. If it is polling TODR then it is
// timing nothing, and waits for the host's clock like any other idle guest.
func (c *Clocks) NoteIdle() {
	if !c.measuring || !c.repeated || !c.nextCount.Pending() {
		return
	}
	f := c.host
	t := f.hostNow()
	// The time that the measurement has gained is dropped, but TODR never goes back.
	lead := max(f.leadAt(t), c.countDue-todrUnit-t)
	c.endMeasurement()
	f.lead = min(f.lead, lead)
	c.nextCount.Cancel()
	c.awaited = true
}

// SkipCount gives a guest that is polling TODR its next count without waiting for the host, and
// reports whether it could. The date is not moved: TODR goes back to it when a kernel starts the timer.
func (c *Clocks) SkipCount() bool {
	if !c.awaited || !c.repeated {
		return false
	}
	c.skipped += max(0, c.countDue-c.now())
	c.awaited = false
	c.nextCount.After(todrUnit)
	return true
}

// DateUnread reports whether the guest has started the timer and not yet read TODR.
// A kernel sets its date from TODR, so any ticks before that do not count.
func (c *Clocks) DateUnread() bool { return c.todrUnread }
