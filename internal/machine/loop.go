package machine

import (
	"context"
	"errors"
	"time"

	"github.com/vax11/vax11/console"
	"github.com/vax11/vax11/cpu"
	"github.com/vax11/vax11/sbi"
)

// A run is repeatable because the host decides only where slices end and how
// long sleeps last, and neither reaches the guest. Guest time moves by
// instructions, and by jumps from an idle loop to the next event.

const (
	pulseInterval = 20 * sbi.Millisecond
	// longestJump keeps a timer that is set for hours from being hurried by a key.
	longestJump = 50 * sbi.Millisecond
)

func (m *machine) run(ctx context.Context) {
	for m.exit == nil {
		m.console.Poll()
		m.serveHost(ctx)
		switch {
		case m.exit != nil:
		case m.frozen && !m.console.Running() && !m.console.Busy():
			if m.noticeRest(); m.exit == nil {
				m.sleep(forever)
				m.pace.due = m.pace.now()
			}
		case m.mode == Real && m.pace.ahead() > window && !m.console.Ready():
			m.sleep(m.pace.ahead())
		case m.mode == Real:
			before := m.bus.Clock.Now()
			m.slice(min(m.pace.slice, cycles(2*window)))
			m.pace.charge(m.bus.Clock.Now()-before, maxLag)
		default:
			m.slice(m.pace.slice)
		}
	}
}

// serveHost takes in whatever has come from outside.
func (m *machine) serveHost(ctx context.Context) {
	m.answerCalls()
	m.serveKeys()
	m.lines.Poll()
	m.terminal.Flush()
	if ctx.Err() == nil && !m.terminal.Lost() {
		return
	}
	var exit console.Exit
	if m.console.Busy() && m.scripted() {
		exit.Err = errors.New("stopped before the end of the script")
	}
	m.Quit(exit)
}

// slice passes some guest time, or sleeps if there is nothing to do. A guest
// that prints waits for each character, so waits for devices do not end it.
func (m *machine) slice(length sbi.Cycle) {
	m.clocks.Poll()
	end, began, input := m.bus.Clock.Now()+length, m.pace.now(), m.console.Input()
	for first := true; ; first = false {
		stop := m.compute(end)
		if stop == cpu.Elapsed && first {
			m.pace.adapt(m.pace.now() - began)
		}
		if stop != cpu.Idle || m.console.Ready() {
			m.pace.stirred = true
			return
		}
		if m.pulse.Cancel(); !m.devicesAtWork() {
			m.idle()
			return
		}
		m.pace.stirred = true
		m.jump(m.bus.Clock.Next())
		if m.console.Poll(); m.exit != nil || m.console.Input() != input || m.bus.Clock.Now() >= end {
			return
		}
	}
}

// compute runs the processor. One that is halted, or has shut down, counts as idle.
func (m *machine) compute(until sbi.Cycle) cpu.Stop {
	if !m.console.Running() {
		return cpu.Idle
	}
	m.frozen = false
	if !m.pulse.Pending() {
		m.pulse.After(pulseInterval)
	}
	stop := m.cpu.Run(until)
	if stop == cpu.Finished {
		if m.pulse.Cancel(); m.devicesAtWork() {
			stop = cpu.Idle // it may be watching memory for the end of a transfer
		}
	}
	m.console.Stopped(stop)
	switch finished := stop == cpu.Finished; {
	case finished != m.finished: // a script may have been waiting for this
		m.finished, m.toldFinished = finished, false
	case finished:
		return cpu.Idle
	}
	return stop
}

// idle passes time while only a tick or a person can give the processor work.
func (m *machine) idle() {
	m.feedGuest()
	m.lines.Poll()
	if m.console.Running() && m.offerInput() || m.devicesAtWork() {
		return
	}
	m.noticeRest()

	switch untilTick, ticking := m.clocks.Poll(); {
	case m.exit != nil:
	case m.clocks.Scheduled():
		m.awaitTick()
	case m.early() && m.hurry():
		m.awaitTick()
	case ticking:
		m.rest(untilTick)
	default:
		m.rest(forever)
	}
}

// devicesAtWork reports whether anything but the timer has an event pending.
func (m *machine) devicesAtWork() bool {
	pending := m.bus.Clock.Pending()
	return pending > 1 || pending == 1 && !m.clocks.Scheduled()
}

// offerInput lets waiting text into a guest that has read all it was given.
func (m *machine) offerInput() bool {
	onConsole, onLines := m.console.Idle(), m.lines.Idle()
	return onConsole || onLines
}

func (m *machine) jump(to sbi.Cycle) {
	if m.console.Running() {
		m.cpu.Skip(to)
	} else {
		m.bus.Clock.AdvanceTo(to)
	}
}

// awaitTick moves on to the timer's event. A guest that counts cycles would
// race through the hours, so while a person may be typing it keeps the wall's pace.
func (m *machine) awaitTick() {
	now, next := m.bus.Clock.Now(), m.bus.Clock.Next()
	switch {
	case m.followsHost() || m.mode == Real || m.console.Busy() || m.early():
		m.jump(next)
		m.startup.lead += next - now
	case m.pace.ahead() > window:
		m.sleep(m.pace.ahead())
	default:
		next = min(next, now+longestJump)
		m.pace.charge(next-now, 2*lull)
		m.jump(next)
	}
}

// rest sleeps while no event is pending.
func (m *machine) rest(d time.Duration) {
	m.sleep(d)
	if behind := -m.pace.ahead(); m.mode == Real && behind > 0 {
		if m.console.Busy() { // how long a script waits is not one of a run's inputs
			m.pace.due += behind
		} else {
			m.jump(m.bus.Clock.Now() + cycles(behind))
		}
	}
}

func (m *machine) sleep(d time.Duration) {
	if deadline, ok := m.console.Deadline(); ok {
		d = min(d, time.Until(deadline))
	}
	m.terminal.Flush()
	m.pace.sleep(d, m.wakeup)
}

// tick tells the terminals' queues that the guest has had a clock interrupt.
func (m *machine) tick() {
	m.calendar.hold()
	m.tickKeys()
	m.lines.Tick(m.bus.Clock.Now())
}

func (m *machine) beat() {
	if m.clocks.Ticking() {
		m.pulse.After(sbi.Second)
		return
	}
	m.tickKeys()
	m.lines.Pace(m.bus.Clock.Now())
	m.pulse.After(pulseInterval)
}
