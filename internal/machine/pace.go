package machine

import (
	"time"

	"github.com/vax11/vax11/devices/clock"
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

	// A guest that has done nothing but count ticks for lullAfter sleeps for at
	// least lull at a time, since waking costs the host more than a tick does.
	lullAfter, lull = time.Second, 40 * time.Millisecond

	// minSuspension is the least jump of the wall clock that counts as time passing.
	minSuspension = 2 * time.Second

	// forever is a wait that only input ends.
	forever = time.Duration(1<<63 - 1)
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

	stirred    bool // there has been more than ticks since the last sleep
	stillSince time.Duration
}

func newPacer() *pacer {
	return &pacer{start: time.Now(), slice: minSlice, timer: time.NewTimer(forever)}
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
	p.due = max(p.due+duration(cycles), p.now()-credit)
}

// ahead returns how far the charged cycles have run ahead of the wall.
func (p *pacer) ahead() time.Duration { return p.due - p.now() }

// sleep waits for a time, or until it is woken.
func (p *pacer) sleep(d time.Duration, wake <-chan struct{}) {
	if now := p.now(); p.stirred {
		p.stirred, p.stillSince = false, now
	} else if now-p.stillSince > lullAfter {
		d = max(d, lull)
	}
	p.timer.Reset(d)
	select {
	case <-p.timer.C:
	case <-wake:
		p.timer.Stop()
		p.stirred = true
	}
}

func duration(c sbi.Cycle) time.Duration { return time.Duration(c) * clock.CycleTime }
func cycles(d time.Duration) sbi.Cycle   { return sbi.Cycle(d / clock.CycleTime) }
