package cpu

import (
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
)

func init() { define((*CPU).shiftQuad, isa.ASHQ) }

func (c *CPU) shiftQuad() {
	count, v := int(int8(c.arg(0))), int64(c.argQuad(1))
	r := v >> max(-count, 0) << max(count, 0)
	c.put(c.destination(2), 8, uint64(r))
	c.s.Flags = micro.Flags{Left: int32(r>>32) | int32(micro.Bit(r != 0))}
	if count > 0 && r>>count != v {
		c.overflow()
	}
}
