package host

import (
	"context"
	"errors"
	"time"

	"github.com/vax11/vax11/console"
	"github.com/vax11/vax11/machine"
	"github.com/vax11/vax11/sbi"
)

func (s *session) run(ctx context.Context) {
	for s.exit == nil {
		s.vax.Poll()
		s.serveHost(ctx)
		switch {
		case s.exit != nil:
		case s.standsStill():
			s.answerAwaiting(true)
			if s.noticeRest(); s.exit == nil {
				s.sleep(machine.Forever)
				s.pace.Restart()
			}
		default:
			s.pace.Turn(s.slice)
		}
	}
}

// serveHost takes in whatever has come from outside.
func (s *session) serveHost(ctx context.Context) {
	s.answerCalls()
	if s.gdb != nil {
		s.gdb.Poll()
	}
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
	stop := s.pace.Run(length)
	if s.followSIMH() {
		return
	}
	s.toldShutDown = s.toldShutDown && s.vax.HasShutDown()
	if s.answerAwaiting(stop.Resting()); !stop.Resting() {
		return
	}
	if s.noticeRest(); s.exit == nil && !s.guest.Hurry() {
		s.pace.Rest(stop)
	}
}

func (s *session) sleep(d time.Duration) {
	if len(s.awaitingUp) > 0 {
		d = min(d, time.Second) // it may never come up
	}
	s.terminal.Flush()
	s.pace.Sleep(d, s.wakeup)
}
