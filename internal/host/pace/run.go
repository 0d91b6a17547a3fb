package pace

import (
	"time"

	"github.com/vax11/vax11/machine"
	"github.com/vax11/vax11/sbi"
)

// longestJump limits one skip, so that a key cannot make a distant timer fire early.
const longestJump = 50 * sbi.Millisecond

// Turn is one turn of a host's loop. It calls slice with a number of cycles, which should call Run
// and then, if the machine is resting, Rest. A machine that is held to 1978's speed may sleep instead.
func (p *Pacer) Turn(slice func(sbi.Cycle)) {
	switch {
	case p.vax.Mode() != machine.Real:
		slice(p.slice)
	case p.ahead() > window && !p.vax.Console.Ready():
		p.sleep(p.ahead())
	default:
		before := p.vax.Now()
		slice(min(p.slice, sbi.Cycles(2*window)))
		p.charge(p.vax.Now()-before, maxLag)
	}
}

// Run runs the machine, and learns how long a slice should be.
func (p *Pacer) Run(length sbi.Cycle) machine.Stop {
	began := p.Now()
	stop := p.vax.Run(length)
	if stop.Reason == machine.Elapsed && !stop.Waited {
		p.adapt(p.Now() - began)
	}
	p.worked = p.worked || stop.Waited || !stop.Resting()
	return stop
}

// Rest passes the time after a Run that left the machine with nothing to do.
func (p *Pacer) Rest(stop machine.Stop) {
	if p.vax.Clocks.Scheduled() || stop.Sleep == machine.Forever && stop.Next != sbi.Never {
		p.awaitTimer(p.vax.Bus.Clock.Next())
	} else {
		p.rest(stop.Sleep)
	}
}

// awaitTimer moves on to the next timer's event. A guest that counts cycles would
// race through the hours, so while a person may be typing it keeps the wall's pace.
func (p *Pacer) awaitTimer(next sbi.Cycle) {
	switch now := p.vax.Now(); {
	case p.vax.TimeBase() == machine.HostClock && p.vax.Clocks.Scheduled(), p.vax.Mode() == machine.Real, p.vax.Console.Busy():
		p.vax.SkipTo(next)
	case p.ahead() > window:
		p.sleep(p.ahead())
	default:
		next = min(next, now+longestJump)
		p.charge(next-now, 2*idleSleep)
		p.vax.SkipTo(next)
	}
}

// rest sleeps while no event is pending.
func (p *Pacer) rest(d time.Duration) {
	p.sleep(d)
	if behind := -p.ahead(); p.vax.Mode() == machine.Real && behind > 0 {
		if p.vax.Console.Busy() { // how long a script waits is not one of a run's inputs
			p.due += behind
		} else {
			p.vax.SkipTo(p.vax.Now() + sbi.Cycles(behind))
		}
	}
}
