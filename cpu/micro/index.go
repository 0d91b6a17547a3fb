package micro

import "github.com/vax11/vax11/cpu/isa"

func init() { define(index, isa.INDEX) }

// index stores its result even if the subscript is out of range, and then traps.
func index(d *Decoder) {
	const signBit = 1 << 31
	operand := func(i int) value { return d.operands[i].value }
	subscript, low, high := operand(0).plus(signBit), operand(1).plus(signBit), operand(2).plus(signBit)
	outside := d.calc(Or, d.calc(Below, subscript, low), d.calc(Below, high, subscript))
	traps := d.whether(outside, 1, Eql, 1)
	d.move(Narrow, d.result(), d.calc(Times, d.sum(operand(0), operand(4)), operand(3)))
	if traps {
		d.trap(SubscriptRange)
	}
}
