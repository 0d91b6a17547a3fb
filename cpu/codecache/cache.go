// Package codecache keeps decoded code, and keeps it true to the bytes in memory.
//
// Code is kept by virtual page. Each page remembers the bytes that it was decoded
// from, and is attached to the physical frame that holds them. Writing to those
// bytes detaches the page but keeps it, so that when a program is run again from
// other frames its code is found by content, host code and all.
//
// The cache never takes an exception. Where an instruction cannot be fetched it
// returns nil, and leaves the fault to the processor.
package codecache

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/cpu/native"
	"github.com/vax11/vax11/cpu/native/region"
	"github.com/vax11/vax11/cpu/portable"
	"github.com/vax11/vax11/mem"
)

// Cache is one processor's decoded code. It owns the TLB's Fetch tables, and the
// Pages and Frames of the micro.State, through which the engines find code.
type Cache struct {
	s       *micro.State
	mmu     *mmu.MMU
	ram     *mem.RAM
	onFetch func(va uint32, t mmu.Translation)

	decoder     micro.Decoder
	native      *native.Engine
	breakpoints []uint32

	frames   [][]*page            // the pages attached to each frame
	versions map[pageName][]*page // the most recently used first
	rewrites map[int]rewrite      // by frame
	pages    []*page
	serial   uint32 // of the newest page

	size, limit int
	lingering   int // bytes of evicted pages that generated code still refers to
	random      *rand.Rand
}

// New returns an empty cache that keeps about limit bytes, or Room if that
// is zero. It calls onFetch whenever it enters a page in the TLB.
func New(s *micro.State, unit *mmu.MMU, ram *mem.RAM, limit int, onFetch func(uint32, mmu.Translation)) *Cache {
	c := &Cache{
		s: s, mmu: unit, ram: ram, onFetch: onFetch, limit: cmp.Or(limit, Room), random: rand.New(rand.NewPCG(11, 780)),
		frames: make([][]*page, (ram.Size()+mmu.OffsetMask)>>mmu.PageShift), versions: map[pageName][]*page{}, rewrites: map[int]rewrite{},
	}
	c.decoder.Source = c
	return c
}

// Instrument sets what is added to decoded code, and forgets the old code. The
// engine is given each new block if the instruments include Native.
func (c *Cache) Instrument(instruments micro.Instruments, engine *native.Engine) {
	c.decoder.Instruments, c.native = instruments, engine
	c.Forget()
}

// SetBreakpoints has a Break decoded at each address, and forgets code that was decoded for others.
func (c *Cache) SetBreakpoints(addresses []uint32) {
	if !slices.Equal(addresses, c.breakpoints) {
		c.breakpoints = slices.Clone(addresses)
		c.Forget()
	}
}

// HasBreakpoint implements micro.Source.
func (c *Cache) HasBreakpoint(pc uint32) bool { return slices.Contains(c.breakpoints, pc) }

// Reg implements micro.Source.
func (c *Cache) Reg(r isa.Reg) uint32 { return c.s.R[r] }

// Code implements micro.Source.
func (c *Cache) Code(va uint32) []byte {
	// The TLB comes first, since the guest may have changed a page table without a flush.
	if p := c.runnable(va); p != nil {
		return c.frameBytes(p.frame)[va&mmu.OffsetMask:]
	}
	if t, ok := c.walk(va, c.s.Mode()); ok {
		return c.ram.Bytes()[t.PA : t.PA|mmu.OffsetMask+1]
	}
	return nil
}

// Decoded implements micro.Source.
func (c *Cache) Decoded(pc uint32) *micro.Op {
	if p := c.runnable(pc); p != nil {
		return p.Block(pc)
	}
	return nil
}

// Flushed reports whether the TLB has lost the code at pc.
func (c *Cache) Flushed(pc uint32) bool { return c.runnable(pc) == nil }

// Block returns the block that starts at PC. No block may be running.
func (c *Cache) Block() *micro.Op {
	pc := c.s.R[micro.PC]
	if op := c.Decoded(pc); op != nil && !c.full() {
		return op
	}
	c.makeRoom()
	if p := c.pageAt(pc); p != nil {
		return c.blockIn(p, pc)
	}
	return nil
}

func (c *Cache) blockIn(p *page, pc uint32) *micro.Op {
	if p.Block(pc) == nil {
		if op := c.keep(p, micro.Request{PC: pc}); op != nil && p.Block(pc) != op {
			p.Add(pc, op)
		}
	}
	return p.Block(pc)
}

// keep decodes a block that is to last as long as its page.
func (c *Cache) keep(p *page, r micro.Request) *micro.Op {
	r.PSL, r.Changing = c.s.PSL(), p.changing
	ops, decoded := c.decoder.Decode(r)
	if ops == nil {
		return nil
	}
	p.mark(decoded, c.frameBytes(p.frame))
	c.s.Protect(p.frame)
	ops = slices.Clone(ops)
	c.grow(p, cap(ops)*opSize+blockSize)
	if ops[0].Code == micro.Enter {
		c.native.Add(&region.Block{Ops: ops, Page: &p.Page, Mode: p.name.mode, Key: micro.KeyOf(r.PSL), Listed: !r.Again})
	}
	if c.decoder.Instruments.Timing != nil {
		p.addEntries(ops)
	}
	return portable.Prepare(ops)
}

// addEntries lets control come in at any instruction of a timed block, so that none is decoded twice.
// That is sound since each keeps its own time, and the condition codes are right before each.
func (p *page) addEntries(ops []micro.Op) {
	for i := range ops {
		if op := &ops[i]; op.Code == micro.Issue && op.Attr&micro.First != 0 && p.Block(op.PC) == nil {
			p.Add(op.PC, op)
		}
	}
}

// Once decodes the one instruction at PC, and does not keep it. The result is
// valid until the cache next decodes.
func (c *Cache) Once(r micro.Request) *micro.Op {
	r.PC, r.PSL, r.Alone, r.Polled, r.Depth, r.Undo = c.s.R[micro.PC], c.s.PSL(), true, false, maxLinked, nil
	if ops, _ := c.decoder.Decode(r); ops != nil {
		return portable.Prepare(ops)
	}
	return nil
}

// Link lets the engines follow a branch without the processor's help. Within a
// page they go straight to the block. A branch to another page goes through the
// TLB, since different code may be mapped there next time.
func (c *Cache) Link(op *micro.Op) {
	switch p := c.runnable(op.PC); {
	case op.Link != nil || op.Attr&micro.Alone != 0 || p == nil:
	case mmu.SamePage(op.ImmB, op.PC):
		op.Link = c.blockIn(p, op.ImmB)
	default:
		key := micro.KeyOf(c.s.PSL())
		op.Link = portable.Prepare([]micro.Op{{Code: micro.Dispatch, B: micro.Zero, ImmB: op.ImmB, ImmA: uint32(key)}})
		c.grow(p, opSize)
	}
}

// Relink decodes op's instruction again, for a request that micro.Restart made,
// and sets op.Link to the result if that can be kept.
func (c *Cache) Relink(op *micro.Op, r micro.Request) {
	if p := c.runnable(op.PC); p != nil && r.Depth <= maxLinked && !c.full() {
		op.Link = c.keep(p, r)
	}
}
