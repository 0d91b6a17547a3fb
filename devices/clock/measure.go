package clock

import "github.com/vax11/vax11/sbi"

// A program that starts the timer or uses TODR may be about to time it against
// instructions, as diagnostics and the calibration of delay loops do. By the
// host's clock the processor would seem a thousand times too fast. So for a
// short while the clocks count cycles, and the time that they gain is a lead
// like that of early ticks.
//
// Reading ICR is no such sign, since gettimeofday does it.
const (
	measurementTime = 100 * sbi.Millisecond
	// A system that has taken this many ticks of one timer is keeping the time
	// of day by them. Some read TODR every second, and would gain time by each read.
	timekeepingTicks = 100
)

type measurement struct {
	measuring   bool
	offset      sbi.Cycle // the time base less the cycle count, while measuring
	measured    *sbi.Event
	steadyTicks int // taken since the timer was started
}

func (c *Clocks) usingTODR() {
	if c.steadyTicks < timekeepingTicks || !c.running() || !c.enabled() {
		c.beginMeasurement()
	}
}

func (c *Clocks) beginMeasurement() {
	if c.host == nil {
		return
	}
	if !c.measuring {
		now := c.now()
		c.settle(now)
		c.due = max(c.due, now+1) // ticks that were held would now be an overrun
		c.measuring, c.offset = true, now-c.cycles.Now()
	}
	c.measured.After(measurementTime)
}

func (c *Clocks) endMeasurement() {
	c.measured.Cancel()
	if !c.measuring {
		return
	}
	c.settle(c.now())
	f := c.host
	f.lead, f.leadSince = c.lead(), f.hostNow()
	c.measuring, c.offset = false, 0
	c.event.Cancel()
	c.schedule()
}
