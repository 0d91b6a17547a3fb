package sbi

import (
	"math"
	"slices"
	"time"
)

// Cycle is guest time, in the 200 ns cycles of the processor and the SBI.
type Cycle int64

// Units of guest time.
const (
	Microsecond Cycle = 5
	Millisecond       = 1000 * Microsecond
	Second            = 1000 * Millisecond

	// Never is later than any event.
	Never Cycle = math.MaxInt64
)

// Duration returns how long c cycles take on the real machine.
func (c Cycle) Duration() time.Duration { return time.Duration(c) * 200 }

// Cycles is the inverse of Duration.
func Cycles(d time.Duration) Cycle { return Cycle(d / 200) }

// Clock is the machine's one time base and its queue of events.
type Clock struct {
	now    Cycle
	events []*Event // every event, in the order of creation
	queue  []*Event // those pending, soonest first
}

// Event is something that a device schedules, such as the end of a seek. It is created once, when
// the machine is built, and a snapshot refers to it by its name.
type Event struct {
	clock *Clock
	name  string
	fire  func()
	due   Cycle
	timer bool
}

// NewEvent returns an event that is not pending. Its name must be unique.
func (c *Clock) NewEvent(name string, fire func()) *Event {
	e := &Event{clock: c, name: name, fire: fire, due: Never}
	c.events = append(c.events, e)
	return e
}

// NewTimer returns a background event, such as a clock's tick or a device's poll. A pending timer
// does not count as work in progress, so the host may sleep until it is due.
func (c *Clock) NewTimer(name string, fire func()) *Event {
	e := c.NewEvent(name, fire)
	e.timer = true
	return e
}

// Now returns the present time.
func (c *Clock) Now() Cycle { return c.now }

// Next returns the time of the soonest event, or Never.
func (c *Clock) Next() Cycle {
	if len(c.queue) == 0 {
		return Never
	}
	return c.queue[0].due
}

// Busy reports whether any event but a timer is pending.
func (c *Clock) Busy() bool {
	return slices.ContainsFunc(c.queue, func(e *Event) bool { return !e.timer })
}

// Sync moves time on to t and fires nothing. The processor calls it in the
// middle of an instruction, so that a device sees when it is addressed.
func (c *Clock) Sync(t Cycle) { c.now = max(c.now, t) }

// AdvanceTo moves time on to t, firing the events that fall due on the way.
func (c *Clock) AdvanceTo(t Cycle) {
	for len(c.queue) > 0 && c.queue[0].due <= max(t, c.now) {
		e := c.queue[0]
		c.Sync(e.due)
		e.Cancel()
		e.fire()
	}
	c.Sync(t)
}

// At schedules e for time t, or reschedules it. Events that are due together fire in the order in
// which they were scheduled.
func (e *Event) At(t Cycle) {
	e.Cancel()
	e.due = t
	q := e.clock.queue
	i := len(q)
	for i > 0 && q[i-1].due > t {
		i--
	}
	e.clock.queue = slices.Insert(q, i, e)
}

// After schedules e for d cycles from now.
func (e *Event) After(d Cycle) { e.At(e.clock.now + d) }

// Cancel withdraws e if it is pending.
func (e *Event) Cancel() {
	if i := slices.Index(e.clock.queue, e); i >= 0 {
		e.clock.queue = slices.Delete(e.clock.queue, i, i+1)
	}
	e.due = Never
}

// Pending reports whether e is scheduled.
func (e *Event) Pending() bool { return e.due != Never }

// Due returns when e will fire, or Never.
func (e *Event) Due() Cycle { return e.due }
