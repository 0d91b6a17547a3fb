// Package backend is what the native engine and a host's compiler share.
package backend

import "github.com/vax11/vax11/cpu/micro"

// Offset is a place in generated code. Zero is the code that gives up on a
// jump through a page's table, so a new table needs no filling.
type Offset = uint32

// Value is R[Reg]+Imm.
type Value struct {
	Reg micro.Reg
	Imm uint32
}

// Comparison is the low Size bytes of two values. With no Size it is nothing.
type Comparison struct {
	Left, Right Value
	Size        uint8
}

// Uses reports whether writing a cell would spoil the comparison.
func (c Comparison) Uses(r micro.Reg) bool {
	return c.Size != 0 && (c.Left.Reg == r || c.Right.Reg == r)
}

func (c Comparison) values(s *micro.State) (left, right int32) {
	return micro.Signed(s.R[c.Left.Reg]+c.Left.Imm, c.Size), micro.Signed(s.R[c.Right.Reg]+c.Right.Imm, c.Size)
}

// LazyFlags is the condition codes that generated code has put off writing, because
// they can still be worked out from registers.
type LazyFlags struct {
	NZ     Comparison
	C      Comparison // set if Left is below Right
	ClearV bool
}

// Materialize works out the codes and writes them.
func (o *LazyFlags) Materialize(s *micro.State) {
	if o.NZ.Size != 0 {
		s.Flags.Left, s.Flags.Right = o.NZ.values(s)
	}
	if o.ClearV {
		s.Flags.V = 0
	}
	if o.C.Size != 0 {
		left, right := o.C.values(s)
		s.Flags.C = micro.Bit(uint32(left) < uint32(right))
	}
}

// Reason says why generated code returns at a site.
type Reason uint8

// The reasons.
const (
	// Interpret means that the portable engine is to go on from the operation.
	Interpret Reason = iota
	// Unlinked is Interpret for a branch whose jump, At, can be aimed at the
	// target's code once there is some.
	Unlinked
	// Retry means that the operation needs the processor's help, after which
	// the code At may try it again.
	Retry
	// Resume means that the processor is to do the operation, and the code At
	// goes on after it.
	Resume
)

// Site is a place at which generated code returns to Go, which it tells by
// leaving the site's number in the state's Exit.
type Site struct {
	Op      *micro.Op
	Flags   LazyFlags
	At      Offset
	Charged uint8 // cycles of the block already taken from the budget
	Reason  Reason
}

// The sites that every jump through a page's table shares. PC holds its target.
const (
	MissSite = iota
	EventSite
	SharedSites
)

// Linker is the engine as a compiler sees it.
type Linker interface {
	// AddSite returns a new site's number.
	AddSite(Site) uint32
	// Compiled returns the code of the block that starts with op, or zero.
	Compiled(op *micro.Op) Offset
	// CallStub returns the code that makes every call that returns to pc, or zero.
	// One place must make them all for the host to predict the returns.
	CallStub(pc uint32) Offset
	// SetCallStub records that code, and where it expects the return. The compiler
	// puts nothing after that, so the engine must add a block or a Landing.
	SetCallStub(pc uint32, callStub, landing Offset)
}
