// Package region chooses what the native engine compiles together.
//
// A region is the likeliest path from a hot block: through branches, into short procedures and
// back, and round a loop. The portable engine has counted which way each branch went. Every other
// way is an exit from the region, and an exit that is taken often starts a region of its own.
package region

import (
	"unsafe"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/cpu/native/backend"
)

// Code is what the engine needs of the cache of decoded code.
type Code interface {
	// Peek returns the block that is now at pc, if it has been decoded.
	Peek(pc uint32, mode isa.AccessMode, key micro.Key) *micro.Op
	// Pin returns up to four bytes, and a page of code that cannot be mapped once they change; or no page.
	Pin(va, n uint32, mode isa.AccessMode, key micro.Key) (uint32, *micro.Page)
}

// Block is decoded code that the engine may compile. It starts with Enter.
type Block struct {
	Ops  []micro.Op
	Page *micro.Page
	Key  micro.Key
	Mode isa.AccessMode
	// Listed says that it is the block in its page's table, and not a variant.
	Listed bool
	// Waits is for the engine, to count how often the block has been told to wait again.
	Waits uint8

	granted uint32 // how many runs its Enter has been given to count down
	copies  uint8  // how many regions have it in them
	era     uint8  // the planner's, when those were counted
}

// Attach makes the block known to Of.
func (b *Block) Attach() { b.Ops[0].Link = (*micro.Op)(unsafe.Pointer(b)) }

// Of returns the block that an Enter starts, or nil for any other operation or none.
func Of(op *micro.Op) *Block {
	if op == nil || op.Code != micro.Enter {
		return nil
	}
	return (*Block)(unsafe.Pointer(op.Link))
}

// Code returns that of the region that starts here, or zero.
func (b *Block) Code() backend.Offset { return CodeOf(&b.Ops[0]) }

// CodeOf is Code for the block that an Enter starts. It is kept there to save the host a cache miss.
func CodeOf(enter *micro.Op) backend.Offset { return backend.Offset(enter.ImmB) }

// SetCode changes what Code returns.
func (b *Block) SetCode(code backend.Offset) { b.Ops[0].ImmB = uint32(code) }

// Wait has the portable engine run the block so many more times before it asks again. The counts of its
// branches start again too, since they are only bytes.
func (b *Block) Wait(runs uint32) {
	if b.granted != 0 {
		for i := range b.Ops {
			if op := &b.Ops[i]; op.Code.Is(micro.Conditional) || op.Code == micro.Guard {
				op.ClearTaken()
			}
		}
	}
	b.granted, b.Ops[0].ImmA = runs, runs
}

func (b *Block) runs() int { return int(b.granted - b.Ops[0].ImmA) }

// WorthCompiling reports whether a block does enough between its routines to
// pay for returning to Go at each. What follows the end of a loop does not count: it seldom runs, and
// may be only a HALT and the zeros after it.
func (b *Block) WorthCompiling() bool {
	var instructions, routines int
	for i := range b.Ops {
		op := &b.Ops[i]
		instructions += int(op.Attr & micro.First)
		routines += int(micro.Bit(op.Code == micro.Routine))
		if op.Code.Is(micro.Conditional) && backward(op) {
			break
		}
	}
	return routines < 3 || instructions > 2*routines
}

// Holds reports whether an address is in the block's page.
func (b *Block) Holds(pc uint32) bool { return mmu.SamePage(pc, b.Ops[0].PC) }

// Neighbour returns the block at pc, if that is in the same page and has been decoded.
func (b *Block) Neighbour(pc uint32) *Block {
	if !b.Holds(pc) {
		return nil
	}
	return Of(b.Page.Block(pc))
}

// Start returns the operation that starts the block's first instruction. Those before it are its
// Enter and, in a variant, the undoing of what that instruction had done.
func (b *Block) Start() *micro.Op {
	op := &b.Ops[0]
	for op.Attr&micro.First == 0 {
		op = op.Next()
	}
	return op
}

// Call is a call that a region has followed, and that has not yet returned.
type Call struct {
	Block *Block
	Op    *micro.Op
	Outer *Call
}

// nesting returns how many calls are open, with this one.
func (c *Call) nesting() (n int) {
	for ; c != nil; c = c.Outer {
		n++
	}
	return n
}

// ReturnPC returns the address after the call.
func (c *Call) ReturnPC() uint32 { return c.Op.End() }

// ReturnsTo returns the block there, if it is in the caller's page and has been decoded.
func (c *Call) ReturnsTo() *Block { return c.Block.Neighbour(c.ReturnPC()) }
