package cpu

import (
	"encoding/binary"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/sbi"
)

// Pretend makes the registers and the address space those that LDPCTX and REI would load
// from a process control block, so that a debugger can look at a process that is not
// running. The processor must not run, or be changed, until undo has been called.
func (c *CPU) Pretend(pcb sbi.Addr) (undo func(), ok bool) {
	var block struct {
		Stacks                 [4]uint32
		R                      [isa.SP]uint32
		PC, PSL                uint32
		P0BR, P0LR, P1BR, P1LR uint32
	}
	data := make([]byte, binary.Size(block))
	if !c.ram.Read(pcb, data) {
		return nil, false
	}
	_, _ = binary.Decode(data, binary.LittleEndian, &block) // data has its size

	cells, flags, space, base := c.s.R, c.s.Flags, c.mmu.Registers, c.regs.PCBB
	c.s.R[micro.StackOf(c.s.PSL())] = c.s.R[micro.SP]
	copy(c.s.R[:], block.R[:])
	copy(c.s.R[micro.Stacks:], block.Stacks[:])
	c.SetPSL(isa.PSL(block.PSL) &^ isa.PSLIS)
	c.s.R[micro.PC], c.s.R[micro.SP] = block.PC, c.s.R[micro.StackOf(c.s.PSL())]
	const length = 1<<22 - 1 // the rest of those longwords holds ASTLVL and PME
	c.mmu.P0BR, c.mmu.P0LR, c.mmu.P1BR, c.mmu.P1LR = block.P0BR, block.P0LR&length, block.P1BR, block.P1LR&length
	c.regs.PCBB = uint32(pcb)
	return func() { c.s.R, c.s.Flags, c.mmu.Registers, c.regs.PCBB = cells, flags, space, base }, true
}
