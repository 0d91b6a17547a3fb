package gdb

import (
	"encoding/binary"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/debug"
)

// To go back to a call, as in reverse-finish, GDB sets a breakpoint at the procedure's address, waits
// to be there, and steps back once more. On a VAX that address holds the entry mask, so the PC never has
// it. The stub therefore stops at the first instruction, and shows GDB the PC that it is waiting for.

const maskSize = 2

// reverseContinue goes back to a breakpoint, which may be at an entry mask.
func (s *Stub) reverseContinue(wasAtMask bool) string {
	var masks []debug.Point
	for _, p := range s.debug.Points() {
		if p.Owner == debug.Remote && !p.IsWatch() {
			masks = append(masks, p)
		}
	}
	arrived := func() bool {
		for _, p := range masks {
			s.atMask = s.atMask || s.justCalled(p.Address)
		}
		return s.atMask
	}
	if !wasAtMask && arrived() {
		return stoppedBy(sigTrap)
	}
	for _, p := range masks {
		mask := p.Address
		p.Owner, p.Address = debug.RemoteStep, mask+maskSize
		p.Condition = when(func() bool { return s.justCalled(mask) })
		_ = s.debug.AddPoint(p) // with no room for it, the breakpoint works as it does going forward
	}
	var search func() string
	search = func() string {
		return s.travel(s.debug.ReverseContinue(), func() string {
			if arrived() {
				return stoppedBy(sigTrap)
			}
			return search()
		})
	}
	return search()
}

// justCalled reports whether the processor is at the first instruction of a procedure at that address.
// GDB may have symbols that the console lacks, so the evidence is a new frame that was made with that mask.
func (s *Stub) justCalled(address uint32) bool {
	const registers, traps = 0x0FFF, 0xC000
	fp := s.cpu.Reg(isa.FP)
	if s.cpu.Reg(isa.PC) != address+maskSize || s.cpu.Reg(isa.SP) != fp {
		return false
	}
	mask := s.debug.Read(address, make([]byte, maskSize))
	saved, ok := s.debug.Long(fp + 4)
	return ok && len(mask) == maskSize && binary.LittleEndian.Uint16(mask)&^traps == uint16(saved>>16)&registers
}

// when makes the condition of a point.
func when(holds func() bool) *debug.Expr {
	return &debug.Expr{Value: func() (uint32, error) {
		if holds() {
			return 1, nil
		}
		return 0, nil
	}}
}
