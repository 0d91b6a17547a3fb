package cpu

import (
	"math/bits"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/portable"
	"github.com/vax11/vax11/sbi"
)

// Stop says why Run or Step returned.
type Stop uint8

// The reasons for stopping.
const (
	running Stop = iota
	// Elapsed means that the time, or the one instruction, has passed.
	Elapsed
	// Yielded means that an event or a device called Yield.
	Yielded
	// Idle means that the guest is in a loop that only an event or input can end.
	Idle
	// Finished means that it is in a loop that nothing can end.
	Finished
	// Halted means that the processor halted, for the reason that HaltCause gives.
	Halted
	// Breakpoint means that PC is at one; the next Run or Step goes past it.
	Breakpoint
	// Watchpoint means that the last instruction used something that is watched.
	Watchpoint
)

func (s Stop) String() string {
	return [...]string{"running", "elapsed", "yielded", "idle", "finished", "halted", "breakpoint", "watchpoint"}[s]
}

// Run runs the guest, firing the clock's events and taking interrupts, until
// the first event point at or after a time. Event points are fixed by the
// instruction stream, so where that time falls never changes a run.
func (c *CPU) Run(until sbi.Cycle) Stop {
	c.begin(until)
	for c.stop == running {
		c.guarded((*CPU).loop)
	}
	return c.finish()
}

// Step runs one instruction. If that ends at an event point, an interrupt may
// be taken after it.
func (c *CPU) Step() Stop {
	c.begin(sbi.Never)
	if !c.timed() {
		c.putOffProbe(c.now())
	}
	c.guarded(func(c *CPU) {
		c.debug.resuming = true
		c.execute(c.single())
	})
	for c.atEventPoint() && c.stop == running {
		c.guarded((*CPU).eventPoint)
	}
	if c.stop == Idle || c.stop == Finished {
		c.stop, c.event = running, false // whoever steps wants to see the loop
	}
	c.halt(Elapsed)
	return c.finish()
}

// Yield makes Run return at the next event point.
func (c *CPU) Yield() { c.halt(Yielded) }

// halt makes Run return, unless it already has a better reason to.
func (c *CPU) halt(why Stop) { c.stop = max(c.stop, why) }

// Skip moves time on to t while the guest idles, firing events on the way.
func (c *CPU) Skip(t sbi.Cycle) {
	idle := max(t-c.bus.Clock.Now(), 0)
	c.counts.IdleCycles += idle
	if c.timed() {
		c.meter.usage.Idle += idle
	}
	c.bus.Clock.AdvanceTo(t)
}

func (c *CPU) begin(until sbi.Cycle) {
	c.until, c.stop = until, running
	c.deadline, c.s.Budget = c.bus.Clock.Now(), 0
	c.counted, c.meter.accounted = c.deadline, c.deadline
	c.schedule()
}

func (c *CPU) finish() Stop {
	c.bus.Clock.Sync(c.now())
	c.count()
	return c.stop
}

// count brings the number of instructions up to date, from the time they took.
func (c *CPU) count() {
	if c.timed() {
		c.countTimed()
	} else {
		c.counts.Instructions += uint64(c.now()-c.counted) / micro.InstructionCycles
	}
	c.counted = c.now()
}

// now returns the time at the start of the block that is running.
func (c *CPU) now() sbi.Cycle { return c.deadline - sbi.Cycle(c.s.Budget) }

// schedule gives the engines a budget that lasts until something is due.
func (c *CPU) schedule() {
	now := c.now()
	c.s.Requests = c.bus.Requests() | c.regs.SISR
	c.deadline = max(now, min(c.bus.Clock.Next(), c.until, c.idle.Next, now+longestSlice))
	if c.s.Interrupted() {
		c.deadline = now
	}
	c.s.Budget = int32(c.deadline - now)
	if c.timed() {
		c.scheduleTimed(now)
	}
}

// syncClock lets a device see the time, in the middle of a block. What it does
// may bring an event or an interrupt forward, so this is an event point.
func (c *CPU) syncClock() {
	now := c.now()
	if c.op != nil {
		now += sbi.Cycle(c.op.Cost)
	}
	c.bus.Clock.Sync(now)
	c.event, c.leave = true, true
}

// guarded calls f, and takes the exception if a routine abandons its instruction.
func (c *CPU) guarded(f func(*CPU)) {
	defer func() {
		switch e := recover().(type) {
		case nil:
		case exception:
			c.abandon(c.op, e)
		default:
			panic(e)
		}
	}()
	f(c)
}

func (c *CPU) loop() {
	for op := c.next(); op != nil; op = c.next() {
		c.execute(op)
	}
}

// next returns the code at PC, after any event point and any fault in fetching
// it; or nil if it is time to stop.
func (c *CPU) next() (op *micro.Op) {
	for op == nil {
		if c.atEventPoint() {
			c.eventPoint()
		}
		switch {
		case c.stop != running:
			return nil
		case c.event && c.timed(): // taking an interrupt took long enough for more to fall due
		case c.divert.on && c.s.Mode() == isa.User:
			c.divertToKernel()
		case c.psl()&(isa.PSLT|isa.PSLTP|isa.PSLFPD) != 0 || c.debug.resuming:
			if !c.breaksAlone() {
				op = c.single()
			}
		default:
			op = c.block()
		}
	}
	return op
}

func (c *CPU) atEventPoint() bool { return c.event || c.s.Budget <= 0 && c.timed() }

// eventPoint fires the events that are due and takes an interrupt.
func (c *CPU) eventPoint() {
	c.event, c.op = false, nil
	c.s.Requests = c.bus.Requests() | c.regs.SISR
	now := c.now()
	if c.s.Budget > 0 && min(c.bus.Clock.Next(), c.idle.Next) > now && !c.s.Interrupted() && !c.idle.probing {
		c.schedule()
		return
	}
	disturbed := c.bus.Clock.Next() <= now
	c.bus.Clock.Sync(now) // so that the time an event sees does not depend on where Run has stopped
	c.bus.Clock.AdvanceTo(now)
	c.s.Requests = c.bus.Requests() | c.regs.SISR
	if c.s.Interrupted() {
		c.interrupt(sbi.IPL(bits.Len32(c.s.Requests) - 1))
		disturbed = true
	}
	c.watchForIdle(now, disturbed)
	if c.now() >= c.until && !c.idle.probing {
		c.halt(Elapsed)
	}
	c.schedule()
}

// execute runs from op, which may be nil, until the next instruction has to be
// looked up afresh.
func (c *CPU) execute(op *micro.Op) {
	for op != nil {
		op = portable.Run(&c.s, c.view(), op)
		if op.Code == micro.Enter {
			op = c.enter(op)
		} else {
			op = c.assist(op)
		}
	}
}

// assist does an operation that an engine could not, and returns the next.
func (c *CPU) assist(op *micro.Op) *micro.Op {
	c.op = op
	switch code := op.Code; {
	case code == micro.Routine:
		return c.callRoutine(op)
	case code.IsMemory():
		return c.reference(op)
	case code == micro.Dispatch, code == micro.Leave, code == micro.Poll:
		return c.exit(op, c.s.B(op))
	case code == micro.Jump, code.IsBranch():
		c.link(op)
		return c.exit(op, op.ImmB)
	case code == micro.Guard:
		return c.variant(op)
	case code.IsFloat():
		c.abandon(op, floatException(portable.Float(&c.s, op)))
	case code == micro.Fault:
		c.abandon(op, flowFault(sbi.Vector(op.ImmB), c.s.A(op)))
	case code == micro.Trap:
		c.trapped = micro.Arithmetic(op.ImmB)
		return c.exit(op, op.PC+uint32(op.Len))
	case code == micro.TrapOnV:
		c.trapped = micro.IntegerOverflow
		if next := op.Next(); next.Attr&micro.First == 0 && next.Code.IsBranch() && c.s.Taken(next) {
			return c.exit(op, next.ImmB)
		}
		return c.exit(op, op.PC+uint32(op.Len))
	case code == micro.Break:
		c.s.Budget -= op.Spent()
		c.s.R[micro.PC], c.debug.resuming = op.PC, true
		c.halt(Breakpoint)
	default:
		return c.observe(op)
	}
	return nil
}

// exit leaves a block at the end of op's instruction, to go on from pc.
func (c *CPU) exit(op *micro.Op, pc uint32) *micro.Op {
	c.s.Budget -= int32(op.Cost)
	c.s.R[micro.PC], c.op, c.leave = pc, nil, false
	if op.Attr&micro.Event != 0 && (c.s.Budget <= 0 || op.Code == micro.Poll) {
		c.event = true
	}
	if c.trapped != 0 {
		c.takeTrap()
	}
	return nil
}

// rollBack puts the machine as it was before op's instruction began.
func (c *CPU) rollBack(op *micro.Op) {
	c.s.Budget -= op.Spent()
	c.s.R[micro.PC], c.op, c.leave, c.trapped = op.PC, nil, false, 0
	if c.psl()&isa.PSLFPD != 0 {
		return // the registers now hold a long instruction's progress
	}
	for op.Attr&micro.First == 0 {
		if op = op.Previous(); op.Code == micro.Step {
			c.s.R[op.D] -= op.ImmB
		}
	}
}

// single decodes the next instruction by itself, as tracing and the resumption
// of a long instruction need. It returns nil if an exception comes first.
func (c *CPU) single() *micro.Op {
	c.debug.resuming, c.op = false, nil
	psl := c.psl()
	if psl&isa.PSLTP != 0 {
		c.abandon(nil, exception{vector: traceVector})
		return nil
	}
	if psl&isa.PSLT != 0 {
		c.s.R[micro.PSL] |= uint32(isa.PSLTP)
	}
	if psl&isa.PSLFPD != 0 {
		return c.resume()
	}
	return c.transient(micro.Request{})
}
