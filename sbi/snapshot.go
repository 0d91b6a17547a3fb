package sbi

import (
	"fmt"
	"slices"
)

// State is the SBI in a snapshot. It holds the pending events and raised lines of every device, so
// a device's own Restore need not deal with them.
type State struct {
	Now     Cycle
	Pending []PendingEvent // in the order in which they will fire
	Raised  []Request
	Status  Status
}

// PendingEvent is a scheduled Event.
type PendingEvent struct {
	Name string
	Due  Cycle
}

// Request is a raised Line.
type Request struct {
	Level  IPL
	Vector Vector
}

// maxTime bounds the times in a snapshot, so that adding a delay cannot overflow.
const maxTime = Never / 4

// Snapshot returns the SBI's state.
func (b *Bus) Snapshot() State {
	s := State{Now: b.Clock.now, Status: b.control.Status}
	for _, e := range b.Clock.queue {
		s.Pending = append(s.Pending, PendingEvent{e.name, e.due})
	}
	for _, l := range slices.Concat(b.lines[:]...) {
		if l.raised {
			s.Raised = append(s.Raised, l.request())
		}
	}
	return s
}

func (l *Line) request() Request { return Request{l.level, l.vector} }

// Restore loads the state of an SBI that had the same devices. After an error nothing has changed.
func (b *Bus) Restore(s State) error {
	if s.Now < 0 || s.Now > maxTime {
		return fmt.Errorf("impossible time %d", s.Now)
	}
	events := make(map[string]*Event)
	for _, e := range b.Clock.events {
		events[e.name] = e
	}
	for _, p := range s.Pending {
		if events[p.Name] == nil {
			return fmt.Errorf("this machine has no event %q", p.Name)
		}
		if p.Due < 0 || p.Due > maxTime {
			return fmt.Errorf("event %q is due at the impossible time %d", p.Name, p.Due)
		}
	}
	lines := slices.Concat(b.lines[:]...)
	for _, r := range s.Raised {
		if !slices.ContainsFunc(lines, func(l *Line) bool { return l.request() == r }) {
			return fmt.Errorf("this machine has no interrupt with level %X and vector %X", r.Level, r.Vector)
		}
	}

	b.Clock.now, b.control.Status = s.Now, s.Status
	for _, e := range b.Clock.events {
		e.Cancel()
	}
	for _, p := range s.Pending {
		events[p.Name].At(p.Due)
	}
	for _, l := range lines {
		l.Set(slices.Contains(s.Raised, l.request()))
	}
	return nil
}
