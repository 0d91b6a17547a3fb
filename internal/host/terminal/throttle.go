package terminal

import "time"

// The host's timers cannot wake the machine for every character, so a throttle makes up for being
// as much as throttleSlack late.
const throttleSlack = 20 * time.Millisecond

// throttle limits one direction of a line to its baud rate by the host's clock. The board paces
// lines in cycles, which in fast mode take next to no time.
type throttle struct {
	due  time.Time // when the characters so far will have crossed
	wake *time.Timer
}

// add accounts for the time that one character takes.
func (t *throttle) add(charTime time.Duration) {
	if earliest := time.Now().Add(-throttleSlack); t.due.Before(earliest) {
		t.due = earliest
	}
	t.due = t.due.Add(charTime)
}

// ready reports whether the line can take a character. If not, wake is called when it can.
func (t *throttle) ready(wake func()) bool {
	if t.due.IsZero() {
		return true
	}
	wait := time.Until(t.due)
	switch {
	case wait <= 0:
		return true
	case t.wake == nil:
		t.wake = time.AfterFunc(wait, wake)
	default:
		t.wake.Reset(wait)
	}
	return false
}
