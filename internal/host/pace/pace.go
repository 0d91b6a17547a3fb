// Package pace relates a machine's time to the wall's: how long to run it, and when to sleep.
// It needs only a clock, so the program and the web page share it.
package pace

import (
	"time"

	"github.com/vax11/vax11/machine"
	"github.com/vax11/vax11/sbi"
)

const (
	// sliceTime is how long the processor runs before the host is served again.
	sliceTime = time.Millisecond
	// A slice is counted in cycles, and adapts between these to take sliceTime. The upper one
	// bounds the wait for control-P when a guest goes suddenly from compiled code to new code.
	minSlice, maxSlice sbi.Cycle = 1 << 14, 1 << 19

	// window is how far ahead of the wall a paced machine may run.
	window = 10 * time.Millisecond
	// maxLag is how far behind the wall it may fall and still make up the time.
	maxLag = time.Second

	// A guest that has done nothing but count ticks for idleAfter sleeps for at
	// least idleSleep at a time, since waking costs the host more than a tick does.
	idleAfter, idleSleep = time.Second / 4, 60 * time.Millisecond

	// minSuspension is the least jump of the wall clock that counts as time passing.
	minSuspension = 2 * time.Second
)

// Pacer relates guest time to the wall's. It never changes what the guest
// sees, only when the host gets round to it.
type Pacer struct {
	vax   *machine.Machine
	sleep func(time.Duration)

	start time.Time
	slice sbi.Cycle
	// due is the time, from start, until which the cycles charged so far should last.
	due       time.Duration
	timer     *time.Timer
	suspended time.Duration

	worked    bool // there has been more than ticks since the last sleep
	idleSince time.Duration
}

// New returns a Pacer whose time starts now. It needs Attach before it can run a machine.
func New() *Pacer {
	return &Pacer{start: time.Now(), slice: minSlice, timer: time.NewTimer(machine.Forever)}
}

// Attach gives the Pacer its machine, and a function that sleeps. That function does whatever
// the host must do first, such as showing output, and then calls Sleep.
func (p *Pacer) Attach(vax *machine.Machine, sleep func(time.Duration)) { p.vax, p.sleep = vax, sleep }

// Now returns the time since the machine was made.
func (p *Pacer) Now() time.Duration { return time.Since(p.start) }

// Elapsed is Now for the guest's clocks. It includes time for which the host
// was suspended, which on most hosts only the wall clock shows.
func (p *Pacer) Elapsed() time.Duration {
	t := time.Now()
	steady := t.Sub(p.start)
	if gap := t.Round(0).Sub(p.start) - steady - p.suspended; gap > minSuspension {
		p.suspended += gap
	}
	return steady + p.suspended
}

// Slice returns how many cycles to run before the host is served again.
func (p *Pacer) Slice() sbi.Cycle { return p.slice }

// Restart forgets how far the machine is ahead of the wall, or behind it.
func (p *Pacer) Restart() { p.due = p.Now() }

// adapt is told how long a whole slice took.
func (p *Pacer) adapt(took time.Duration) {
	switch {
	case took < sliceTime/2:
		p.slice = min(2*p.slice, maxSlice)
	case took > 2*sliceTime:
		p.slice = max(p.slice/2, minSlice)
	}
}

// charge says that cycles have passed which should take their time on the wall.
// Time that was not used is kept for up to credit.
func (p *Pacer) charge(cycles sbi.Cycle, credit time.Duration) {
	p.due = max(p.due+cycles.Duration(), p.Now()-credit)
}

// ahead returns how far the charged cycles have run ahead of the wall.
func (p *Pacer) ahead() time.Duration { return p.due - p.Now() }

// Sleep waits for a time, until the console's deadline, or until it is woken.
func (p *Pacer) Sleep(d time.Duration, wake <-chan struct{}) {
	if deadline, ok := p.vax.Console.Deadline(); ok {
		d = min(d, time.Until(deadline))
	}
	if now := p.Now(); p.worked {
		p.worked, p.idleSince = false, now
	} else if now-p.idleSince > idleAfter {
		d = max(d, idleSleep)
	}
	p.timer.Reset(d)
	select {
	case <-p.timer.C:
	case <-wake:
		p.timer.Stop()
		p.worked = true
	}
}
