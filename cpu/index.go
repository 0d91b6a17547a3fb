package cpu

import (
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
)

func init() { define((*CPU).index, isa.INDEX) }

func (c *CPU) index() {
	subscript, low, high := int32(c.arg(0)), int32(c.arg(1)), int32(c.arg(2))
	result := (c.arg(4) + c.arg(0)) * c.arg(3)
	c.put(c.destination(5), 4, uint64(result))
	c.setZero(result)
	if subscript < low || subscript > high {
		c.trap(micro.SubscriptRange)
	}
}
