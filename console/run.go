package console

import (
	"fmt"

	"github.com/vax11/vax11/cpu"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/sbi"
)

type runState struct {
	running      bool
	ended        bool // the program halted itself, or there has been none
	finished     bool // it runs, in a loop that nothing can end
	mappedByHand bool // MAPEN has been set since it last ran
	done         bool // the program has said so
	disturbance  Disturbance
}

// stepsPerPoll keeps the keyboard alive during a long NEXT.
const stepsPerPoll = 20000

// Running reports whether the processor is to be run.
func (c *Console) Running() bool { return c.run.running }

// PowerUp leaves the machine initialised and halted, at the prompt.
func (c *Console) PowerUp() {
	c.initialize()
	c.showStatus()
	c.sayf("\tINIT SEQ DONE")
	c.sayf("\tHALTED AT %08X", c.cpu.Reg(isa.PC))
}

// Resume runs the processor, free of command files and of the debugger.
func (c *Console) Resume() {
	c.dropSources()
	c.debug.ClearPoints()
	c.debug.SetHistory(false)
	c.endTrace()
	c.question, c.linking = nil, false
	c.resume()
}

func (c *Console) resume() {
	c.run = runState{running: true}
	c.listed = nil
	c.followKernel()
	c.debug.Refresh()
	c.giveTerminal()
}

// A Disturbance is something done to a halted system that makes it unsafe, or
// pointless, to run it on. It reads as the end of a sentence.
type Disturbance string

// The disturbances that the machine tells apart.
const (
	Undisturbed Disturbance = ""
	// NoSystem means that none was running, or that it has shut down.
	NoSystem       Disturbance = "with no system running"
	AfterDeposit   Disturbance = "after DEPOSIT"
	AfterErrorHalt Disturbance = "after an error halt"
)

// Disturbance returns the first one since the processor last ran. Halting it,
// looking, stepping and stopping at a breakpoint disturb nothing.
func (c *Console) Disturbance() Disturbance {
	if c.run.running {
		return Undisturbed
	}
	return c.disturbance(Undisturbed)
}

// disturbance returns what run.disturbance is to be, after an action yet to be done.
func (c *Console) disturbance(why Disturbance) Disturbance {
	switch {
	case c.run.disturbance != Undisturbed:
		return c.run.disturbance
	case !c.live():
		return NoSystem
	}
	return why
}

func (c *Console) disturb(why Disturbance) { c.run.disturbance = c.disturbance(why) }

// live reports whether there is a system that could have something to lose.
// Stand-alone programs, which have nothing, never turn mapping on.
func (c *Console) live() bool {
	mapping, _ := c.cpu.PeekIPR(sbi.MAPEN)
	return mapping != 0 && !c.run.ended && !c.run.finished
}

// Stopped takes the reason why the processor's Run returned.
func (c *Console) Stopped(stop cpu.Stop) {
	c.followKernel()
	switch stop {
	case cpu.Finished:
		c.run.finished = true
	case cpu.Halted:
		c.haltedItself()
	case cpu.Breakpoint, cpu.Watchpoint:
		if report, hit := c.debug.Hit(stop); hit {
			c.stoppedAt(report)
		}
	}
}

func (c *Console) haltedItself() {
	if c.restart.rebootWanted {
		c.run.running = false
		return
	}
	cause := c.cpu.HaltCause()
	if cause.Code != cpu.HaltInstruction {
		c.disturb(AfterErrorHalt)
	}
	c.halt(c.explain(cause))
	c.run.ended = true
	if c.restart.powerOff.Pending() {
		c.restart.powerGone = true
	} else {
		c.restart.code = cause.Code
	}
}

// awaitTransfers lets a transfer end that a program began before it halted. The
// printed bootstraps count on the time that the next command takes to type.
func (c *Console) awaitTransfers() {
	const margin = 20 * sbi.Millisecond // for a tape to stop
	if c.run.ended && c.transfersEnd > c.bus.Clock.Now() {
		c.cpu.Skip(c.transfersEnd + margin)
	}
}

// halt stops the processor and says where, after a reason if there is one.
func (c *Console) halt(reason string) {
	c.run.running, c.terminal.withProgram, c.listed = false, false, nil
	c.terminal.release()
	c.debug.FlushTrace()
	if reason != "" {
		reason += "\n"
	}
	report := fmt.Sprintf("%s\tHALTED AT %08X", reason, c.cpu.Reg(isa.PC))
	c.sayf("%s", report)
	c.overhear([]byte(report + "\n")...)
}

// showNext prints the instruction that the processor would do next.
func (c *Console) showNext() {
	if text, ok := c.debug.Instruction(c.cpu.Reg(isa.PC)); ok {
		c.sayf("\t%s", text)
	}
}

func (c *Console) haltCommand(*request) error {
	if !c.run.running {
		c.sayf("\tCPU HALTED")
		return nil
	}
	c.halt("")
	c.showNext()
	return nil
}

func (c *Console) continueCommand(r *request) error {
	switch {
	case c.run.running:
		c.giveTerminal()
	case c.settings.Step:
		c.step(r.source, 1)
	default:
		c.resume()
	}
	r.source.started = true
	return nil
}

func (c *Console) start(r *request) error {
	address, err := c.expression(r.args[0].text)
	if err != nil {
		return err
	}
	pc, err := address.Value()
	if err != nil {
		return err
	}
	if address.Virtual {
		pc = c.debug.Symbols.Entry(pc)
	}
	// Mapping goes off, unless the operator has just turned it on.
	entry, mapped := c.romEntry(pc), c.run.mappedByHand
	first := location{Physical, pc & uint32(sbi.AddrMask), 1}
	if mapped {
		first = location{Virtual, pc, 1}
	}
	if _, err := c.read(first); err != nil && entry == nil {
		return err
	}
	do := func() error {
		c.disturb("after START")
		c.cpu.Initialize()
		c.debug.Restarted()
		if r.source.started = true; entry != nil {
			return entry()
		}
		if mapped {
			c.cpu.SetIPR(sbi.MAPEN, 1)
		}
		c.cpu.SetReg(isa.PC, pc)
		c.cpu.SetReg(isa.R11, c.cpu.Reg(isa.R11)|r.source.flags)
		return c.continueCommand(r)
	}
	if mapped {
		return do()
	}
	return c.confirm(r, do)
}

func (c *Console) next(r *request) error {
	count := uint32(1)
	if len(r.args) == 0 {
		c.stepping = r.source.typed
	} else {
		var err error
		if count, err = c.number(r.args[0].text); err != nil {
			return err
		}
	}
	c.step(r.source, count)
	return nil
}

// step does count instructions, or fewer if the processor stops.
func (c *Console) step(s *source, count uint32) {
	c.followKernel()
	c.debug.Refresh()
	s.wait = &wait{busy: true, try: func() (bool, error) {
		for budget := stepsPerPoll; count > 0; count, budget = count-1, budget-1 {
			if budget == 0 {
				return false, nil
			}
			c.run.ended = false
			stop := c.cpu.Step()
			if c.followKernel(); stop == cpu.Halted {
				c.haltedItself()
				return true, nil
			}
			// Step itself passes over breakpoints, so one is looked for wherever it ends.
			if report, hit := c.debug.Hit(cpu.Breakpoint); hit {
				c.stoppedAt(report)
				return true, nil
			}
			if c.restart.rebootWanted || c.restart.powerGone {
				return true, nil
			}
		}
		c.halt("")
		c.showNext()
		return true, nil
	}}
}

// stoppedAt halts for a breakpoint or a watchpoint.
func (c *Console) stoppedAt(report string) {
	c.halt("\t" + report)
	c.showNext()
}

func (c *Console) initializeCommand(r *request) error {
	return c.confirm(r, func() error {
		c.disturb("after INITIALIZE")
		c.initialize()
		c.sayf("\tINIT SEQ DONE")
		return nil
	})
}

// initialize halts the processor without a word, and resets it.
func (c *Console) initialize() {
	c.terminal.release()
	c.run = runState{ended: true, disturbance: c.run.disturbance}
	c.terminal.withProgram, c.dialogue = false, dialogue{}
	c.restart.powerLow.Set(false)
	c.restart.powerOff.Cancel()
	c.cpu.Initialize()
	c.debug.Restarted()
	const stopAndClear = 0x80000080
	c.cpu.SetIPR(sbi.ICCS, stopAndClear)
	c.drive.Reset()
	c.port.Reset()
}

func (c *Console) unjam(r *request) error {
	return c.confirm(r, func() error {
		c.disturb("after UNJAM")
		c.bus.Unjam()
		return nil
	})
}
