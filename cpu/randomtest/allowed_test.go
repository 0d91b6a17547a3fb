package randomtest

import (
	"fmt"
	"slices"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/mmu"
)

// A comparison is a trial and its two outcomes.
type comparison struct {
	*trial
	in           isa.Instruction
	lastByte     byte // that was decoded
	ours, theirs outcome
	ourFault     exception // before any allowance
}

// An allowance blots out what the architecture leaves open, in the trials that it applies to.
type allowance struct {
	name  string
	apply func(c *comparison)
}

// excuse makes an allowance that accepts any outcome of some trials.
func excuse(name string, applies func(c *comparison) bool) allowance {
	return allowance{name, func(c *comparison) {
		if applies(c) {
			c.ours = c.theirs
		}
	}}
}

// docs/processor.md gives the reason for each of these.
var allowances = []allowance{
	{"address within the faulting page", (*comparison).faultAddress},
	{"state of an unfinished instruction", (*comparison).unfinished},
	{"destination partly written before a fault", (*comparison).partlyWritten},
	{"which of two faults comes first", (*comparison).faultOrder},
	excuse("index register that is also stepped", (*comparison).steppedIndex),
	excuse("octaword in registers that reach PC", (*comparison).octawordInPC),
	excuse("MULP by zero reads its other operand", (*comparison).needlessOperand),
	excuse("peer: an octaword write faults as a read", (*comparison).octawordIntent),
	excuse("peer: POLY reads its table in the wrong mode", (*comparison).polyTable),
	excuse("peer: CVTPT checks a byte too many", (*comparison).byteTooMany),
	excuse("peer: an octaword is written to a literal", (*comparison).writtenLiteral),
	excuse("peer: an operand runs on from P1 into P0", (*comparison).intoSystemSpace),
}

// judge says how two outcomes compare, and whether that is allowed.
func judge(t *trial, ours, theirs outcome) (verdict string, ok bool) {
	if ours == theirs {
		return fmt.Sprintf("same, ending at vector %02X", ours.vector), true
	}
	if t.isSequence {
		t = t.at(ours.pc)
	}
	c := comparison{trial: t, ours: ours, theirs: theirs, ourFault: ours.exception}
	code := append(slices.Clone(t.code), slices.Repeat([]byte{byte(isa.BPT)}, isa.MaxLen)...)
	_ = c.in.Decode(code, t.pc) // as far as it is good
	c.lastByte = code[c.in.Len-1]
	for _, a := range allowances {
		if a.apply(&c); c.ours == c.theirs {
			return "allowed: " + a.name, true
		}
	}
	return "DIFFERENT", false
}

func (c *comparison) both(f func(o *outcome)) {
	f(&c.ours)
	f(&c.theirs)
}

func (t *trial) is(opcodes ...isa.Opcode) bool {
	return t.info != nil && slices.Contains(opcodes, t.info.Opcode)
}

func (c *comparison) anySpecifier(f func(s isa.Specifier) bool) bool {
	return slices.ContainsFunc(c.in.Specs[:c.in.Count], f)
}

func (c *comparison) writesOctaword() bool {
	return c.info != nil && slices.ContainsFunc(c.info.Operands, func(o isa.Operand) bool {
		return o.Access != isa.Read && o.Access != isa.Address && o.Type.Size() == 16
	})
}

func (o *outcome) isMemoryFault() bool { return o.vector == accessViolation || o.vector == notValid }

func (o *outcome) isWriteFault() bool {
	return o.isMemoryFault() && o.parameters[0]&uint32(mmu.Write) != 0
}

// faulted reports whether the instruction was abandoned.
func (c *comparison) faulted(o outcome) bool {
	return o.pc == c.pc && (o.isMemoryFault() || o.vector == reservedOperand || o.vector == reservedMode || o.vector == arithmetic)
}

func (c *comparison) faultAddress() {
	c.both(func(o *outcome) {
		if o.isMemoryFault() {
			o.parameters[1] &^= mmu.OffsetMask
		}
	})
}

func (c *comparison) unfinished() {
	if (c.ours.psl|c.theirs.psl)&isa.PSLFPD == 0 || c.is(isa.REI) {
		return
	}
	if c.is(isa.EDITPC) && c.ours.vector == reservedOperand && c.theirs.vector == reservedOperand {
		// All but the top of R2 is architected here. The peer keeps the condition codes there.
		c.theirs.psl = c.theirs.psl&^isa.PSLCC | isa.PSL(c.theirs.regs[2]>>16)&isa.PSLCC
		c.theirs.regs[2] &= 0xFFFF
		return
	}
	c.both(func(o *outcome) {
		clear(o.regs[:6])
		o.psl &^= isa.PSLCC
		o.changes = ""
	})
}

func (c *comparison) partlyWritten() {
	if c.faulted(c.ours) && c.faulted(c.theirs) && c.ours.changes == "" {
		c.theirs.changes = ""
	}
}

// faultOrder applies when two faults have different causes: not when they differ about one page.
func (c *comparison) faultOrder() {
	a, b := c.ours, c.theirs
	samePage := a.isMemoryFault() && b.isMemoryFault() && a.parameters[1] == b.parameters[1]
	if c.faulted(a) && c.faulted(b) && (!samePage || c.is(isa.INSQUE, isa.REMQUE) || c.info != nil && c.info.Group >= isa.GroupCharacter) &&
		(a.vector != arithmetic || b.vector != arithmetic) {
		c.ours.exception = b.exception
	}
}

func (c *comparison) steppedIndex() bool {
	return c.anySpecifier(func(s isa.Specifier) bool {
		return s.Indexed && s.Index == s.Reg && s.Mode >= isa.Autodecrement && s.Mode <= isa.AutoincrementDeferred
	})
}

func (c *comparison) writtenLiteral() bool {
	return c.writesOctaword() && c.ours.vector == reservedMode && c.lastByte < isa.CodeIndex
}

func (c *comparison) octawordInPC() bool {
	return c.is(isa.EMODH) && c.ours.vector == reservedMode && c.theirs.vector == reservedMode
}

func (c *comparison) needlessOperand() bool {
	return c.is(isa.MULP) && c.ours.isMemoryFault() && !c.ours.isWriteFault() && c.theirs.psl&isa.PSLZ != 0
}

func (c *comparison) octawordIntent() bool {
	return c.writesOctaword() && c.ours.isWriteFault() && c.theirs.isMemoryFault() && !c.theirs.isWriteFault()
}

func (c *comparison) polyTable() bool {
	return c.is(isa.POLYF, isa.POLYD, isa.POLYG, isa.POLYH) && c.ours.exception == exception{accessViolation, [2]uint32{0, c.ours.parameters[1]}}
}

func (c *comparison) intoSystemSpace() bool {
	return c.ourFault.vector == accessViolation && c.ourFault.parameters[1] == mmu.SystemBase
}

func (c *comparison) byteTooMany() bool {
	return c.is(isa.CVTPT) && c.theirs.isWriteFault() && c.theirs.parameters[1] == (c.values[4]+c.values[3])&^mmu.OffsetMask
}
