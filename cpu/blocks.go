package cpu

import (
	"errors"
	"slices"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/cpu/native"
	"github.com/vax11/vax11/cpu/portable"
)

// maxVariants bounds the chain of variants behind one guard. Past it, the
// instruction is decoded afresh each time.
const maxVariants = 16

// source is the processor as the decoder sees it.
type source CPU

func (s *source) Code(va uint32) []byte {
	// The page tables may have been changed and the TLB not yet flushed.
	if p := (*CPU)(s).runnable(va); p != nil {
		return (*CPU)(s).frameBytes(p.frame)[va&mmu.OffsetMask : mmu.PageSize]
	}
	t, fault := s.mmu.Walk(va, s.s.Mode(), false)
	if fault != 0 || !s.ram.Holds(t.PA|mmu.OffsetMask, 1) {
		return nil
	}
	return s.ram.Bytes()[t.PA : t.PA|mmu.OffsetMask+1]
}

func (s *source) Reg(r isa.Reg) uint32 { return s.s.R[r] }

func (s *source) Decoded(pc uint32) bool {
	p := (*CPU)(s).runnable(pc)
	return p != nil && p.Blocks[pc&mmu.OffsetMask] != nil
}

func (s *source) HasBreakpoint(pc uint32) bool { return slices.Contains(s.debug.breakpoints, pc) }

// block returns the code at PC, or takes the fault of fetching it and returns nil.
func (c *CPU) block() *micro.Op {
	pc := c.s.R[micro.PC]
	if p := c.runnable(pc); p != nil && p.Blocks[pc&mmu.OffsetMask] != nil {
		return p.Blocks[pc&mmu.OffsetMask]
	}
	if c.code.ops > c.code.limit || c.code.pages > maxPages || c.native != nil && c.native.Full() {
		c.forgetCode()
	}
	if p := c.pageAt(pc); p != nil {
		if op := c.blockIn(p, pc); op != nil {
			return op
		}
	}
	c.fetchFault()
	return nil
}

// blockIn returns the block at pc in a runnable page, or nil if its first
// instruction runs on into a page that cannot be read.
func (c *CPU) blockIn(p *page, pc uint32) *micro.Op {
	entry := &p.Blocks[pc&mmu.OffsetMask]
	if *entry == nil {
		*entry = c.keep(p, micro.Request{PC: pc})
	}
	return *entry
}

// keep decodes a block that is to last as long as its page.
func (c *CPU) keep(p *page, r micro.Request) *micro.Op {
	r.PSL = c.psl()
	ops, extents := c.decoder.Decode(r)
	if ops == nil {
		return nil
	}
	for _, e := range extents {
		p.mark(e, c.frameBytes(p.frame))
	}
	c.protect(p.frame)
	ops = slices.Clone(ops)
	portable.Prepare(ops)
	c.code.ops += len(ops)
	if ops[0].Code == micro.Enter {
		c.native.Add(native.Block{Ops: ops, Page: &p.Page, Mode: p.name.mode, Key: micro.KeyOf(r.PSL), Listed: !r.Again})
	}
	return &ops[0]
}

// transient decodes the instruction at PC, to be run once.
func (c *CPU) transient(r micro.Request) *micro.Op {
	r.PC, r.PSL, r.Alone, r.Depth = c.s.R[micro.PC], c.psl(), true, maxVariants
	ops, _ := c.decoder.Decode(r)
	if ops == nil {
		c.fetchFault()
		return nil
	}
	portable.Prepare(ops)
	return &ops[0]
}

// fetchFault takes the fault of the instruction at PC, which cannot be fetched whole.
func (c *CPU) fetchFault() {
	va := c.s.R[micro.PC]
	if c.decoder.Source.Code(va) != nil {
		va = va | mmu.OffsetMask + 1
	}
	c.op = nil
	t, fault := c.mmu.Walk(va, c.s.Mode(), false)
	if fault != 0 {
		c.abandon(nil, memoryException(fault, va))
	} else {
		c.abandon(nil, machineCheck(uint32(t.PA)))
	}
}

// resume returns code that goes on with the long instruction at PC.
func (c *CPU) resume() *micro.Op {
	pc := c.s.R[micro.PC]
	code := c.decoder.Source.Code(pc)
	if code != nil && len(code) < isa.MaxLen {
		code = append(slices.Clone(code), c.decoder.Source.Code(pc|mmu.OffsetMask+1)...)
	}
	var in isa.Instruction
	switch err := in.Decode(code, pc); {
	case errors.Is(err, isa.ErrShort):
		c.fetchFault()
	case err != nil || !routines[in.Info.Opcode.Index()].resumable:
		c.abandon(nil, exception{vector: micro.ReservedInstruction})
	default:
		ops := c.decoder.Resume(pc, in.Info.Opcode, in.Len)
		portable.Prepare(ops)
		return &ops[0]
	}
	return nil
}

// link lets the engines follow a branch from now on. Within a page they go
// straight to the block. To leave it they go by way of the TLB, since other
// code may be mapped there next time.
func (c *CPU) link(op *micro.Op) {
	p := c.runnable(op.PC)
	switch {
	case op.Link != nil || op.Attr&micro.Alone != 0 || p == nil:
	case (op.ImmB^op.PC)&^mmu.OffsetMask == 0:
		op.Link = c.blockIn(p, op.ImmB)
	default:
		far := []micro.Op{{Code: micro.Dispatch, B: micro.Zero, ImmB: op.ImmB, ImmA: uint32(micro.KeyOf(c.psl()))}}
		portable.Prepare(far)
		op.Link = &far[0]
		c.code.ops++
	}
}

// variant starts an instruction again, as decoded for what a guard has just seen.
func (c *CPU) variant(guard *micro.Op) *micro.Op {
	r := micro.Request{Alone: guard.Attr&micro.Alone != 0, Depth: guard.Shift + 1}
	for op := guard; ; op = op.Previous() {
		switch op.Code {
		case micro.Guard:
			r.Seen = slices.Insert(r.Seen, 0, c.s.R[op.A])
		case micro.Step:
			r.Undo = append(r.Undo, *op)
		}
		if op.Attr&micro.First != 0 {
			break
		}
	}
	if c.redecode(guard, &r) {
		return guard
	}
	c.rollBack(guard)
	r.Undo = nil
	return c.transient(r)
}

// alone starts an instruction again, in a block of its own.
func (c *CPU) alone(op *micro.Op) *micro.Op {
	r := micro.Request{Alone: true}
	linked := op.Link != nil || c.redecode(op, &r)
	c.rollBack(op)
	if linked {
		return op.Link
	}
	return c.transient(r)
}

// redecode completes a request to start op's instruction again, and links op to
// the result if that can be kept.
func (c *CPU) redecode(op *micro.Op, r *micro.Request) bool {
	r.PC, r.Again, r.Timed = op.PC, true, micro.TimedBefore(op)
	if p := c.runnable(op.PC); p != nil && r.Depth <= maxVariants {
		op.Link = c.keep(p, *r)
	}
	return op.Link != nil
}
