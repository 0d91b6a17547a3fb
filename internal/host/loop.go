package host

import (
	"context"
	"errors"
	"time"

	"github.com/vax11/vax11/console"
	"github.com/vax11/vax11/machine"
	"github.com/vax11/vax11/sbi"
)

// longestJump limits one skip, so that a key cannot make a distant timer fire early.
const longestJump = 50 * sbi.Millisecond

func (s *session) run(ctx context.Context) {
	for s.exit == nil {
		s.vax.Poll()
		s.serveHost(ctx)
		switch {
		case s.exit != nil:
		case s.frozen && !s.vax.Console.Running() && !s.vax.Console.Busy():
			s.answerAwaiting(true)
			if s.noticeRest(); s.exit == nil {
				s.sleep(machine.Forever)
				s.pace.due = s.pace.now()
			}
		case s.vax.Mode() == machine.Real && s.pace.ahead() > window && !s.vax.Console.Ready():
			s.sleep(s.pace.ahead())
		case s.vax.Mode() == machine.Real:
			before := s.vax.Now()
			s.slice(min(s.pace.slice, sbi.Cycles(2*window)))
			s.pace.charge(s.vax.Now()-before, maxLag)
		default:
			s.slice(s.pace.slice)
		}
	}
}

// serveHost takes in whatever has come from outside.
func (s *session) serveHost(ctx context.Context) {
	s.answerCalls()
	s.serveKeys()
	s.terminal.Flush()
	if ctx.Err() == nil && !s.terminal.Lost() {
		return
	}
	var exit console.Exit
	if s.vax.Console.Busy() && s.scripted() {
		exit.Err = errors.New("stopped before the end of the script")
	}
	s.Quit(exit)
}

// slice passes some guest time, or sleeps if there is nothing to do.
func (s *session) slice(length sbi.Cycle) {
	s.frozen = s.frozen && !s.vax.Console.Running()
	began, idle := s.pace.now(), s.vax.CPU.IdleCycles()
	stop := s.vax.Run(length)
	if s.followSIMH() {
		return
	}
	waited := s.vax.CPU.IdleCycles() != idle
	if stop.Reason == machine.Elapsed && !waited {
		s.pace.adapt(s.pace.now() - began)
	}
	s.pace.worked = s.pace.worked || waited || !stop.Resting()
	s.toldShutDown = s.toldShutDown && s.vax.HasShutDown()
	if s.answerAwaiting(stop.Resting()); !stop.Resting() {
		return
	}
	switch s.noticeRest(); {
	case s.exit != nil, s.guest.Hurry():
	case s.vax.Clocks.Scheduled() || stop.Sleep == machine.Forever && stop.Next != sbi.Never:
		s.awaitTimer(s.vax.Bus.Clock.Next())
	default:
		s.rest(stop.Sleep)
	}
}

// awaitTimer moves on to the next timer's event. A guest that counts cycles would
// race through the hours, so while a person may be typing it keeps the wall's pace.
func (s *session) awaitTimer(next sbi.Cycle) {
	switch now := s.vax.Now(); {
	case s.followsHost() && s.vax.Clocks.Scheduled(), s.vax.Mode() == machine.Real, s.vax.Console.Busy():
		s.vax.SkipTo(next)
	case s.pace.ahead() > window:
		s.sleep(s.pace.ahead())
	default:
		next = min(next, now+longestJump)
		s.pace.charge(next-now, 2*idleSleep)
		s.vax.SkipTo(next)
	}
}

// rest sleeps while no event is pending.
func (s *session) rest(d time.Duration) {
	s.sleep(d)
	if behind := -s.pace.ahead(); s.vax.Mode() == machine.Real && behind > 0 {
		if s.vax.Console.Busy() { // how long a script waits is not one of a run's inputs
			s.pace.due += behind
		} else {
			s.vax.SkipTo(s.vax.Now() + sbi.Cycles(behind))
		}
	}
}

func (s *session) sleep(d time.Duration) {
	if deadline, ok := s.vax.Console.Deadline(); ok {
		d = min(d, time.Until(deadline))
	}
	if len(s.awaitingUp) > 0 {
		d = min(d, time.Second) // it may never come up
	}
	s.terminal.Flush()
	s.pace.sleep(d, s.wakeup)
}
