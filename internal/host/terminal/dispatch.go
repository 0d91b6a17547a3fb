package terminal

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// What callers are told.
const (
	messageWait = "waiting for the system to open a line"
	messageBusy = "all lines are busy"
)

// dispatch gives lines to callers in the order in which they called. Those who have closed their
// input go last, so that a flood of them cannot keep anyone out.
func (s *Server) dispatch() {
	for len(s.ringing) > 0 {
		s.waiting = append(s.waiting, <-s.ringing)
	}
	for _, l := range s.lines {
		l.awaited = false
	}
	var present, closed []*call
	for _, c := range s.waiting {
		if c.inputClosed.Load() {
			closed = append(closed, c)
		} else {
			present = append(present, c)
		}
	}
	s.waiting = nil
	for _, c := range append(present, closed...) {
		if !s.assign(c, len(s.waiting) < maxWaiting) {
			s.waiting = append(s.waiting, c)
		}
	}
}

// assign gives c a line or hangs up on it. It reports false if c has to wait instead.
func (s *Server) assign(c *call, mayWait bool) bool {
	lines := s.linesOf(c.endpoint)
	l := choose(lines)
	switch {
	case l != nil:
		l.answer(c)
		l.exchange()
		return true
	case c.inputClosed.Load() && len(c.input) == 0 && !c.endpoint.forFiles(): // it has most likely gone
	case (mayWait || c.endpoint.Dedicated && !lines[0].awaited) && worthWaiting(lines):
		if c.endpoint.Dedicated {
			lines[0].awaited = true
			lines[0].exchange()
		}
		if !c.toldToWait && !c.endpoint.Raw {
			c.tell(messageWait)
		}
		c.toldToWait = true
		return false
	default:
		c.tell(s.busyMessage(lines))
	}
	c.hangUp()
	return true
}

// busyMessage names those of the lines that the operator could free.
func (s *Server) busyMessage(lines []*line) string {
	var held []string
	for _, l := range lines {
		if l.mayHoldShell() {
			held = append(held, strconv.Itoa(slices.Index(s.lines, l)))
		}
	}
	if held == nil {
		return messageBusy
	}
	return fmt.Sprintf("%s, or may still hold a shell (%s): the operator frees one with CLEAR LINE %s at the console",
		messageBusy, strings.Join(held, ", "), held[0])
}

func (s *Server) linesOf(e *Endpoint) []*line {
	if e.Dedicated {
		return s.lines[e.Line : e.Line+1]
	}
	return slices.DeleteFunc(slices.Clone(s.lines), func(l *line) bool { return l.dedicated })
}

// choose returns a free line, or nil. A dedicated line answers even if it may
// hold a shell, and even if it is not open: the guest may be about to send a file.
func choose(lines []*line) *line {
	for _, l := range lines {
		if !l.inUse() && (l.dedicated || l.open() && !l.Used) {
			return l
		}
	}
	return nil
}

// worthWaiting reports whether one of the lines may soon be free: a call is ending, the guest is
// opening lines, or it has yet to open any.
func worthWaiting(lines []*line) bool {
	var spare, ending, opening, open bool
	for _, l := range lines {
		spare = spare || !l.hasActiveCaller()
		ending = ending || !l.hasActiveCaller() && l.inUse()
		opening = opening || l.dtrAge < pollTicks
		open = open || l.open()
	}
	return spare && (ending || opening || !open)
}
