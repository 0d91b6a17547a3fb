package cpu

import "github.com/vax11/vax11/cpu/timing"

// SetTiming gives the model of time other sizes, which must pass their Check. Its buffers
// start empty, and its statistics afresh.
func (c *CPU) SetTiming(config timing.Config) {
	c.touch()
	c.config.Timing = config
	if m := c.meter.model; m != nil {
		*m = *timing.New(config, m.Costs(), &c.mmu, c.ram.Size()) // in place, since memory and the SBI report to it
		c.ClearStatistics()
		c.code.Forget()
	}
}
