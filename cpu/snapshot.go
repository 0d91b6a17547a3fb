package cpu

import (
	"cmp"
	"errors"
	"maps"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/cpu/timing"
	"github.com/vax11/vax11/sbi"
)

// State is a processor between instructions. It does not depend on the engine.
type State struct {
	R            [isa.PC + 1]uint32
	PSL          isa.PSL
	Stacks       [5]uint32
	SCBB, ASTLVL uint32
	Registers    Registers
	Mapping      mmu.Registers
	Counts       Counts
	Idle         IdleState
	AtEvent      bool
	HaltCause    HaltCause
	Timed        *TimedState
}

// TimedState is the part of a State that the timing model adds.
type TimedState struct {
	Model timing.State // zero if time has never been modelled
	Usage Usage
	// Running says that time was being modelled, so that the buffers are current.
	Running bool
	// Probe is set if the processor stopped during a probe for idleness, in any mode.
	Probe *IdleProbe
}

// Snapshot returns the processor's state.
func (c *CPU) Snapshot() State {
	s := State{
		R: [isa.PC + 1]uint32(c.s.R[:]), PSL: c.PSL(), Stacks: [5]uint32(c.s.R[micro.Stacks:]),
		SCBB: c.s.R[micro.SCBB], ASTLVL: c.s.R[micro.ASTLVL], Registers: c.regs, Mapping: c.mmu.Registers,
		Counts: c.counts, Idle: c.idle.IdleState, AtEvent: c.event, HaltCause: c.haltCause,
	}
	s.Registers.WCS = maps.Clone(c.regs.WCS)
	if c.meter.model != nil {
		_, usage := c.Statistics()
		s.Timed = &TimedState{Model: c.meter.model.Snapshot(), Usage: usage, Running: c.timed()}
	}
	if probe := c.idle.probe; c.idle.probing {
		clear(probe.Written[probe.Writes:])
		s.Timed = cmp.Or(s.Timed, &TimedState{})
		s.Timed.Probe = &probe
	}
	return s
}

// Restore puts a new or a used processor in a state, or returns an error and leaves
// it as it was. The engine, the mode and the debugger's settings stay as they are.
// Restore the clock and memory first, since a write to memory affects the processor.
func (c *CPU) Restore(s State) error {
	if err := c.load(s); err != nil {
		return err
	}
	c.interception, c.switches = interception{}, 0
	c.code.Forget()
	c.touch()
	return nil
}

// load is Restore, but keeps the decoded code.
func (c *CPU) load(s State) error {
	t := cmp.Or(s.Timed, &TimedState{})
	if s.Registers.SISR&^softwareMask != 0 || s.ASTLVL > noAST || s.Idle.Busy < 0 || s.Idle.Busy > s.Idle.Next ||
		t.Probe != nil && !t.Probe.isPossible(c.ram) {
		return errors.New("the processor's registers are out of range")
	}
	if err := c.restoreMeter(t); err != nil {
		return err
	}
	copy(c.s.R[:], s.R[:])
	copy(c.s.R[micro.Stacks:], s.Stacks[:])
	c.s.R[micro.SCBB], c.s.R[micro.ASTLVL] = s.SCBB, s.ASTLVL
	c.SetPSL(s.PSL)
	c.regs, c.mmu.Registers = s.Registers, s.Mapping
	c.regs.WCS = maps.Clone(s.Registers.WCS)
	c.counts, c.haltCause, c.control = s.Counts, s.HaltCause, control{event: s.AtEvent}
	c.idle = idleSearch{s.Idle, t.Probe != nil, *cmp.Or(t.Probe, &IdleProbe{})}
	c.idle.probe.Points = max(c.idle.probe.Points, 0)
	c.resetTLB()
	return nil
}

func (c *CPU) restoreMeter(t *TimedState) error {
	if len(t.Usage.Processes) > maxProcesses+1 {
		return errors.New("the statistics list too many processes")
	}
	m := &c.meter
	if m.model == nil && t.Model.Config == (timing.Config{}) {
		return nil
	}
	if err := c.model().Restore(t.Model, c.bus.Clock.Now()); err != nil {
		return err
	}
	if !t.Running {
		m.model.Empty()
	}
	m.usage, m.process, m.instructions = t.Usage, [4]sbi.Cycle{}, m.model.Instructions()
	m.usage.Processes = maps.Clone(t.Usage.Processes)
	c.SetSampler(m.interval, m.sampler)
	return nil
}
