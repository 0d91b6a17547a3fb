package debug

import (
	"cmp"
	"slices"

	"github.com/vax11/vax11/cpu"
)

// runState says whether the processor is to be run, and what has become of its program.
type runState struct {
	running     bool
	ended       bool
	finished    bool
	disturbance Disturbance
}

// A Stop says why the processor has stopped of its own accord. One field is set.
type Stop struct {
	Hits    []Hit          // the breakpoints and watchpoints that it reached
	Halt    *cpu.HaltCause // a HALT instruction, or an error that it cannot go on from
	Arrival *Arrival       // the end of a Move
}

// Running reports whether the processor is to be run.
func (d *Debugger) Running() bool { return d.run.running }

// Ended reports whether the program has halted itself, or none has been started.
func (d *Debugger) Ended() bool { return d.run.ended }

// Finished reports whether the program is in a loop that nothing can end.
func (d *Debugger) Finished() bool { return d.run.finished }

// Live reports whether there is a system that could have unsaved work.
// Stand-alone programs have none, and they never turn mapping on.
func (d *Debugger) Live() bool { return d.mapped() && !d.run.ended && !d.run.finished }

// Continue lets the processor run.
func (d *Debugger) Continue() {
	d.run, d.search = runState{running: true}, nil
	d.BeginSteps()
}

// Halt stops the processor, and brings the file of any trace up to date.
func (d *Debugger) Halt() {
	d.run.running = false
	d.endMotion()
	d.flushTrace()
}

// BeginSteps must be called before a series of calls to Step. The processor will
// pass over a breakpoint at PC only if that breakpoint has just been reported.
func (d *Debugger) BeginSteps() {
	d.FollowKernel()
	if d.now() != d.reported {
		d.cpu.Rearm()
	}
	for i := range d.points {
		d.points[i].pending = nil // what was written while it was halted does not count
	}
}

// Step executes one instruction. It returns nil unless there is a reason to stop.
func (d *Debugger) Step() *Stop {
	d.run.ended, d.search = false, nil
	if d.cpu.Step() == cpu.Halted {
		return d.Stopped(cpu.Halted)
	}
	// The processor's Step passes over breakpoints, so look for one where it ended.
	return d.Stopped(cpu.Breakpoint)
}

// Stopped takes the result of the processor's Run. It returns nil if the
// processor is to go on, as it is when a breakpoint's condition is false.
func (d *Debugger) Stopped(why cpu.Stop) *Stop {
	d.noticePresent()
	d.FollowKernel()
	switch why {
	case cpu.Finished:
		d.run.finished = true
	case cpu.Halted:
		cause := d.cpu.HaltCause()
		if cause.Code != cpu.HaltInstruction {
			d.Disturb(AfterErrorHalt)
		}
		d.Disturb(AfterHalt)
		d.Halt()
		d.run.ended = true
		return &Stop{Halt: &cause}
	case cpu.Breakpoint, cpu.Watchpoint:
		return d.haltFor(d.hits(why == cpu.Breakpoint))
	}
	return nil
}

// Poll returns a Stop if a device has written to watched memory. That can happen
// while the guest is idle, when there is no call of Run to return it.
func (d *Debugger) Poll() *Stop {
	if !d.run.running {
		return nil
	}
	return d.haltFor(d.hits(false))
}

func (d *Debugger) haltFor(hits []Hit) *Stop {
	if hits == nil {
		return nil
	}
	if hits = slices.DeleteFunc(hits, func(h Hit) bool { return h.Point.Owner == Stepping }); len(hits) == 0 {
		return d.pursue()
	}
	d.Halt()
	return &Stop{Hits: hits}
}

// Initialize resets the processor. A breakpoint at PC will be reported again.
func (d *Debugger) Initialize() {
	d.cpu.Initialize()
	d.reported = moment{}
}

// End halts the processor, and notes that its program will not be continued.
func (d *Debugger) End() {
	d.endMotion()
	d.run = runState{ended: true, disturbance: d.run.disturbance}
}

// Restored notes that the processor holds a halted program from a snapshot.
func (d *Debugger) Restored() {
	d.endMotion()
	d.run, d.selected = runState{}, selection{}
}

// A Disturbance is something that makes it unsafe, or pointless, to continue a
// halted system. Halting, looking, stepping and breakpoints disturb nothing.
type Disturbance uint8

// The disturbances. NoSystem means that none was running, or that it has shut down.
const (
	Undisturbed Disturbance = iota
	NoSystem
	AfterDeposit
	AfterErrorHalt
	AfterHalt
	AfterPowerFailure
	AfterBoot
	AfterInitialize
	AfterLoad
	AfterStart
	AfterUnjam
)

// String returns words that can end a sentence.
func (d Disturbance) String() string {
	return [...]string{
		NoSystem: "with no system running", AfterDeposit: "after DEPOSIT", AfterErrorHalt: "after an error halt",
		AfterHalt: "after a HALT instruction", AfterPowerFailure: "after a power failure", AfterBoot: "after BOOT", AfterInitialize: "after INITIALIZE",
		AfterLoad: "after LOAD", AfterStart: "after START", AfterUnjam: "after UNJAM",
	}[d]
}

// Disturbance returns the first one since the processor last ran.
func (d *Debugger) Disturbance() Disturbance {
	switch {
	case d.run.running:
		return Undisturbed
	case d.run.disturbance == Undisturbed && !d.Live():
		return NoSystem
	}
	return d.run.disturbance
}

// Disturb records what a client is about to do. If that fails, it calls undo.
// The past cannot be disturbed, so this leaves it.
func (d *Debugger) Disturb(why Disturbance) (undo func()) {
	d.ToPresent()
	if why == AfterDeposit || why == AfterBoot || why == AfterLoad {
		d.cpu.NoteOperator()
	}
	before := d.run.disturbance
	if !d.Live() {
		why = NoSystem
	}
	d.run.disturbance = cmp.Or(before, why)
	return func() { d.run.disturbance = before }
}
