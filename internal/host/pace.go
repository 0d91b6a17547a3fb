package host

import (
	"time"

	"github.com/vax11/vax11/machine"
	"github.com/vax11/vax11/sbi"
)

const (
	// sliceTime is how long the processor runs before the host is served again.
	sliceTime = time.Millisecond
	// A slice is counted in cycles, and adapts between these to take sliceTime.
	minSlice, maxSlice sbi.Cycle = 1 << 14, 1 << 18

	// window is how far ahead of the wall a paced machine may run.
	window = 10 * time.Millisecond
	// maxLag is how far behind the wall it may fall and still make up the time.
	maxLag = time.Second

	// A guest that has done nothing but count ticks for idleAfter sleeps for at
	// least idleSleep at a time, since waking costs the host more than a tick does.
	idleAfter, idleSleep = time.Second, 40 * time.Millisecond

	// minSuspension is the least jump of the wall clock that counts as time passing.
	minSuspension = 2 * time.Second
)

// pacer relates guest time to the wall's. It never changes what the guest
// sees, only when the host gets round to it.
type pacer struct {
	start time.Time
	slice sbi.Cycle
	// due is the time, from start, until which the cycles charged so far should last.
	due       time.Duration
	timer     *time.Timer
	suspended time.Duration

	worked    bool // there has been more than ticks since the last sleep
	idleSince time.Duration
}

func newPacer() *pacer {
	return &pacer{start: time.Now(), slice: minSlice, timer: time.NewTimer(machine.Forever)}
}

// now returns the time since the machine was made.
func (p *pacer) now() time.Duration { return time.Since(p.start) }

// elapsed is now for the guest's clocks. It includes time for which the host
// was suspended, which on most hosts only the wall clock shows.
func (p *pacer) elapsed() time.Duration {
	t := time.Now()
	steady := t.Sub(p.start)
	if gap := t.Round(0).Sub(p.start) - steady - p.suspended; gap > minSuspension {
		p.suspended += gap
	}
	return steady + p.suspended
}

// adapt is told how long a whole slice took.
func (p *pacer) adapt(took time.Duration) {
	switch {
	case took < sliceTime/2:
		p.slice = min(2*p.slice, maxSlice)
	case took > 2*sliceTime:
		p.slice = max(p.slice/2, minSlice)
	}
}

// charge says that cycles have passed which should take their time on the wall.
// Time that was not used is kept for up to credit.
func (p *pacer) charge(cycles sbi.Cycle, credit time.Duration) {
	p.due = max(p.due+cycles.Duration(), p.now()-credit)
}

// ahead returns how far the charged cycles have run ahead of the wall.
func (p *pacer) ahead() time.Duration { return p.due - p.now() }

// sleep waits for a time, or until it is woken.
func (p *pacer) sleep(d time.Duration, wake <-chan struct{}) {
	if now := p.now(); p.worked {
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
