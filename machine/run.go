package machine

import (
	"time"

	"github.com/vax11/vax11/cpu"
	"github.com/vax11/vax11/devices"
	"github.com/vax11/vax11/sbi"
)

// A run is repeatable because the caller decides only where slices end and how
// long it sleeps, and neither reaches the guest. Guest time moves by
// instructions, and by jumps from an idle loop to the next event.

// Reason says why Run returned.
type Reason uint8

// The reasons. With any of the last three, no device is at work.
const (
	// Elapsed means that the time has passed.
	Elapsed Reason = iota
	// Yielded means that the console, or input, has something for Poll or Run to do.
	Yielded
	// Idle means that only a timer or input can wake the guest.
	Idle
	// Halted means that the processor is halted.
	Halted
	// ShutDown means that the guest is in a loop that nothing can end.
	ShutDown
)

// Stop says why Run returned and, if the machine has nothing to do, for how long.
type Stop struct {
	Reason Reason
	// Next is when the next timer fires, or sbi.Never. If there is one, SkipTo it.
	Next sbi.Cycle
	// Sleep is how long to leave the machine when there is none: until a tick by the host's clock, or Forever.
	Sleep time.Duration
	// Waited says that time was skipped on the way, while a device was at work.
	Waited bool
}

// Forever is a sleep that only input ends.
const Forever = time.Duration(1<<63 - 1)

// Resting reports whether the machine has nothing to do.
func (s Stop) Resting() bool { return s.Reason >= Idle }

// Now returns the machine's time.
func (m *Machine) Now() sbi.Cycle { return m.Bus.Clock.Now() }

// after returns the time d from now, or as far on as a snapshot can hold.
func (m *Machine) after(d sbi.Cycle) sbi.Cycle { return m.Now() + min(d, sbi.Never/8) }

// RunFor passes d of the guest's time as fast as it can, skipping what is idle.
// It returns at once from a halt in the past, where no time passes.
// It is the whole of a run loop if the clocks count cycles. With Config.Elapsed
// ticks wait for the host, and the loop is the one in the example of Run.
func (m *Machine) RunFor(d sbi.Cycle) {
	for end := m.after(d); m.Now() < end && !m.Console.Quitting(); {
		m.Poll()
		if stop := m.Run(end - m.Now()); stop.Resting() && m.CPU.InPast() {
			return
		} else if stop.Resting() {
			m.SkipTo(min(stop.Next, end))
		}
	}
}

// Poll lets the console carry out commands, and the devices take the host's input.
// Call it before each Run.
func (m *Machine) Poll() {
	m.Console.Poll()
	m.input(devices.Poll)
}

// Run runs the machine for about d, or until it has nothing to do. A guest that
// prints waits for each character, so a wait for a device does not end it.
func (m *Machine) Run(d sbi.Cycle) Stop {
	if m.CPU.InPast() {
		return m.replay()
	}
	m.pollClocks()
	idle := m.CPU.IdleCycles()
	stop := m.run(d)
	stop.Waited = m.CPU.IdleCycles() != idle
	return stop
}

// replay is Run while the processor is in the past, when time stands still for the devices.
func (m *Machine) replay() Stop {
	switch {
	case m.Console.Running():
		m.Console.Stopped(m.CPU.Run(sbi.Never))
	case !m.Console.Ready():
		return Stop{Reason: Halted, Next: sbi.Never, Sleep: Forever}
	}
	return Stop{Reason: Yielded}
}

func (m *Machine) run(d sbi.Cycle) Stop {
	for end, input := m.after(d), m.Console.Input(); m.Now() < end; {
		switch stop := m.compute(end); {
		case stop == cpu.Elapsed:
			return Stop{Reason: Elapsed}
		case stop != cpu.Idle || m.Console.Ready():
			return Stop{Reason: Yielded}
		case !m.busy():
			return m.reportIdle()
		}
		m.SkipTo(m.Bus.Clock.Next())
		m.Console.Poll()
		if m.Console.Quitting() || m.CPU.InPast() || m.Console.Input() != input {
			return Stop{Reason: Yielded}
		}
	}
	return Stop{Reason: Elapsed}
}

// pollClocks lets in a tick by the host's clock. A guest that has slept until
// it goes straight there, which saves finding out again that it is idle.
func (m *Machine) pollClocks() {
	asleep := m.asleep && !m.Clocks.Scheduled()
	m.asleep = false
	if m.Clocks.Poll(); asleep && m.Clocks.Scheduled() && m.Mode() == Fast {
		m.SkipTo(m.Bus.Clock.Next())
	}
}

// compute runs the processor. One that is halted, or has shut down, counts as idle.
func (m *Machine) compute(until sbi.Cycle) cpu.Stop {
	if !m.Console.Running() {
		return cpu.Idle
	}
	if !m.pulse.Pending() {
		m.pulse.After(pulseInterval)
	}
	stop := m.CPU.Run(until)
	if stop == cpu.Finished && m.busy() {
		stop = cpu.Idle // it may be watching memory for the end of a transfer
	}
	m.Console.Stopped(stop)
	switch shutDown := stop == cpu.Finished; {
	case shutDown != m.shutDown: // a script may have been waiting for this
		m.shutDown = shutDown
	case shutDown:
		return cpu.Idle
	}
	return stop
}

// busy reports whether a device is at work for a guest that is waiting.
func (m *Machine) busy() bool {
	m.pulse.Cancel() // an idle guest is offered input without it
	m.Clocks.NoteIdle()
	return m.Bus.Clock.Busy()
}

func (m *Machine) reportIdle() Stop {
	m.input(devices.Poll)
	if m.Console.Running() && m.OfferInput() || m.Bus.Clock.Busy() {
		return Stop{Reason: Yielded}
	}
	stop := Stop{Reason: Idle, Sleep: Forever}
	if untilTick, ticking := m.Clocks.Poll(); ticking {
		stop.Sleep = untilTick
	}
	stop.Next = m.Bus.Clock.Next()
	if !m.Console.Running() {
		stop.Reason = Halted
	} else if m.shutDown {
		stop.Reason = ShutDown
	}
	m.asleep = stop.Reason == Idle
	return stop
}

// HasShutDown reports whether the guest was last seen in a loop that nothing can end.
func (m *Machine) HasShutDown() bool { return m.shutDown }

// SkipTo moves time on while the machine has nothing to do, firing events on the way.
// Skipping to sbi.Never does nothing, nor does any skip while the processor is in the past.
func (m *Machine) SkipTo(t sbi.Cycle) {
	switch {
	case t == sbi.Never, m.CPU.InPast():
	case m.Console.Running():
		m.CPU.Skip(t)
	default:
		m.Bus.Clock.AdvanceTo(t)
	}
}

// OfferInput lets waiting input into an idle guest, and reports whether there was any.
func (m *Machine) OfferInput() bool {
	woke := m.input(devices.Idle)
	return m.Console.Idle() || woke
}

// input goes from the latest device back, so that the far end of a line has its turn before the board.
func (m *Machine) input(why devices.Occasion) (woke bool) {
	if m.CPU.InPast() {
		return false
	}
	for i := len(m.devices) - 1; i >= 0; i-- {
		woke = m.devices[i].Input(why) || woke
	}
	return woke
}

const pulseInterval = 20 * sbi.Millisecond

func (m *Machine) tick(why devices.Occasion) {
	m.Console.Tick()
	m.input(why)
}

func (m *Machine) firePulse() {
	if m.Clocks.Ticking() {
		m.pulse.After(sbi.Second)
		return
	}
	m.tick(devices.Pulse)
	m.pulse.After(pulseInterval)
}
