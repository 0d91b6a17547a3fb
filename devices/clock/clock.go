// Package clock is the KA780's interval timer (ICCS, NICR and ICR) and its
// time-of-year clock (TODR).
//
// Both either count cycles, exactly as the hardware does, or follow the host's
// clock. To keep the guest's date right, following the host departs from the
// hardware: a tick that is not taken in time is queued instead of lost. ICR waits
// at -1 while one is queued, so ICCS reports no overrun while interrupts are enabled.
//
// A failed TODR battery is not modelled. See measure.go for calibration loops,
// and polling.go for loops that wait on TODR.
package clock

import (
	"github.com/vax11/vax11/cpu/ipr"
	"github.com/vax11/vax11/sbi"
)

// The bits of ICCS.
const (
	run       = 1 << 0
	transfer  = 1 << 4 // write only: load ICR from NICR
	single    = 1 << 5 // write only: count once, if stopped
	enable    = 1 << 6
	interrupt = 1 << 7  // ICR has overflowed; write one to clear
	overrun   = 1 << 31 // it overflowed again before interrupt was cleared; write one to clear
)

const (
	level  sbi.IPL    = 0x18
	vector sbi.Vector = 0xC0

	// todrUnit is the time that one count of TODR takes.
	todrUnit = 10 * sbi.Millisecond
)

// Clocks is the interval timer and the time-of-year clock.
type Clocks struct {
	// OnTick, if not nil, is told of each interrupt that the processor takes,
	// with the time that the guest will count for it.
	OnTick func(interval sbi.Cycle)
	// OnSetTODR, if not nil, is called when the guest writes TODR. change is the new value minus the
	// time that the guest had reached by counting ticks.
	OnSetTODR func(change sbi.Cycle)
	// OnReadTODR, if not nil, is told of the first read of TODR after the timer
	// has been started. That is when a kernel learns the date.
	OnReadTODR func()

	cycles *sbi.Clock
	line   *sbi.Line
	event  *sbi.Event
	host   *hostClock // nil when counting cycles
	measurement
	polling

	counter
	todrZero sbi.Cycle // when TODR read zero, on the time base
	lastTick sbi.Cycle // the cycle at which the last interrupt was taken

	todrUnread bool // TODR has not been read since the timer was started
}

// counter is the interval timer's registers. It is a value, so that the
// console can see what they would hold by advancing a copy.
type counter struct {
	iccs uint32
	nicr uint32
	icr  uint32    // while stopped
	due  sbi.Cycle // while running: the next overflow, on the time base
}

// untilOverflow returns how long ICR takes to overflow from count.
func untilOverflow(count uint32) sbi.Cycle { return (1<<32 - sbi.Cycle(count)) * sbi.Microsecond }

func (k *counter) running() bool       { return k.iccs&run != 0 }
func (k *counter) enabled() bool       { return k.iccs&enable != 0 }
func (k *counter) requesting() bool    { return k.enabled() && k.iccs&interrupt != 0 }
func (k *counter) interval() sbi.Cycle { return untilOverflow(k.nicr) }

// overflow reloads ICR n times.
func (k *counter) overflow(n sbi.Cycle) {
	if n > 1 || k.iccs&interrupt != 0 {
		k.iccs |= overrun
	}
	k.iccs |= interrupt
	k.icr = k.nicr
	k.due += n * k.interval()
}

// advance counts up to now, and reports whether ICR overflowed.
func (k *counter) advance(now sbi.Cycle) bool {
	if !k.running() || now < k.due {
		return false
	}
	k.overflow((now-k.due)/k.interval() + 1)
	return true
}

// count returns ICR.
func (k *counter) count(now sbi.Cycle) uint32 {
	if !k.running() {
		return k.icr
	}
	return -uint32(max(1, (k.due-now+sbi.Microsecond-1)/sbi.Microsecond))
}

// New attaches clocks that count cycles.
func New(bus *sbi.Bus) *Clocks {
	c := &Clocks{cycles: &bus.Clock, polling: polling{lastRead: -pollingGap}}
	c.line = bus.NewLine(level, vector, c.acknowledge)
	c.event = bus.Clock.NewTimer("interval timer", c.fire)
	c.measurementEnd = bus.Clock.NewEvent("end of measurement", c.endMeasurement)
	c.nextCount = bus.Clock.NewTimer("count of the time of year", func() {})
	bus.OnUnjam(c.Reset)
	bus.AttachIPRs(c, ipr.ICCS, ipr.NICR, ipr.ICR, ipr.TODR)
	return c
}

// Reset stops the timer, as initialising the processor does. TODR keeps running, but drops any lead
// over the host's clock, since the next guest will read the date afresh.
func (c *Clocks) Reset() {
	c.endMeasurement()
	c.counter, c.skipped = counter{}, 0
	c.line.Set(false)
	c.event.Cancel()
	if c.host != nil {
		c.host.lead, c.host.dropped = 0, 0
	}
}

// Scheduled reports whether either clock has an event on the cycle clock.
func (c *Clocks) Scheduled() bool { return c.event.Pending() || c.repeated && c.nextCount.Pending() }

// Ticking reports whether the guest is taking the timer's interrupts.
func (c *Clocks) Ticking() bool { return c.running() && c.enabled() && !c.line.Raised() }

// now returns the time base: the host's time or the cycle count, whichever the clocks follow.
func (c *Clocks) now() sbi.Cycle {
	if c.followsHost() {
		return c.host.now()
	}
	return c.cycles.Now() + c.offset
}

func (c *Clocks) followsHost() bool { return c.host != nil && !c.measuring }

// queuesTicks reports whether late ticks are delivered one by one, instead of merging into an
// overrun.
func (c *Clocks) queuesTicks() bool { return c.followsHost() && c.enabled() }

// update brings the registers up to now.
func (c *Clocks) update(now sbi.Cycle) {
	if !c.queuesTicks() && c.advance(now) && c.enabled() {
		c.line.Set(true)
	}
}

func (c *Clocks) fire() {
	if c.queuesTicks() {
		c.host.delivered(c.interval())
		c.overflow(1)
		c.line.Set(true)
		return
	}
	c.update(c.now())
	c.schedule()
}

// schedule sets the event for the next overflow. An overflow that would only set bits that are
// already set needs no event: update finds it when the registers are next read.
func (c *Clocks) schedule() {
	switch {
	case !c.running() || c.line.Raised() || !c.enabled() && c.iccs&overrun != 0:
		c.event.Cancel()
	case c.followsHost():
		c.pollTick()
	case c.event.Due() != c.due-c.offset:
		c.event.At(c.due - c.offset)
	}
}

func (c *Clocks) acknowledge() {
	c.lastTick = c.cycles.Now()
	c.steadyTicks++
	if !c.followsHost() {
		c.advance(c.now()) // overflows are lost while an interrupt is pending
	}
	c.schedule()
	if c.OnTick != nil {
		c.OnTick(c.interval())
	}
}

// ReadIPR implements sbi.Registers.
func (c *Clocks) ReadIPR(r ipr.Number) (uint32, bool) {
	if r == ipr.TODR {
		c.usingTODR()
		if c.todrUnread && c.OnReadTODR != nil {
			c.OnReadTODR()
		}
		c.todrUnread = false
	}
	now := c.now()
	c.update(now)
	c.schedule()
	if r == ipr.TODR {
		c.noteReadOfTODR(now)
	}
	return c.read(c.counter, r, now), true
}

// PeekIPR implements sbi.Registers.
func (c *Clocks) PeekIPR(r ipr.Number) (uint32, bool) {
	k, now := c.counter, c.now()
	if !c.queuesTicks() {
		k.advance(now)
	}
	return c.read(k, r, now), true
}

func (c *Clocks) read(k counter, r ipr.Number, now sbi.Cycle) uint32 {
	switch r {
	case ipr.ICCS:
		return k.iccs
	case ipr.NICR:
		return k.nicr
	case ipr.ICR:
		return k.count(now)
	}
	return uint32(c.todr(now) / todrUnit)
}

// WriteIPR implements sbi.Registers. ICR is read-only.
func (c *Clocks) WriteIPR(r ipr.Number, v uint32) bool {
	switch {
	case r == ipr.ICCS && v&run != 0 && (!c.running() || v&transfer != 0):
		c.steadyTicks, c.todrUnread, c.skipped = 0, true, 0
		c.beginMeasurement()
	case r == ipr.TODR:
		c.usingTODR()
	}
	now := c.now()
	c.update(now)
	switch r {
	case ipr.ICCS:
		c.writeICCS(v, now)
	case ipr.NICR:
		c.nicr = v
	case ipr.TODR:
		counted := now - c.missed(now) - c.todrZero
		c.SetTODR(v)
		if c.OnSetTODR != nil {
			c.OnSetTODR(sbi.Cycle(v)*todrUnit - counted)
		}
	default:
		return false
	}
	c.schedule()
	return true
}

func (c *Clocks) writeICCS(v uint32, now sbi.Cycle) {
	wasRunning, wasRequesting := c.running(), c.requesting()
	c.icr = c.count(now)
	c.iccs = c.iccs&^v&(interrupt|overrun) | v&(run|enable)
	if v&transfer != 0 {
		c.icr = c.nicr
	}
	switch {
	case c.running() && (!wasRunning || v&transfer != 0):
		c.event.Cancel()
		c.due = now + untilOverflow(c.icr)
	case !c.running() && v&single != 0:
		if c.icr++; c.icr == 0 {
			c.overflow(1)
			wasRequesting = false
		}
	}
	if !wasRequesting || !c.requesting() {
		c.line.Set(c.requesting())
	}
}

// SetTODR sets the time-of-year clock.
func (c *Clocks) SetTODR(v uint32) {
	now := c.now()
	c.todrZero, c.skipped = now-sbi.Cycle(v)*todrUnit, 0
	if c.host != nil {
		c.host.dropped = 0
		c.host.dropped = -c.missed(now) // queued ticks will put the guest ahead of v
	}
}

// TimeOfYear returns the time since TODR read zero. Unlike TODR it is exact, and does not wrap.
func (c *Clocks) TimeOfYear() sbi.Cycle { return c.now() - c.todrZero }
