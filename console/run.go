package console

import (
	"fmt"

	"github.com/vax11/vax11/cpu"
	"github.com/vax11/vax11/cpu/ipr"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/debug"
	"github.com/vax11/vax11/sbi"
)

// stepsPerPoll keeps the keyboard responsive during a long NEXT.
const stepsPerPoll = 20000

// Running reports whether the processor is to be run.
func (c *Console) Running() bool { return c.debug.Running() }

// PowerUp leaves the machine initialised and halted, at the prompt.
func (c *Console) PowerUp() {
	c.initialize()
	c.showStatus()
	c.sayf("\tINIT SEQ DONE")
	c.sayf("\tHALTED AT %08X", c.cpu.Reg(isa.PC))
}

// Resume runs the processor, with no command files, breakpoints, history or trace.
func (c *Console) Resume() {
	c.dropSources()
	c.debug.RemovePoints(func(debug.Point) bool { return true })
	c.debug.SetHistory(false)
	c.endTrace()
	c.question, c.linking = nil, false
	c.resume()
}

func (c *Console) resume() {
	c.ToPresent()
	c.runOn()
}

// runOn runs the processor from where it is, which may be in the past.
func (c *Console) runOn() {
	c.mappedByHand, c.programDone, c.listed = false, false, nil
	c.debug.Continue()
	c.terminal.giveToProgram()
}

// Stopped takes the result of the processor's Run.
func (c *Console) Stopped(why cpu.Stop) { c.report(c.debug.Stopped(why)) }

// report tells the operator why the processor has stopped, unless stop is nil.
func (c *Console) report(stop *debug.Stop) {
	switch {
	case stop == nil:
	case stop.Arrival != nil:
		c.arrive(stop.Arrival)
	case stop.Halt == nil && c.share(stop.Hits):
	case stop.Halt == nil:
		c.stopAt(stop.Hits, "")
	case !c.restart.rebootWanted: // a system that asks for a reboot then halts, which is no news
		c.halt(c.describeHalt(*stop.Halt) + "\n")
		if c.restart.powerOff.Pending() {
			c.restart.powerGone = true
		} else {
			c.restart.code = stop.Halt.Code
		}
	}
}

// awaitTransfers finishes a transfer that a program began before it halted. The
// bootstraps in the manuals rely on the time that the next command takes to type.
func (c *Console) awaitTransfers() {
	const margin = 20 * sbi.Millisecond // for a tape to stop
	if c.debug.Ended() && c.transfersEnd > c.bus.Clock.Now() {
		c.cpu.Skip(c.transfersEnd + margin)
	}
}

// halt stops the processor and says where, after any lines that say why.
func (c *Console) halt(why string) {
	c.debug.Halt()
	c.terminal.withProgram, c.listed = false, nil
	c.terminal.release()
	report := fmt.Sprintf("%s\tHALTED AT %08X\n", why, c.cpu.Reg(isa.PC))
	fmt.Fprint(&c.terminal, report)
	c.keepForExpect([]byte(report)...)
}

// showNext prints the instruction that the processor would execute next, and its line of source.
func (c *Console) showNext() {
	if text, ok := c.debug.Instruction(c.cpu.Reg(isa.PC)); ok {
		c.sayf("\t%s", text)
	}
	c.showWhere()
}

func (c *Console) haltCommand(*request) {
	if !c.Running() {
		c.sayf("\tCPU HALTED")
		return
	}
	c.halt("")
	c.showNext()
}

func (c *Console) continueCommand(r *request) {
	switch {
	case c.Running():
		c.terminal.giveToProgram()
	case c.settings.Step:
		c.step(r.source, 1)
	default:
		c.resume()
	}
	r.source.started = true
}

func (c *Console) start(r *request) {
	address := c.expression(r.args[0].text)
	pc := must(address.Value())
	if address.Virtual {
		pc = c.debug.Symbols.AfterMask(pc)
	}
	// Mapping goes off, unless the operator has just turned it on.
	rom, mapped := c.romEntry(pc), c.mappedByHand
	first := location{Physical, pc & uint32(sbi.AddrMask), 1}
	if mapped {
		first = location{Virtual, pc, 1}
	}
	if rom == nil {
		c.read(first) // to refuse an address with no memory
	}
	do := func() {
		c.debug.Disturb(debug.AfterStart)
		c.debug.Initialize()
		if r.source.started = true; rom != nil {
			rom()
			return
		}
		if mapped {
			c.cpu.SetIPR(ipr.MAPEN, 1)
		}
		c.cpu.SetReg(isa.PC, pc)
		c.cpu.SetReg(isa.R11, c.cpu.Reg(isa.R11)|r.source.flags)
		c.continueCommand(r)
	}
	if mapped {
		do()
	} else {
		c.confirm(r, do)
	}
}

func (c *Console) next(r *request) {
	if len(r.args) == 0 {
		c.stepping = r.source.typed
	}
	c.step(r.source, c.number(r.argOr(0, "1")))
}

// step executes count instructions, or fewer if the processor stops.
func (c *Console) step(s *source, count uint32) {
	c.debug.BeginSteps()
	s.wait = &wait{busy: true, done: func() bool {
		for budget := stepsPerPoll; count > 0; count, budget = count-1, budget-1 {
			if budget == 0 {
				return false
			}
			stop := c.debug.Step()
			if c.report(stop); stop != nil || c.restart.rebootWanted || c.restart.powerGone {
				return true
			}
		}
		c.halt("")
		c.showNext()
		return true
	}}
}

func (c *Console) initializeCommand(r *request) {
	c.confirm(r, func() {
		c.debug.Disturb(debug.AfterInitialize)
		c.initialize()
		c.sayf("\tINIT SEQ DONE")
	})
}

// initialize halts the processor silently, and resets it.
func (c *Console) initialize() {
	c.terminal.release()
	c.debug.End()
	c.mappedByHand, c.programDone, c.terminal.withProgram, c.dialogue = false, false, false, dialogue{}
	c.restart.powerLow.Set(false)
	c.restart.powerOff.Cancel()
	c.debug.Initialize()
	const stopAndClear = 0x80000080
	c.cpu.SetIPR(ipr.ICCS, stopAndClear)
	c.drive.Reset()
	c.port.Reset()
}

func (c *Console) unjam(r *request) {
	c.confirm(r, func() {
		c.debug.Disturb(debug.AfterUnjam)
		c.bus.Unjam()
	})
}
