// Package serial holds what the console terminal and the DZ11's lines share:
// the queue in which typed and pasted text waits until the guest can take it.
//
// A UNIX terminal driver holds about 256 unread characters and discards the
// rest, and no register says how many it holds. So the queue paces its input by
// what can be seen from outside:
//
//   - An idle guest has run every process that was reading, so it gets a burst.
//   - A busy guest gets a trickle. That is limited both in clock ticks, by which
//     the guest schedules its readers, and in cycles, by which they do their work.
//   - Echo that lags is piling up in the guest's buffers, so input waits for it.
package serial

import (
	"errors"
	"slices"

	"github.com/vax11/vax11/sbi"
)

// Char is a byte or Break.
type Char uint16

// Break is a line held at space for longer than a character.
const Break Char = 1 << 8

// burst is the most characters that enter together.
const burst = 32

// Rate is how fast input enters a busy guest. Both of its limits apply.
type Rate struct {
	perTick      sbi.Cycle // the most characters in a tick
	charInterval sbi.Cycle // the least time for each character
}

var (
	// Typing takes over half a second, by either measure, to send 256 characters.
	Typing = Rate{4, 2500 * sbi.Microsecond}
	// Transfer is for programs that expect a line's full speed. Its limit per tick is that of 19200
	// baud. Its limit in cycles is Typing's, which leaves the reader time to write to its disk.
	Transfer = Rate{20, Typing.charInterval}
	// Wire is for a line whose own baud rate sets the pace.
	Wire = Rate{burst, 250 * sbi.Microsecond}
)

// Input is one line's queue. The zero value is an empty one.
type Input struct {
	s State
	// binary means that the line carries a protocol, whose replies (to a ping, say) must not be taken
	// for echo.
	binary bool
}

// State is an Input in a snapshot.
type State struct {
	Queue []Char
	// Spent is how much of the allowance of one burst has been used. Tick and Idle give it back.
	Spent    int
	LastTick sbi.Cycle
	Echo     Echo
}

// Type adds text to the queue.
func (in *Input) Type(text []byte) {
	in.s.Queue = slices.Grow(in.s.Queue, len(text))
	for _, b := range text {
		in.s.Queue = append(in.s.Queue, Char(b))
	}
}

// Add adds characters to the queue.
func (in *Input) Add(chars ...Char) { in.s.Queue = append(in.s.Queue, chars...) }

// SetBinary stops the queue from waiting for echo, until it is next cleared.
func (in *Input) SetBinary() { in.binary, in.s.Echo = true, Echo{} }

// Len returns the number of characters that wait.
func (in *Input) Len() int { return len(in.s.Queue) }

// Clear discards what waits.
func (in *Input) Clear() { in.s.Queue, in.s.Echo, in.binary = nil, Echo{}, false }

// Ready reports whether Next has a character now.
func (in *Input) Ready() bool {
	// Only a paste waits for echo: keys held down in an editor have none.
	n := len(in.s.Queue)
	return n > 0 && in.s.Spent < burst && (n <= burst || !in.s.Echo.lagging())
}

// Next takes the next character, if one is due.
func (in *Input) Next() (Char, bool) {
	if !in.Ready() {
		return 0, false
	}
	c := in.s.Queue[0]
	in.s.Queue = in.s.Queue[1:]
	in.s.Spent++
	if !in.binary {
		in.s.Echo.entered(byte(c))
	}
	return c, true
}

// Printed tells the queue of a byte that the guest has sent on the same line.
func (in *Input) Printed(b byte) { in.s.Echo.printed(b) }

// Tick tells the queue that the guest has taken a clock interrupt or, while its
// timer is stopped, that a hundredth of a second has passed.
func (in *Input) Tick(now sbi.Cycle, rate Rate) {
	in.s.Echo.tick()
	if earned := (now - in.s.LastTick) / rate.charInterval; earned > 0 {
		in.s.Spent = max(0, in.s.Spent-int(min(earned, rate.perTick)))
		in.s.LastTick = now
	}
}

// Idle tells the queue that the guest is idle with no device at work, so that
// only a tick or more input can wake it. It reports whether Next has input.
func (in *Input) Idle() bool {
	in.s.Spent = 0
	return in.Ready()
}

// Snapshot returns the queue's state.
func (in *Input) Snapshot() State { return in.s.clone() }

// Restore takes a state that Snapshot returned.
func (in *Input) Restore(s State) error {
	if s.Spent < 0 || s.Spent > burst || s.LastTick < 0 || len(s.Echo.Awaited) > echoWindow {
		return errors.New("a terminal's input queue is in an impossible state")
	}
	in.s = s.clone()
	return nil
}

func (s State) clone() State {
	s.Queue, s.Echo.Awaited = slices.Clone(s.Queue), slices.Clone(s.Echo.Awaited)
	return s
}
