package cpu

import "github.com/vax11/vax11/cpu/timing"

// OnMiss has f told of each miss of the cache or the translation buffer while time is modelled, and
// of an address in the instruction that had it. It may look at memory and at the access mode.
func (c *CPU) OnMiss(f func(timing.Miss, uint32)) { c.model().OnMiss(f) }
