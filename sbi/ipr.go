package sbi

import "github.com/vax11/vax11/cpu/ipr"

// Registers is a part outside the processor proper that answers to processor
// registers: the clocks, the console and the SBI's own control. A false
// result is a reserved operand.
type Registers interface {
	ReadIPR(r ipr.Number) (uint32, bool)
	WriteIPR(r ipr.Number, v uint32) bool
	// PeekIPR is ReadIPR with no side effect, for the console.
	PeekIPR(r ipr.Number) (uint32, bool)
}

// AttachIPRs makes part answer to the given registers.
func (b *Bus) AttachIPRs(part Registers, regs ...ipr.Number) {
	for _, r := range regs {
		b.iprs[r] = part
	}
}

// IPROwner returns the part that answers to r, or nil.
func (b *Bus) IPROwner(r ipr.Number) Registers {
	if r >= ipr.Count {
		return nil
	}
	return b.iprs[r]
}
