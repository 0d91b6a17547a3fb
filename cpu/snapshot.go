package cpu

import (
	"errors"
	"maps"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/mmu"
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

// Snapshot returns the processor's state.
func (c *CPU) Snapshot() State {
	s := State{
		R: [isa.PC + 1]uint32(c.s.R[:]), PSL: c.PSL(), Stacks: [5]uint32(c.s.R[micro.Stacks:]),
		SCBB: c.s.R[micro.SCBB], ASTLVL: c.s.R[micro.ASTLVL], Registers: c.regs, Mapping: c.mmu.Registers,
		Counts: c.counts, Idle: c.idle.IdleState, AtEvent: c.event, HaltCause: c.haltCause, Timed: c.snapshotTimed(),
	}
	s.Registers.WCS = maps.Clone(c.regs.WCS)
	return s
}

// Restore returns the processor to a state.
func (c *CPU) Restore(s State) error {
	if s.Registers.SISR&^softwareMask != 0 || s.ASTLVL > noAST || s.Idle.Busy < 0 || s.Idle.Busy > s.Idle.Next {
		return errors.New("the processor's registers are out of range")
	}
	copy(c.s.R[:], s.R[:])
	copy(c.s.R[micro.Stacks:], s.Stacks[:])
	c.s.R[micro.SCBB], c.s.R[micro.ASTLVL] = s.SCBB, s.ASTLVL
	c.SetPSL(s.PSL)
	c.regs, c.mmu.Registers = s.Registers, s.Mapping
	c.regs.WCS = maps.Clone(s.Registers.WCS)
	c.counts, c.idle, c.event, c.haltCause = s.Counts, idleWatch{IdleState: s.Idle}, s.AtEvent, s.HaltCause
	c.divert = diversion{}
	c.s.TLB.FlushAll()
	c.forgetCode()
	return c.restoreTimed(s.Timed)
}
