package clock

import "github.com/vax11/vax11/sbi"

// Diagnostics, and kernels that calibrate a delay loop, time instructions against these clocks. By
// the host's clock the processor would seem a thousand times too fast. So the clocks count cycles
// for a short while after a program starts the timer or uses TODR. Any time that they gain is given
// back afterwards, as it is after Hurry.
//
// Reading ICR does not start a measurement, since gettimeofday does that all the time.
const (
	measurementTime = 100 * sbi.Millisecond
	// After this many ticks the guest is taken to be keeping the time of day, and its use of TODR
	// starts no measurement. Some systems read TODR every second, and would gain time with each read.
	timekeepingTicks = 100
)

type measurement struct {
	measuring      bool
	offset         sbi.Cycle // the time base minus the cycle count, while measuring
	measurementEnd *sbi.Event
	steadyTicks    int // taken since the timer was started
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
		c.update(now)
		c.due = max(c.due, now+1) // queued ticks would now count as an overrun
		c.measuring, c.offset = true, now-c.cycles.Now()
	}
	c.measurementEnd.After(measurementTime)
}

func (c *Clocks) endMeasurement() {
	c.measurementEnd.Cancel()
	if !c.measuring {
		return
	}
	c.update(c.now())
	f := c.host
	f.lead, f.leadSince = c.lead(), f.hostNow()
	c.measuring, c.offset = false, 0
	c.event.Cancel()
	c.schedule()
}
