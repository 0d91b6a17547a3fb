package terminal

import "time"

// wireSlack is how far a wire may run ahead of the wall, and how much lateness
// it makes up. The host's timers cannot wake the machine for every character.
const wireSlack = 20 * time.Millisecond

// wire keeps one direction of a line to its baud rate by the wall's clock. The
// board's own pace is in cycles, which in fast mode take next to no time.
type wire struct {
	due  time.Time // when the characters so far will have crossed
	wake *time.Timer
}

// carry charges the wire with one character.
func (w *wire) carry(charTime time.Duration) {
	if earliest := time.Now().Add(-wireSlack); w.due.Before(earliest) {
		w.due = earliest
	}
	w.due = w.due.Add(charTime)
}

// free reports whether the wire can take a character. If not, wake is called when it can.
func (w *wire) free(wake func()) bool {
	if w.due.IsZero() {
		return true
	}
	wait := time.Until(w.due)
	switch {
	case wait <= 0:
		return true
	case w.wake == nil:
		w.wake = time.AfterFunc(wait, wake)
	default:
		w.wake.Reset(wait)
	}
	return false
}
