package micro

import (
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/isa/pdp11"
)

// In compatibility mode the VAX runs PDP-11 instructions. Their registers are
// the low words of R0 to R6, whose high words REI clears, and addresses wrap at
// 64 KB. A word at an odd address faults.

// The parameter of a compatibility mode fault.
const (
	compatReserved = iota
	compatBPT
	compatIOT
	compatEMT
	compatTRAP
	compatIllegal // a jump to a register
	compatOddAddress
)

const wordMask = 0xFFFF

// pdp11Length returns how much of code a PDP-11 instruction is decoded
// from. A word in the next page, which may be page 0, is read at run time.
func pdp11Length(code []byte, pc uint32) (int, error) {
	if len(code) == 0 {
		return 0, isa.ErrShort
	}
	return min(pdp11.Decode(code, uint16(pc)).Len, len(code)), nil
}

// compat is the state of the PDP-11 instruction being expanded.
type compat struct {
	*Decoder
	in   pdp11.Instruction
	have int   // bytes that it was decoded from
	size uint8 // of its operands

	// moved is what autoincrement and autodecrement have still to add to each
	// register. They wait until nothing can fault, as a Step would not wrap.
	moved [pdp11.PC]uint32
	// newPC is where the instruction goes, if it has written PC as a register.
	newPC *operand
	// cut is the number of operations to keep if the flow has ended in a fault, or else zero.
	cut int
}

// expandPDP11 expands a PDP-11 instruction.
func (d *Decoder) expandPDP11(code []byte) {
	c := &compat{Decoder: d, in: pdp11.Decode(code, uint16(d.pc)), have: len(code), size: 2}
	d.next = d.pc + uint32(c.in.Len)
	d.follow = d.next
	switch info := c.in.Info; {
	case d.pc&1 != 0:
		c.fault(compatOddAddress)
	case info == nil || compatFlows[info.Opcode] == nil:
		c.fault(compatReserved)
	default:
		if info.Byte {
			c.size = 1
		}
		compatFlows[info.Opcode](c)
	}
	c.finish()
}

func (c *compat) finish() {
	if c.cut != 0 {
		c.ops = c.ops[:c.cut]
		return
	}
	c.commit()
	switch {
	case c.ended || c.follow != c.next:
	case c.newPC != nil:
		c.jump(c.newPC.value, Event)
	case uint32(c.in.Next) != c.next:
		c.goTo(uint32(c.in.Next))
	}
}

// fault ends the instruction. Its flow may carry on, to no effect.
func (c *compat) fault(code uint32) {
	if c.cut == 0 {
		c.end(Op{Code: Fault, A: Zero, ImmA: code, ImmB: uint32(CompatibilityFault)})
		c.cut = len(c.ops)
	}
}

// commit makes the changes of autoincrement and autodecrement.
func (c *compat) commit() {
	for r, delta := range c.moved {
		if delta != 0 {
			c.operate(And, 4, Reg(r), value{Reg(r), delta}, constant(wordMask))
		}
	}
	clear(c.moved[:])
}

// wrapped returns a register plus an offset, as an address.
func (c *compat) wrapped(r uint8, offset value) value {
	if v := c.sum(value{Reg(r), c.moved[r]}, offset); v != cell(Reg(r)) {
		return c.bits(v, wordMask)
	}
	return cell(Reg(r))
}

// aligned returns the address of an operand, and faults if a word is at an odd one.
func (c *compat) aligned(va value, size uint8) address {
	if size == 2 && c.cut == 0 && c.guardTest(va, 1, Neq, 0) {
		c.fault(compatOddAddress)
	}
	return at(va)
}

func (c *compat) loadWord(va value) value { return c.load(Load, c.aligned(va, 2), 2) }

// word returns the word that an operand takes from the instruction.
func (c *compat) word(s *pdp11.Operand) value {
	if s.WordOffset < c.have {
		return constant(uint32(s.Value))
	}
	return c.loadWord(constant(uint32(s.PC - 2)))
}

// address evaluates operand i, which is not a register.
func (c *compat) address(i int) (va value) {
	s := &c.in.Operands[i]
	if s.Reg == pdp11.PC {
		return c.pcAddress(s)
	}
	step := uint32(c.size)
	if s.Mode&1 != 0 || s.Reg == pdp11.SP {
		step = 2
	}
	switch s.Mode &^ 1 {
	case pdp11.Register:
		return c.wrapped(s.Reg, constant(0))
	case pdp11.Autoincrement:
		va = c.wrapped(s.Reg, constant(0))
		c.moved[s.Reg] += step
	case pdp11.Autodecrement:
		c.moved[s.Reg] -= step
		va = c.wrapped(s.Reg, constant(0))
	default:
		va = c.wrapped(s.Reg, c.word(s))
	}
	if s.Mode&1 != 0 {
		return c.loadWord(va)
	}
	return va
}

func (c *compat) pcAddress(s *pdp11.Operand) value {
	va := constant(uint32(s.PC))
	switch s.Mode {
	case pdp11.Autoincrement:
		return constant(uint32(s.PC - 2))
	case pdp11.AutoincrementDeferred:
		return c.word(s)
	case pdp11.Index, pdp11.IndexDeferred:
		va = c.bits(c.word(s).plus(va.imm), wordMask)
	}
	if s.Mode == pdp11.AutodecrementDeferred || s.Mode == pdp11.IndexDeferred {
		return c.loadWord(va)
	}
	return va
}

// operand evaluates operand i. One that is a register to be written is
// evaluated last, and so nothing can fault after it.
func (c *compat) operand(i int, access isa.Access) *operand {
	s := &c.in.Operands[i]
	switch {
	case s.Mode == pdp11.Register && access == isa.Read:
		return &operand{size: c.size, inReg: true, value: c.read(s.Reg, s.PC)}
	case s.Mode == pdp11.Register:
		return c.writable(s.Reg)
	case s.Mode == pdp11.Autoincrement && s.Reg == pdp11.PC && access == isa.Read:
		return &operand{size: c.size, value: c.bits(c.word(s), Mask(c.size))}
	}
	o := &operand{size: c.size, addr: c.aligned(c.address(i), c.size)}
	switch access {
	case isa.Read:
		o.value = c.fetch(Load, o)
	case isa.Modify:
		o.value, o.checked = c.fetch(LoadModify, o), Checked
	}
	return o
}

// read returns a register, when PC holds pc.
func (c *compat) read(r uint8, pc uint16) value {
	if r == pdp11.PC {
		return constant(uint32(pc))
	}
	return c.wrapped(r, constant(0))
}

// writable returns a register as a destination.
func (c *compat) writable(r uint8) *operand {
	c.commit()
	o := &operand{size: c.size, inReg: true, reg: Reg(r), value: cell(Reg(r))}
	if r != pdp11.PC {
		return o
	}
	if c.newPC == nil {
		o.value = c.copied(constant(uint32(c.in.Next)))
		o.reg, c.newPC = o.value.reg, o
	}
	return c.newPC
}

// write stores a word, which has no junk above it, in a register.
func (c *compat) write(r uint8, v value) { c.set(c.writable(r).reg, v) }

func (c *compat) push(v value) {
	c.moved[pdp11.SP] -= 2
	c.store(c.aligned(c.wrapped(pdp11.SP, constant(0)), 2), 2, v, 0)
}

func (c *compat) pop() value {
	v := c.loadWord(c.wrapped(pdp11.SP, constant(0)))
	c.moved[pdp11.SP] += 2
	return v
}
