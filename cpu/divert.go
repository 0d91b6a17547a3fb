package cpu

import (
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
)

// diversion turns user programs' instructions into system calls, so that only the kernel runs.
type diversion struct {
	on    bool
	code  uint16
	count uint64
}

// DivertUserMode makes every instruction in user mode a CHMK with this code, which
// returns to the same place. That lasts until Initialize or Restore.
func (c *CPU) DivertUserMode(code uint16) {
	c.divert = diversion{on: true, code: code}
	c.code.Forget() // so that no engine can reach user code without asking for it
}

// Diversions returns how many such calls have been made.
func (c *CPU) Diversions() uint64 { return c.divert.count }

func (c *CPU) divertToKernel() {
	c.divert.count++
	c.requestEvent(true)
	c.s.Budget -= micro.InstructionCycles
	c.enterMode(isa.Kernel, c.divert.code)
}
