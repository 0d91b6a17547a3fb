package cpu

import (
	"encoding/binary"
	"slices"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/mem"
	"github.com/vax11/vax11/sbi"
)

// The VAX has no instruction that waits, so an idle guest is recognised by what it does. A probe
// follows the guest through some event points, with every reference on the slow path. The guest
// is idle if it comes back to the same registers and memory, and has changed no device.
//
// Now and then the registers are sampled. If they have not changed, a quick probe follows, which
// gives up at the first store. A thorough one keeps what is overwritten, so the loop may call
// procedures, or take a lock and drop it. That costs more, so it is made only in the loop where
// the guest last idled, or once in a long while.
//
// The schedule is in cycles, so it is the same on either engine, and when stepping.
const (
	firstSample = 200 * micro.InstructionCycles
	// A probe looks for a loop of up to shortLap event points, then for one twice as long, and so on.
	// After the first two it goes on only if the guest has gone without idling for long enough.
	shortLap, longestLap = 16, 4096
	// The slow path is about fifty times slower than compiled code. To keep
	// its cost to a busy guest well under 1%, thorough probes get one cycle in this many.
	probeShare = 16384
	// A loop that is still running this long after it was last idle has found work of its own.
	forgetLoop = sbi.Second

	// While time is modelled every instruction ends at an event point. Samples
	// come sooner, as an idle loop counts as work in the statistics until it is found.
	timedFirstSample, timedLastSample = 100, 2000
	timedShortLap                     = 4 * shortLap
	timedProbeShare                   = 128
	loopSize                          = 32 // bytes
)

// IdleState is the schedule of the search for an idle loop.
type IdleState struct {
	Next sbi.Cycle // when the next sample is due
	Busy sbi.Cycle // when the guest last idled or wrote to a device
	// Paid is when the next thorough probe can be afforded, and PaidLong the next that goes beyond freeLap.
	Paid, PaidLong sbi.Cycle
	Sample         [isa.AP]uint32
	Since          sbi.Cycle // when the guest started, or a thorough probe last found a new loop

	Idled sbi.Cycle // when it last idled
	Place uint32    // the PC at which it did
	Loop  PlaceSet  // the event points of that loop
	Lap   int       // how many there were
}

// PlaceSet is a Bloom filter of places in a program. The same procedure is another place at another depth of the stack.
type PlaceSet [32]uint32

func place(sp, pc uint32) (word, mask uint32) {
	const goldenRatio = 0x9E3779B1 // spreads a number's bits
	hash := (sp*goldenRatio ^ pc) * goldenRatio
	return hash >> 27, 1<<(hash>>22&31) | 1<<(hash>>17&31) | 1<<(hash>>12&31)
}

func (s *PlaceSet) add(sp, pc uint32) {
	word, mask := place(sp, pc)
	s[word] |= mask
}

func (s *PlaceSet) holds(m *moment) bool {
	word, mask := place(m.regs[isa.SP], m.regs[isa.PC])
	return s[word]&mask == mask
}

// IdleProbe is how far a probe has got.
type IdleProbe struct {
	Began sbi.Cycle
	Lap   int // the most event points that it will pass before it takes a new start
	// Thorough says that it goes on past a store, and Familiar that it started in the loop where the guest last idled.
	Thorough, Familiar bool
	// Settled says that it has taken a new start because only memory differed.
	Settled bool

	// The rest is since the start.
	Points int // event points passed
	Places PlaceSet
	Start  [isa.PC + 1]uint32
	PSL    isa.PSL
	Stacks [5]uint32
	// Changed says that the guest has made a change that cannot be undone or followed,
	// Polled that it has read a device, and Open that it has let interrupts in.
	Changed, Polled, Open bool
	// Written is what the first Writes longwords that it has written held before.
	Written [128]Longword
	Writes  int
}

// Longword is an aligned longword of memory.
type Longword struct {
	At    sbi.Addr
	Value uint32
}

func longwordAt(ram *mem.RAM, pa sbi.Addr) Longword {
	return Longword{pa, binary.LittleEndian.Uint32(ram.Bytes()[pa:])}
}

// isPossible is for a probe from a snapshot.
func (p *IdleProbe) isPossible(ram *mem.RAM) bool {
	return p.Writes >= 0 && p.Writes <= len(p.Written) && p.Lap >= 0 && p.Lap <= longestLap &&
		!slices.ContainsFunc(p.Written[:p.Writes], func(l Longword) bool { return !ram.Holds(l.At, 4) })
}

// idleSearch looks for idle loops. The processor calls check at each event point,
// and tells it of every store and device reference on the slow path.
type idleSearch struct {
	IdleState
	probing bool
	probe   IdleProbe
}

// moment is the processor at an event point.
type moment struct {
	now    sbi.Cycle
	regs   [isa.PC + 1]uint32
	psl    isa.PSL
	stacks [5]uint32
	timed  bool
}

// check returns Idle or Finished if it has found a loop, and otherwise running.
// The guest is disturbed if an event has just fired or an interrupt been taken.
func (w *idleSearch) check(now sbi.Cycle, s *micro.State, ram *mem.RAM, timed, disturbed bool) Stop {
	if !w.probing && now < w.Next {
		return running
	}
	m := &moment{now, [isa.PC + 1]uint32(s.R[:]), s.PSL() | s.Flags.Get(), [5]uint32(s.R[micro.Stacks:]), timed}
	switch {
	case !w.probing:
		if w.sample(m, disturbed); !w.probing {
			w.postpone(m)
		}
	case disturbed || w.probe.Changed:
		w.postpone(m)
	default:
		return w.follow(m, ram)
	}
	return running
}

// sample starts a probe if the guest may be in a loop. Back in the one where it last idled, one sample is enough.
func (w *idleSearch) sample(m *moment, disturbed bool) {
	sample, p := [isa.AP]uint32(m.regs[:]), &w.probe
	repeated := sample == w.Sample || m.timed && m.regs[isa.PC]-w.Place+loopSize < 2*loopSize
	w.Sample, p.Familiar = sample, w.Loop.holds(m)
	overdue := m.now-w.Idled >= longestSlice && m.now >= w.Paid
	if w.probing = (repeated || overdue || p.Familiar) && !disturbed; !w.probing {
		return
	}
	p.Began, p.Lap, p.Thorough, p.Settled = m.now, m.firstLap(), overdue || p.Familiar, false
	if p.Familiar {
		p.Lap = min(max(p.Lap, w.Lap), longestLap)
	}
	p.start(m)
}

func (m *moment) firstLap() int {
	if m.timed {
		return timedShortLap
	}
	return shortLap
}

// freeLap is the longest loop that any thorough probe looks for.
func (m *moment) freeLap() int { return 2 * m.firstLap() }

// start makes this the state that the guest has to come back to.
func (p *IdleProbe) start(m *moment) {
	p.Start, p.PSL, p.Stacks = m.regs, m.psl, m.stacks
	p.Points, p.Writes, p.Places = 0, 0, PlaceSet{}
	p.Changed, p.Polled, p.Open = false, false, false
}

// follow takes a probe past an event point.
func (w *idleSearch) follow(m *moment, ram *mem.RAM) Stop {
	p := &w.probe
	p.pass(m.regs[isa.SP], m.regs[isa.PC], m.psl)
	switch back := m.regs == p.Start && m.psl == p.PSL && m.stacks == p.Stacks; {
	case back && !slices.ContainsFunc(p.Written[:p.Writes], func(old Longword) bool { return longwordAt(ram, old.At) != old }):
		// Look again straight after the wait, since most events give the guest no work.
		w.probing, w.Busy, w.Next, w.Idled = false, m.now, m.now, m.now
		w.Place, w.Loop, w.Lap = m.regs[isa.PC], p.Places, p.Points
		if p.Writes > 0 && !p.Familiar {
			w.Since = m.now
		}
		if !p.Open && !p.Polled {
			return Finished
		}
		return Idle
	case back && !p.Settled: // the first lap writes over what an interrupt left on the stack
		p.Settled = true
		p.start(m)
	case !p.Familiar && m.regs[isa.PC] == w.Place && w.Loop.holds(m): // it has just run out of work
		p.Familiar, p.Thorough = true, true
		p.start(m)
	case p.Points < p.Lap:
	case p.Thorough && p.Lap < longestLap && (p.Lap < m.freeLap() || m.now >= w.PaidLong && w.price(m) < m.now-w.Idled):
		p.Lap = min(max(2*p.Lap, shortLap), longestLap)
		p.start(m)
	default:
		w.postpone(m)
	}
	return running
}

func (p *IdleProbe) pass(sp, pc uint32, psl isa.PSL) {
	p.Points++
	p.Places.add(sp, pc)
	p.Open = p.Open || psl&isa.PSLIPL != isa.PSLIPL
}

// passes is a short cut for check, at an undisturbed event point. It takes a probe past it and returns
// true, unless there may be something to decide.
func (w *idleSearch) passes(s *micro.State, pc uint32) bool {
	p := &w.probe
	if !w.probing || p.Changed || p.Points+1 >= p.Lap || !p.Familiar && pc == w.Place ||
		pc == p.Start[isa.PC] && [isa.PC]uint32(s.R[:]) == [isa.PC]uint32(p.Start[:]) {
		return false
	}
	p.pass(s.R[micro.SP], pc, s.PSL())
	return true
}

// price returns the time of which the probe so far is its proper share.
func (w *idleSearch) price(m *moment) sbi.Cycle {
	if m.timed {
		return (m.now - w.probe.Began) * timedProbeShare
	}
	return (m.now - w.probe.Began) * probeShare
}

// postpone ends any probe. The longer the guest has been busy, the later the next sample.
func (w *idleSearch) postpone(m *moment) {
	if p := &w.probe; w.probing && p.Thorough {
		// A guest that has only just started, or found a new way to wait, is soon looked at again.
		w.Paid = m.now + min(w.price(m)*sbi.Cycle(m.freeLap())/sbi.Cycle(max(p.Lap, m.freeLap())), (m.now-w.Since)/2)
		if p.Lap > m.freeLap() {
			w.PaidLong = max(w.PaidLong, m.now+w.price(m))
		}
		if p.Familiar && p.Points >= p.Lap && m.now-w.Idled >= forgetLoop {
			w.Loop = PlaceSet{}
		}
	}
	w.probing, w.Next = false, m.now+min(firstSample+(m.now-w.Busy)/2, longestSlice)
	if m.timed {
		w.Next = m.now + min(timedFirstSample+(m.now-w.Busy)/8, timedLastSample)
	}
}

// restart is told that there are loops yet to be found, in a new program or among other event points.
func (w *idleSearch) restart(now sbi.Cycle) { w.Since, w.Paid, w.PaidLong = now, now, now }

// noteSkip is told of time that was skipped, which must not count as time for which the guest has been busy.
func (w *idleSearch) noteSkip(d sbi.Cycle) {
	w.Busy, w.Idled = w.Busy+d, w.Idled+d
	w.Next = max(w.Next, w.Busy)
}

// noteStore is told that the processor is about to write n bytes of memory.
func (w *idleSearch) noteStore(ram *mem.RAM, pa sbi.Addr, n int) {
	p := &w.probe
	for at := pa &^ 3; w.probing && !p.Changed && at < pa+sbi.Addr(n); at += 4 {
		switch {
		case slices.ContainsFunc(p.Written[:p.Writes], func(l Longword) bool { return l.At == at }):
		case !p.Thorough || p.Writes == len(p.Written):
			p.Changed = true
		default:
			p.Written[p.Writes] = longwordAt(ram, at)
			p.Writes++
		}
	}
}

// noteChange is told that a processor register has been changed, or that something else has written memory.
func (w *idleSearch) noteChange() { w.probe.Changed = true }

// noteRead is told of a read of a device's register, which is steady if reading it
// has no effect and only an event or input can change it.
func (w *idleSearch) noteRead(steady bool) {
	w.probe.Polled, w.probe.Changed = true, w.probe.Changed || !steady
}

// noteWrite is told of a write to a device. Most waits begin with one, so a sample follows soon.
func (w *idleSearch) noteWrite(now sbi.Cycle) {
	w.probe.Changed, w.Busy, w.Next = true, now, now+firstSample
}
