package clock

import (
	"errors"

	"github.com/vax11/vax11/sbi"
)

// State is what a snapshot keeps. Its times are relative, so that it can be
// resumed on either time base.
type State struct {
	ICCS, NICR, ICR uint32
	UntilOverflow   sbi.Cycle // negative while ticks are queued
	TimeOfYear      sbi.Cycle
	Taken           sbi.Cycle
}

// Snapshot returns the clocks' state.
func (c *Clocks) Snapshot() State {
	k, now := c.counter, c.now()
	if !k.running() {
		k.due = now
	}
	return State{k.iccs, k.nicr, k.icr, k.due - now, (now - c.todrZero) % todrPeriod, c.lastTick}
}

// todrPeriod is the 497 days after which TODR wraps.
const todrPeriod = 1 << 32 * todrUnit

// Restore goes back to s. The bus must have been restored already.
func (c *Clocks) Restore(s State) error {
	c.endMeasurement()
	now := c.now()
	if s.ICCS&^(run|enable|interrupt|overrun) != 0 ||
		s.UntilOverflow < -todrPeriod || s.UntilOverflow > untilOverflow(0) ||
		s.TimeOfYear < 0 || s.TimeOfYear >= todrPeriod || s.Taken < 0 || s.Taken > c.cycles.Now() {
		return errors.New("the clocks' state is impossible")
	}
	c.counter = counter{s.ICCS, s.NICR, s.ICR, now + s.UntilOverflow}
	c.todrZero, c.lastTick = now-s.TimeOfYear, s.Taken
	c.polling = polling{nextCount: c.nextCount, lastRead: c.cycles.Now() - pollingGap}
	if c.host != nil {
		c.event.Cancel()
	}
	c.schedule()
	return nil
}
