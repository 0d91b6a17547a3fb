package cpu

import (
	"slices"
	"unsafe"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/timing"
	"github.com/vax11/vax11/mem"
	"github.com/vax11/vax11/sbi"
)

// Position is a place between two instructions of a Recording. It counts the
// instructions since the recording began, and one that faults counts too.
type Position uint64

// Recording is the past of a processor and its memory.
//
// It is a series of segments. Each begins with a keyframe, which is the processor's
// state and the changes to memory since the last one, and has a log of all that
// then reached the processor from outside: interrupts, the values of device
// registers, and DMA. Any moment is reached by running on from a keyframe.
//
// The devices take no part in that. They wait in the present, so looking at the
// past cannot write to a disk or send anything, and a new device needs nothing from us.
type Recording struct {
	cpu      *CPU
	segments []*segment // the oldest first
	memory   *mem.Shadow
	store    blockStore
	size     int // of the segments that are complete
	limit    int

	at   Position
	base Position // at, less the processor's own count
	now  sbi.Cycle

	writer // the last segment's log, while that is growing
	replay replay
}

// A segment is a keyframe, and what followed it.
type segment struct {
	keyframe
	changes mem.Changes // to memory, since the keyframe before
	// afterChange says that the operator changed the processor, so the segment before does not lead here.
	afterChange bool
	log
}

// A keyframe is the processor at one moment.
type keyframe struct {
	at    Position
	now   sbi.Cycle
	timed bool
	sizes timing.Config
	state State
}

func (k *keyframe) size() int {
	n := int(unsafe.Sizeof(*k))
	if t := k.state.Timed; t != nil {
		const perProcess = 64
		n += int(unsafe.Sizeof(*t)) + 4*len(t.Model.Cache) + 16*len(t.Model.Translations) + perProcess*len(t.Usage.Processes)
	}
	return n
}

func (s *segment) size() int { return s.keyframe.size() + len(s.changes) + s.log.size() }

// Record begins a recording, which drops its oldest part to stay within limit
// bytes. If one is in progress, only its limit changes.
func (c *CPU) Record(limit int) *Recording {
	if c.recording == nil {
		c.recording = &Recording{cpu: c, memory: mem.NewShadow(c.ram), store: blockStore{byData: map[string]*block{}}}
		c.recording.cut()
	}
	c.recording.limit = limit
	return c.recording
}

// StopRecording returns to the present, and forgets the past.
func (c *CPU) StopRecording() {
	if c.recording != nil {
		c.recording.ToPresent()
		c.recording = nil
	}
}

// Recording returns the one in progress, or nil.
func (c *CPU) Recording() *Recording { return c.recording }

// Position returns where the processor is.
func (r *Recording) Position() Position { return r.at }

// Extent returns the oldest position that can be reached, and the present one.
func (r *Recording) Extent() (oldest, present Position) {
	if r.replay.active {
		return r.segments[0].at, r.last().at
	}
	return r.segments[0].at, r.at
}

// Size returns how many bytes the recording holds, and how many it may.
func (r *Recording) Size() (size, limit int) {
	return r.cpu.ram.Size() + r.size + r.store.size + r.writer.size(), r.limit
}

func (r *Recording) last() *segment { return r.segments[len(r.segments)-1] }

func (r *Recording) keyframe(now sbi.Cycle) keyframe {
	return keyframe{r.at, now, r.cpu.timed(), r.cpu.config.Timing, r.cpu.Snapshot()}
}

// cut ends the last segment, and begins another.
func (r *Recording) cut() {
	c := r.cpu
	if len(r.segments) > 0 {
		r.last().log = r.clone()
		r.size += r.last().size()
	}
	r.now = c.bus.Clock.Now()
	r.segments = append(r.segments, &segment{keyframe: r.keyframe(r.now), changes: r.memory.Update(), afterChange: r.changed()})
	r.halted = r.halted && !r.changed()
	r.reset(r.at, r.now)
	r.left = c.outline()
	c.resetTLB() // as a replay starts with, in case the guest has left a stale translation in it
	for size, limit := r.Size(); size > limit && len(r.segments) > 2; size, _ = r.Size() {
		r.size -= r.segments[0].size()
		r.store.release(r.segments[0].blocks)
		r.segments = slices.Delete(r.segments, 0, 1)
	}
}

// A segment ends once replaying it would take some ten milliseconds. That is
// reckoned in cycles of fast mode on the native engine, and so the same in every run.
const (
	segmentWork = 8 << 20 * micro.InstructionCycles

	portableWork = 4 // for each cycle
	timedWork    = 8
	routineWork  = 250  // for each instruction that is a routine
	entryWork    = 1000 // for each event in the log
	stepWork     = 250  // for each instruction that must be stepped to reach one
	byteWork     = 2    // for each byte of DMA
)

// charge adds the work of replaying what the processor has just done.
func (r *Recording) charge(cycles sbi.Cycle, routines uint64) {
	if r.cpu.timed() {
		cycles *= timedWork
	} else if r.cpu.Engine() == Portable {
		cycles *= portableWork
	}
	r.work += int(cycles) + routineWork*int(routines)
}

func (r *Recording) full() bool {
	// A keyframe compares all of memory, so a large machine has fewer.
	return r.work >= max(segmentWork, r.cpu.ram.Size())
}

// An outline is enough of the processor to tell whether SetReg or SetPSL has changed it.
type outline struct {
	regs [isa.PC + 1]uint32
	psl  isa.PSL
}

func (c *CPU) outline() outline { return outline{[isa.PC + 1]uint32(c.s.R[:]), c.PSL()} }

// changed reports whether anything but running has changed the processor.
func (r *Recording) changed() bool { return r.touched || r.left != r.cpu.outline() }

// touch is told of a change to the processor that is not part of an instruction.
func (c *CPU) touch() {
	if r := c.recorder(); r != nil && r.phase == stopped {
		r.touched = true
	}
}

// NoteOperator says that what is written to memory before the processor next runs is the operator's doing.
func (c *CPU) NoteOperator() {
	if r := c.recorder(); r != nil {
		r.byOperator = true
	}
}

// recorder returns the recording, if there is one and it is in the present.
func (c *CPU) recorder() *Recording {
	if r := c.recording; r != nil && !r.replay.active {
		return r
	}
	return nil
}

// count is the processor's own count of what a Position counts.
func (c *CPU) count() Position { return Position(c.counts.Instructions + c.unissued) }

// tally brings the position up to date, between instructions.
func (r *Recording) tally() {
	r.cpu.countInstructions()
	r.at, r.now = r.base+r.cpu.count(), r.cpu.s.Now()
}

// run is Run, in slices that let a segment end.
func (r *Recording) run(until sbi.Cycle) Stop {
	const slice = 1 << 18 // instructions
	if r.replay.active {
		return r.replayOn(slice, true)
	}
	for {
		if stop := r.live(func() Stop { return r.cpu.run(min(until, r.now+slice*micro.InstructionCycles)) }); stop != Elapsed || r.now >= until {
			return stop
		}
	}
}

func (r *Recording) step() Stop {
	if r.replay.active {
		return r.replayOn(1, false)
	}
	return r.live(r.cpu.step)
}

// live records a call that runs the processor.
func (r *Recording) live(run func() Stop) Stop {
	c := r.cpu
	if now := c.bus.Clock.Now(); r.changed() || r.full() {
		r.cut()
	} else if now != r.now {
		r.addStopped(skipEntry).number(uint64(now - r.now))
		r.now = now
	}
	r.base, r.phase, r.byOperator = r.at-c.count(), executing, false
	began, routines := r.now, c.routines
	stop := run()
	r.tally()
	r.charge(r.now-began, c.routines-routines)
	r.phase, r.left, r.halted = stopped, c.outline(), stop == Halted
	r.atEventPoint = r.lastEventPoint == r.now
	return stop
}

// ask has f use a device, and records the answer. In the past it gives that answer again instead.
func (c *CPU) ask(f func() (uint32, bool)) (uint32, bool) {
	r := c.recording
	switch {
	case r == nil:
		return f()
	case r.replay.active:
		return r.answer()
	case r.phase != executing:
		return f()
	}
	r.phase = asking
	v, ok := f()
	r.phase = executing
	r.answers.kind(answerEntry).number(uint64(v)<<1 | uint64(micro.Bit(ok)))
	return v, ok
}

// fireEvents fires the clock's events at an event point.
func (c *CPU) fireEvents(now sbi.Cycle) {
	r := c.recording
	if r == nil {
		c.bus.Clock.AdvanceTo(now)
		return
	}
	r.phase, r.lastEventPoint = firing, now
	c.bus.Clock.AdvanceTo(now)
	r.phase = executing
}

// recordInterrupt is told that the processor is about to take one.
func (c *CPU) recordInterrupt(level sbi.IPL) {
	if r := c.recording; r != nil {
		r.addAtTime(interruptEntry, c.s.Now()).number(uint64(level))
	}
}

// eventDue reports whether a long instruction is to pause for an event at time t.
func (c *CPU) eventDue(t sbi.Cycle) bool {
	r := c.recording
	if r != nil && r.replay.active {
		return r.replay.next.kind == pauseEntry && r.replay.next.time == t
	}
	due := c.bus.Clock.Next() <= t
	if due && r != nil {
		r.addAtTime(pauseEntry, t)
	}
	return due
}

// addOutside begins an entry for something that a device or the operator has done.
// It returns nil if the processor did it, and so will do it again by itself.
func (r *Recording) addOutside(kind entryKind) *stream {
	switch r.phase {
	case stopped:
		return r.addStopped(kind)
	case firing:
		return r.addAtTime(kind, r.lastEventPoint)
	case asking:
		return r.answers.kind(kind)
	}
	return nil
}

func (r *Recording) addStopped(kind entryKind) *stream {
	if r.atEventPoint {
		return r.addAtTime(kind, r.now)
	}
	return r.addAtPosition(kind, r.at)
}

// recordWrite is told after anything but a store has written memory.
func (c *CPU) recordWrite(pa sbi.Addr, n int) {
	r := c.recorder()
	if r == nil {
		return
	}
	kind := writeEntry
	if r.byOperator {
		kind = depositEntry
	}
	s, data := r.addOutside(kind), c.ram.Bytes()[pa:][:n]
	if s == nil {
		c.recordStore(pa, n)
		return
	}
	s.number(uint64(pa)).number(uint64(n))
	if r.work += byteWork * n; n < minBlock {
		*s = append(*s, data...)
	} else {
		s.number(uint64(len(r.blocks)))
		r.blocks = append(r.blocks, r.store.hold(data))
	}
}

// recordTransfer is told of DMA while time is modelled, since it competes for the SBI.
func (c *CPU) recordTransfer(d sbi.DMA) {
	if r := c.recorder(); r != nil {
		if s := r.addOutside(transferEntry); s != nil {
			s.transfer(d)
		}
	}
}

// An intervention is what an Interceptor did: the state that it left, and what it wrote.
type intervention struct {
	keyframe
	writes []write
}

type write struct {
	at   sbi.Addr
	data []byte
}

// recordStore is told of each store that does not go through the TLB.
func (c *CPU) recordStore(pa sbi.Addr, n int) {
	if c.intervening {
		c.recording.stores = append(c.recording.stores, write{pa, c.ram.Bytes()[pa:][:n]})
	}
}

// intervene calls the Interceptor. It is no part of the machine and cannot be
// asked again, so all that comes of it is kept, a page fault included.
func (r *Recording) intervene() (acted bool) {
	c := r.cpu
	r.tally()
	at, now, before := r.at, r.now, c.outline()
	acted, c.intervening, r.stores = true, true, r.stores[:0]
	c.catchFaults(func(c *CPU) { acted = c.askInterceptor() })
	c.intervening = false
	if r.tally(); r.now == now && c.outline() == before && len(r.stores) == 0 {
		return acted
	}
	done := intervention{keyframe: r.keyframe(r.now)}
	r.kept += done.size()
	r.work += byteWork * done.size()
	for _, w := range r.stores {
		done.writes = append(done.writes, write{w.at, slices.Clone(w.data)})
		r.kept += len(w.data) + int(unsafe.Sizeof(w))
	}
	r.addAtPosition(interventionEntry, at)
	r.interventions = append(r.interventions, done)
	return acted
}

// countFault counts, while time is modelled, an instruction that has faulted before the model heard of it.
func (c *CPU) countFault(op *micro.Op) {
	if op != nil {
		for op := range op.Earlier() {
			if op.Code.Is(micro.Timing) {
				return
			}
		}
	}
	c.unissued++
}
