package terminal

import "slices"

// What callers are told.
const (
	messageWait = "waiting for the system to open a line"
	messageBusy = "all lines are busy"
	messageHeld = "all lines are busy: the free ones may hold a shell, so only callers on the machine's own host get them"
)

// dispatch gives lines to callers in the order in which they rang. Those who
// have said all they will go last, so that a flood of them keeps nobody out.
func (s *Server) dispatch() {
	for len(s.ringing) > 0 {
		s.waiting = append(s.waiting, <-s.ringing)
	}
	for _, l := range s.lines {
		l.awaited = false
	}
	var present, silent []*call
	for _, c := range s.waiting {
		if c.silent.Load() {
			silent = append(silent, c)
		} else {
			present = append(present, c)
		}
	}
	s.waiting = nil
	for _, c := range append(present, silent...) {
		if !s.place(c, len(s.waiting) < maxWaiting) {
			s.waiting = append(s.waiting, c)
		}
	}
}

// place reports whether it has dealt with c, by giving it a line or hanging up.
func (s *Server) place(c *call, mayWait bool) bool {
	lines := s.linesOf(c.endpoint)
	l := choose(lines)
	switch {
	case l != nil && (!l.Used || c.local):
		l.answer(c)
		l.exchange(s.MapKey)
		return true
	case c.silent.Load() && len(c.input) == 0: // it has most likely gone
	case mayWait && hopeful(lines):
		if c.endpoint.Dedicated {
			lines[0].awaited = true
			lines[0].exchange(s.MapKey)
		}
		if !c.toldToWait && !c.endpoint.Raw {
			c.tell(messageWait)
		}
		c.toldToWait = true
		return false
	case l != nil:
		c.tell(messageHeld)
	default:
		c.tell(messageBusy)
	}
	c.hangUp()
	return true
}

func (s *Server) linesOf(e *Endpoint) []*line {
	if e.Dedicated {
		return s.lines[e.Line : e.Line+1]
	}
	return slices.DeleteFunc(slices.Clone(s.lines), func(l *line) bool { return l.dedicated })
}

// choose returns a free line, or nil. One that is still Used after its rest
// belongs to a guest that ignores carrier, and is the last resort. A dedicated
// line answers even if it is not open: the guest may be about to send a file.
func choose(lines []*line) *line {
	var used *line
	for _, l := range lines {
		switch {
		case l.resting() || !l.open() && !l.dedicated:
		case !l.Used:
			return l
		case used == nil:
			used = l
		}
	}
	return used
}

// hopeful reports whether one of the lines may soon be free: a call is ending,
// the guest is opening lines, or it has yet to open any.
func hopeful(lines []*line) bool {
	var spare, ending, opening, open bool
	for _, l := range lines {
		spare = spare || !l.busy()
		ending = ending || !l.busy() && l.resting()
		opening = opening || l.dtrAge < pollTicks
		open = open || l.open()
	}
	return spare && (ending || opening || !open)
}
