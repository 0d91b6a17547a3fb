package cpu

import (
	"errors"
	"sort"

	"github.com/vax11/vax11/cpu/ipr"
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/sbi"
)

// ErrDiverged means that the processor has not done what it did when it was recorded.
var ErrDiverged = errors.New("this part of the past does not repeat; the program may have changed a page table without flushing the translation buffer")

// replay is a Recording's state while the processor is in the past.
type replay struct {
	active  bool
	present present
	buffer  []byte
	reader
}

// present is what the processor goes back to, besides the last keyframe.
type present struct {
	bus            *sbi.Bus
	interception   interception
	sampler        Sampler
	switches       uint64
	passBreakpoint bool
}

// reader is a place in a segment.
type reader struct {
	index    int
	rest     log
	next     stamp // of the first of rest.events
	diverged bool
	// byOperator says that the last write from outside was the operator's.
	byOperator bool
}

// A stamp says what an entry is, and when it is due.
type stamp struct {
	kind       entryKind
	byPosition bool
	time       sbi.Cycle
	at         Position
}

func (p *reader) takeStamp() {
	s, kind := &p.next, p.rest.events.takeKind()
	switch s.kind, s.byPosition = kind&^byPosition, kind&byPosition != 0; {
	case s.byPosition:
		s.at += Position(p.rest.events.takeNumber())
	case kind != noEntry:
		s.time += sbi.Cycle(p.rest.events.takeNumber())
	}
}

// InPast reports whether the processor and memory are at an earlier moment of a
// recording. Run and Step then replay it, and nothing else may change either.
func (c *CPU) InPast() bool { return c.recording != nil && c.recording.replay.active }

// iprOwner returns the device that answers to a processor register, or that did.
func (c *CPU) iprOwner(n ipr.Number) sbi.Registers {
	if c.InPast() {
		return c.recording.replay.present.bus.IPROwner(n)
	}
	return c.bus.IPROwner(n)
}

// Segments completes the recording so far, and returns how many of its segments begin at or before a position.
func (r *Recording) Segments(upTo Position) int {
	if !r.replay.active && (r.changed() || r.at != r.last().at || r.work > 0 || r.cpu.bus.Clock.Now() != r.last().now) {
		r.cut()
	}
	return min(r.find(upTo)+1, len(r.segments)-1) // the last is only the present
}

// find returns the last segment that begins at or before a position, or -1.
func (r *Recording) find(at Position) int {
	return sort.Search(len(r.segments), func(i int) bool { return r.segments[i].at > at }) - 1
}

// Rewind goes to the start of one of the segments that Segments has counted, and returns where it ends.
func (r *Recording) Rewind(index int) (end Position) {
	c, p := r.cpu, &r.replay
	if !p.active {
		p.active, p.index = true, len(r.segments)-1
		p.present = present{c.bus, c.interception, c.meter.sampler, c.switches, c.passBreakpoint}
		c.bus, c.interception, c.meter.sampler = sbi.New(), interception{}, nil
	}
	r.load(index)
	s := r.segments[index]
	p.reader = reader{index: index, rest: s.log, next: stamp{time: s.now, at: s.at}}
	p.takeStamp()
	return r.segments[index+1].at
}

// load gives the processor and memory a segment's keyframe.
func (r *Recording) load(index int) {
	from := r.replay.index
	for _, s := range r.segments[min(from, index)+1 : max(from, index)+1] {
		r.memory.Toggle(s.changes)
	}
	r.memory.PutBack(r.cpu.invalidate)
	r.loadProcessor(&r.segments[index].keyframe)
}

func (r *Recording) loadProcessor(k *keyframe) {
	c := r.cpu
	_ = c.bus.Restore(sbi.State{Now: k.now}) // both are our own, and so possible
	if k.sizes != c.config.Timing {
		c.SetTiming(k.sizes)
	}
	c.SetTimed(k.timed)
	_ = c.load(k.state)
	r.at, r.now = k.at, k.now
}

// ToPresent leaves the past, if the processor is there.
func (r *Recording) ToPresent() {
	c, p := r.cpu, r.replay.present
	if !r.replay.active {
		return
	}
	c.meter.sampler = p.sampler
	r.load(len(r.segments) - 1)
	c.bus, c.interception, c.switches, c.passBreakpoint = p.bus, p.interception, p.switches, p.passBreakpoint
	r.replay = replay{}
}

// Seek goes to a position, or as near as the recording reaches. It stops for no breakpoint or watchpoint.
func (r *Recording) Seek(to Position) error {
	r.Segments(to)
	oldest, present := r.Extent()
	if to = max(to, oldest); to >= present {
		r.ToPresent()
		return nil
	}
	r.Rewind(r.find(to))
	for {
		if stop, err := r.Forward(to); stop == Elapsed || err != nil {
			return err
		}
	}
}

// Forward replays as far as a position, which must not be beyond the end of the segment, and then
// returns Elapsed. It returns sooner for a breakpoint, a watchpoint or Yield.
func (r *Recording) Forward(to Position) (Stop, error) { return r.forward(to, true) }

// WrittenByOperator reports whether the last write from outside that was replayed was the operator's.
func (r *Recording) WrittenByOperator() bool { return r.replay.byOperator }

func (r *Recording) forward(to Position, breakpoints bool) (Stop, error) {
	for stop := running; ; stop = r.advance(to, breakpoints) {
		switch stop = max(stop, r.settle()); {
		case r.replay.diverged || r.at == r.segments[r.replay.index+1].at && !r.endsAsRecorded():
			return Elapsed, ErrDiverged
		case stop != running:
			return stop, nil
		case r.at >= to:
			return Elapsed, nil
		}
	}
}

func (r *Recording) endsAsRecorded() bool {
	p := &r.replay
	next := r.segments[p.index+1]
	return len(p.rest.answers) == 0 && (next.afterChange || r.cpu.outline() == outline{next.state.R, next.state.PSL})
}

// replayOn is Run or Step in the past. It goes on by up to count instructions.
func (r *Recording) replayOn(count Position, breakpoints bool) Stop {
	p := &r.replay
	stop, err := r.forward(min(r.at+count, r.segments[p.index+1].at), breakpoints)
	// After an error the next keyframe is as near as we can get.
	for ended := err != nil; ended || r.at >= r.segments[p.index+1].at; ended = false {
		if p.index+2 == len(r.segments) {
			if r.ToPresent(); r.halted {
				return Halted
			}
			return max(stop, Yielded)
		}
		r.Rewind(p.index + 1)
		stop = max(stop, r.settle())
	}
	return max(stop, Elapsed)
}

// due reports whether the next entry belongs here.
func (r *Recording) due() bool {
	s := &r.replay.next
	late := s.byPosition && r.at > s.at || !s.byPosition && r.now > s.time
	if s.kind != noEntry && late {
		r.replay.diverged = true
	}
	return s.kind != noEntry && (s.byPosition && r.at == s.at || !s.byPosition && r.now == s.time)
}

// settle replays the entries that come before the next instruction.
func (r *Recording) settle() (stop Stop) {
	p := &r.replay
	for r.due() && (p.next.kind != interventionEntry || p.rest.interventions[0].at == r.at) {
		stop = max(stop, r.replayEntry())
	}
	return stop
}

func (r *Recording) replayEntry() Stop {
	c, p := r.cpu, &r.replay
	defer p.takeStamp()
	c.stop = running
	switch p.next.kind {
	case interruptEntry:
		level := sbi.IPL(p.rest.events.takeNumber())
		return r.execute(r.now, func(c *CPU) { c.interrupt(level) })
	case skipEntry:
		r.now += sbi.Cycle(p.rest.events.takeNumber())
		c.Skip(r.now)
	case interventionEntry:
		done := &p.rest.interventions[0]
		p.rest.interventions = p.rest.interventions[1:]
		for _, w := range done.writes {
			c.ram.Write(w.at, w.data)
		}
		stop := c.stop
		r.loadProcessor(&done.keyframe)
		return stop
	default:
		r.replayEffect(p.next.kind, &p.rest.events)
	}
	return c.stop
}

// replayEffect does what a device did.
func (r *Recording) replayEffect(kind entryKind, from *stream) {
	switch kind {
	case writeEntry, depositEntry:
		r.replay.byOperator = kind == depositEntry
		if pa, n := sbi.Addr(from.takeNumber()), from.takeNumber(); n < minBlock {
			r.cpu.ram.Write(pa, from.takeBytes(n))
		} else {
			r.replay.buffer = append(r.replay.buffer[:0], r.replay.rest.blocks[from.takeNumber()].data...)
			r.cpu.ram.Write(pa, r.replay.buffer)
		}
	case transferEntry:
		r.cpu.timer.Transfer(from.takeTransfer())
	}
}

// answer returns what a device said, after whatever else it did.
func (r *Recording) answer() (uint32, bool) {
	for answers := &r.replay.rest.answers; ; {
		switch kind := answers.takeKind(); kind {
		case noEntry:
			r.replay.diverged = true
			return 0, true
		case answerEntry:
			n := answers.takeNumber()
			return uint32(n >> 1), n&1 != 0
		default:
			r.replayEffect(kind, answers)
		}
	}
}

// overrun is more than the instructions that can come between two event points: a page of the shortest.
const overrun = 640

// advance runs towards a position or the next entry, whichever is sooner. Run can be
// told only a time, and goes on to an event point, so the last of the way is by steps.
func (r *Recording) advance(to Position, breakpoints bool) Stop {
	c, next, until := r.cpu, &r.replay.next, sbi.Never
	if next.byPosition {
		to = min(to, next.at)
	} else if next.kind != noEntry {
		until = next.time
	}
	if r.due() { // an Interceptor took the instruction's place
		return r.replayEntry()
	}
	least := (sbi.Cycle(to-r.at) - overrun) * micro.InstructionCycles
	if c.timed() {
		least = sbi.Cycle(to-r.at) - 1
	}
	if least <= 0 {
		return r.execute(r.now+1, func(c *CPU) {
			if !breakpoints || !c.breaksBeforeTraced() {
				c.execute(c.single())
			}
		})
	}
	before := r.now
	stop := r.execute(min(until, r.now+least), (*CPU).loop)
	if stop == running && r.now == before {
		r.replay.diverged = true
	}
	return stop
}

// execute calls f as Run would. It returns running unless there is something for a debugger to see.
func (r *Recording) execute(until sbi.Cycle, f func(*CPU)) Stop {
	c := r.cpu
	r.base, c.event = r.at-c.count(), false
	c.idle.probing, c.idle.Next = false, sbi.Never // the log says where the guest idled
	c.begin(until)
	c.catchFaults(f)
	stop := c.finish()
	if r.tally(); stop == Elapsed || stop == Halted {
		return running
	}
	return stop
}

// replayEventPoint takes the place of eventPoint. The log says when there is an interrupt.
func (c *CPU) replayEventPoint() {
	c.event, c.idle.Next = false, sbi.Never
	if c.schedule(); c.s.Now() >= c.until || c.s.Interrupted() {
		c.requestStop(Elapsed)
	}
}
