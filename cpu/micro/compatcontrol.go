package micro

import (
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/isa/pdp11"
)

// The flows of the PDP-11's branches, jumps and returns.

func (c *compat) target(i int) uint32 { return uint32(c.in.Operands[i].Value) }

func compatBranch(cond Cond) func(*compat) {
	return func(c *compat) { c.branch(Op{Code: Branch, Cond: cond}, c.target(0)) }
}

// The PDP-11's signed branches test N xor V where the VAX's test N.
func signedBranch(cond Cond) func(*compat) {
	var taken uint32 // a bit for each value of NZVC
	for codes := range isa.PSLCC + 1 {
		taken |= uint32(Bit(cond.Holds(codes^codes&isa.PSLV<<2))) << codes
	}
	return func(c *compat) {
		bit := c.calc(Right, constant(taken), c.codes())
		c.branch(Op{Code: BranchBits, A: bit.reg, ImmA: 1, Cond: Neq}, c.target(0))
	}
}

func (c *compat) sob() {
	r := c.in.Operands[0].Reg
	if r == pdp11.PC {
		// The offset counts from the PC that has just been decremented.
		c.jump(constant(uint32(c.in.Operands[1].Value-1)), Event)
		return
	}
	c.moved[r]--
	c.commit()
	c.branch(Op{Code: BranchBits, A: Reg(r), ImmA: wordMask, Cond: Neq}, c.target(1))
}

// destination returns where a jump leads.
func (c *compat) destination(i int) value {
	if c.in.Operands[i].Mode == pdp11.Register {
		c.fault(compatIllegal)
		return constant(0)
	}
	va := c.address(i)
	if va.reg < T0 && !va.isConstant() {
		return c.copied(va) // the register may be about to change
	}
	return va
}

func (c *compat) leave(target value) {
	c.commit()
	c.jump(target, Event)
}

func (c *compat) jmp() { c.leave(c.destination(0)) }

func (c *compat) jsr() {
	link, target := c.in.Operands[0].Reg, c.destination(1)
	c.push(c.read(link, c.in.Next))
	if link != pdp11.PC {
		c.write(link, constant(uint32(c.in.Next)))
	}
	c.leave(target)
	if uint32(c.in.Next) == c.next && c.cut == 0 {
		c.dispatchAs(Calls)
	}
}

func (c *compat) rts() {
	target := c.pop()
	if link := c.in.Operands[0].Reg; link != pdp11.PC {
		saved := target
		target = c.copied(cell(Reg(link)))
		c.write(link, saved)
	}
	c.leave(target)
	c.dispatchAs(Returns)
}

// RTI and RTT restore the condition codes and T, and nothing else.
func (c *compat) rti() {
	target, psw := c.pop(), c.pop()
	trace := isa.PSL(c.guardValue(psw, uint32(isa.PSLT), 0))
	psl := c.setPSW(c.request.PSL&^isa.PSLT | trace)
	c.setCodes(psw)
	c.commit()
	c.jumpWith(target, psl, Event)
}
