package cpu

import (
	"math/bits"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/cpu/portable"
	"github.com/vax11/vax11/sbi"
)

// Stop says why Run or Step returned.
type Stop uint8

// The reasons for stopping, from the least weighty to the most.
const (
	running Stop = iota
	// Elapsed means that the time, or the one instruction, has passed.
	Elapsed
	// Yielded means that an event or a device called Yield.
	Yielded
	// Idle means that the guest is in a loop that only an event or input can end.
	Idle
	// Finished means that the guest loops with all interrupts masked, so nothing can end the loop.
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

// Run runs the guest until the first event point at or after a time. An event point is a place,
// such as a backward branch, where the clock's events fire and interrupts are taken. The
// instruction stream alone fixes those places, so the choice of time never changes a run.
func (c *CPU) Run(until sbi.Cycle) Stop {
	if c.recording != nil {
		return c.recording.run(until)
	}
	return c.run(until)
}

func (c *CPU) run(until sbi.Cycle) Stop {
	c.begin(until)
	for c.stop == running {
		c.catchFaults((*CPU).loop)
	}
	return c.finish()
}

// Step runs one instruction. If that ends at an event point, an interrupt may
// be taken after it. Stepping has the same effect as running, but reports no idleness.
func (c *CPU) Step() Stop {
	if c.recording != nil {
		return c.recording.step()
	}
	return c.step()
}

func (c *CPU) step() Stop {
	c.begin(sbi.Never)
	c.catchFaults(func(c *CPU) { c.execute(c.single()) })
	for c.atEventPoint() && c.stop == running {
		if c.catchFaults((*CPU).eventPoint); c.stop == Idle || c.stop == Finished {
			c.stop = running // as if Run were called again at once
		}
	}
	c.requestStop(Elapsed)
	return c.finish()
}

// Yield makes Run return at the next event point.
func (c *CPU) Yield() { c.requestStop(Yielded) }

// Skip moves time on to t while the guest idles, firing events on the way.
func (c *CPU) Skip(t sbi.Cycle) {
	idle := max(t-c.bus.Clock.Now(), 0)
	c.counts.IdleCycles += idle
	c.idle.noteSkip(idle)
	if c.timed() {
		c.meter.usage.Idle += idle
	}
	c.bus.Clock.AdvanceTo(t)
}

func (c *CPU) begin(until sbi.Cycle) {
	c.until, c.stop = until, running
	c.s.Deadline, c.s.Budget = c.bus.Clock.Now(), 0
	c.counted, c.meter.accounted = c.s.Now(), c.s.Now()
	c.schedule()
}

func (c *CPU) finish() Stop {
	c.bus.Clock.Sync(c.s.Now())
	c.countInstructions()
	return c.stop
}

func (c *CPU) countInstructions() {
	if c.timed() {
		c.countTimed()
	} else { // every instruction has taken the same time
		c.counts.Instructions += uint64(c.s.Now()-c.counted) / micro.InstructionCycles
		c.counted = c.s.Now()
	}
}

const longestSlice = micro.MaxBudget

// schedule gives the engines a budget that lasts until something is due.
func (c *CPU) schedule() {
	now := c.s.Now()
	c.s.Requests = c.bus.Requests() | c.regs.SISR
	deadline := max(now, min(c.bus.Clock.Next(), c.until, c.idle.Next, now+longestSlice))
	if c.s.Interrupted() {
		deadline = now
	}
	if c.timed() {
		deadline = c.timedDeadline(now, deadline)
	}
	c.s.Deadline, c.s.Budget = deadline, int32(deadline-now)
}

// syncClock brings the clock up to date before a device is used in mid-block. The device may
// schedule an event or interrupt, so the instruction ends at an event point.
func (c *CPU) syncClock() {
	now := c.s.Now()
	if c.op != nil {
		now += sbi.Cycle(c.op.Cost)
	}
	c.bus.Clock.Sync(now)
	c.requestEvent(true)
}

// goesOn reports whether the engines may go on after op's instruction, without coming back to the run loop.
func (c *CPU) goesOn(op *micro.Op) bool { return !c.leave && (!c.event || c.dropEvent(op)) }

// dropEvent drops the event point after op's instruction if it would have nothing to do, as after most
// uses of a device. It reports whether it did. A device that has called Yield needs the event point.
func (c *CPU) dropEvent(op *micro.Op) bool {
	if c.stop == running && !c.timed() && !c.idle.probing && !c.InPast() {
		c.schedule()
		c.event = c.s.Budget <= int32(op.Cost)
	}
	return !c.event
}

// catchFaults calls f, and takes the exception if a routine abandons its instruction.
func (c *CPU) catchFaults(f func(*CPU)) {
	defer func() {
		switch e := recover().(type) {
		case nil:
		case exception:
			c.fault(c.op, e)
		default:
			panic(e)
		}
	}()
	f(c)
}

func (c *CPU) loop() {
	if c.Engine() == Native {
		c.native.Run()
		return
	}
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
		case c.intercepts():
			op = c.intercepted()
		case c.s.PSL()&(isa.PSLT|isa.PSLTP|isa.PSLFPD) != 0 || c.passBreakpoint:
			if !c.breaksBeforeTraced() {
				op = c.single()
			}
		default:
			op = c.fetched(c.code.Block())
		}
	}
	return op
}

func (c *CPU) atEventPoint() bool { return c.event || c.s.Budget <= 0 && c.timed() }

// eventPoint fires the events that are due and takes an interrupt.
func (c *CPU) eventPoint() {
	if c.InPast() {
		c.replayEventPoint()
		return
	}
	c.event = false
	c.s.Requests = c.bus.Requests() | c.regs.SISR
	now := c.s.Now()
	if c.s.Budget > 0 && min(c.bus.Clock.Next(), c.idle.Next) > now && !c.s.Interrupted() && !c.idle.probing {
		c.schedule()
		return
	}
	disturbed := c.bus.Clock.Next() <= now
	c.bus.Clock.Sync(now) // so that the time an event sees does not depend on where Run has stopped
	c.fireEvents(now)
	c.s.Requests = c.bus.Requests() | c.regs.SISR
	if c.s.Interrupted() {
		level := sbi.IPL(bits.Len32(c.s.Requests) - 1)
		c.recordInterrupt(level)
		c.interrupt(level)
		disturbed = true
	}
	if idle := c.idle.check(now, &c.s, c.ram, c.timed(), disturbed); idle != running {
		c.requestEvent(true) // the wait will end with an event or with input
		c.requestStop(idle)
	}
	if c.s.Now() >= c.until && !c.idle.probing {
		c.requestStop(Elapsed)
	}
	c.schedule()
}

// execute runs from op, which may be nil, until control goes somewhere that is not linked. It is for code
// that has no Enter: the portable engine's, or one instruction that is being stepped.
func (c *CPU) execute(op *micro.Op) {
	for op != nil {
		op = c.assist(portable.Run(&c.s, c.view(), op))
	}
}

// assist does an operation that an engine could not, and returns the next.
func (c *CPU) assist(op *micro.Op) *micro.Op {
	c.op = op
	switch code := op.Code; {
	case code == micro.Routine:
		return c.callRoutine(op)
	case code == micro.Return:
		c.returning(op.ImmB != 0)
		return op.Next()
	case code.Is(micro.Memory):
		return c.reference(op)
	case code == micro.Dispatch, code == micro.Leave, code == micro.Poll:
		return c.exit(op, c.s.B(op))
	case code == micro.Jump, code.Is(micro.Conditional):
		c.code.Link(op)
		return c.exit(op, op.ImmB)
	case code == micro.Guard:
		if variant := c.code.Variant(op); variant != nil {
			c.s.Budget -= op.Spent()
			return variant
		}
		return c.restart(op)
	case code.Is(micro.Float):
		c.fault(op, floatException(portable.Float(&c.s, op)))
	case code == micro.Fault:
		vector := sbi.Vector(op.ImmB)
		c.fault(op, exception{vector, micro.Bit(vector == micro.CompatibilityFault), [2]uint32{c.s.A(op)}})
	case code == micro.Trap:
		c.requestTrap(micro.Arithmetic(op.ImmB))
		return c.exit(op, op.End())
	case code == micro.TrapOnV:
		c.requestTrap(micro.IntegerOverflow)
		if next := op.Next(); next.Attr&micro.First == 0 && next.Code.Is(micro.Conditional) && c.s.Taken(next) {
			return c.exit(op, next.ImmB)
		}
		return c.exit(op, op.End())
	case code == micro.Break:
		c.rollBack(op)
		c.stopAtBreakpoint()
	case code == micro.Issue:
		return c.pauseAt(op)
	default: // an Observe
		if op.ImmB == 0 && c.debug.tracer != nil {
			c.s.R[micro.PC] = op.PC
			c.debug.tracer(op.PC)
		}
		return op.Next()
	}
	return nil
}

// exit leaves a block at the end of op's instruction, to go on from pc.
func (c *CPU) exit(op *micro.Op, pc uint32) *micro.Op {
	c.s.Budget -= int32(op.Cost)
	c.s.R[micro.PC] = pc
	c.requestEvent(op.Attr&micro.Event != 0 && (c.s.Budget <= 0 || op.Code == micro.Poll))
	if trap := c.endBlock(); trap != 0 {
		c.take(withParameter(arithmeticVector, uint32(trap)))
	}
	return nil
}

// rollBack puts the machine as it was before op's instruction began.
func (c *CPU) rollBack(op *micro.Op) {
	c.s.Budget -= op.Spent()
	c.s.R[micro.PC] = op.PC
	c.endBlock()
	if c.s.PSL()&isa.PSLFPD != 0 {
		return // the registers now hold a long instruction's progress
	}
	for op := range op.Earlier() {
		if op.Code == micro.Step {
			c.s.R[op.D] -= op.ImmB
		}
	}
}

// single decodes the next instruction by itself, as tracing and the resumption
// of a long instruction need. It returns nil if an exception comes first.
func (c *CPU) single() *micro.Op {
	c.passBreakpoint = false
	psl := c.s.PSL()
	if psl&isa.PSLTP != 0 {
		c.fault(nil, exception{vector: traceVector})
		return nil
	}
	if psl&isa.PSLT != 0 {
		c.s.R[micro.PSL] |= uint32(isa.PSLTP)
	}
	return c.fetched(c.code.Once(micro.Request{Resume: psl&isa.PSLFPD != 0}))
}

// restart starts op's instruction again, decoded as micro.Restart asks. The new
// code is linked to op if possible, so that it is decoded only once.
func (c *CPU) restart(op *micro.Op) *micro.Op {
	var r micro.Request
	if op.Link == nil {
		r = micro.Restart(&c.s, op)
		c.code.Relink(op, r)
	}
	if op.Link != nil && op.Code == micro.Guard {
		return op // engines follow a guard's link by themselves
	}
	if c.rollBack(op); op.Link != nil {
		return op.Link
	}
	return c.fetched(c.code.Once(r))
}

// fetched returns op. If that is nil, it takes the fault of fetching the instruction at PC.
func (c *CPU) fetched(op *micro.Op) *micro.Op {
	if op != nil {
		return op
	}
	va := c.s.R[micro.PC]
	if c.code.Code(va) != nil {
		va = va | mmu.OffsetMask + 1 // the instruction runs on into the next page
	}
	if t, fault := c.mmu.Walk(va, c.s.Mode(), false); fault != 0 {
		c.fault(nil, memoryException(fault, va))
	} else {
		c.fault(nil, machineCheck(uint32(t.PA)))
	}
	return nil
}
