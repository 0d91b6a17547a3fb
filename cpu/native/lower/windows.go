package lower

import (
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/cpu/native/backend"
	"github.com/vax11/vax11/cpu/native/ssa"
)

// The TLB is asked once for references that are close together, such as a procedure's locals, its
// arguments, or what it pushes. The first opens a window on guest memory, and later ones widen it.
// If a window turns out to lie across two pages, a more careful region takes over from its exit.

// How far one reference may widen a window, and how wide that may get. Stacks are where they
// were last time, so the host predicts whether one crosses a page. Other addresses are less regular.
const (
	stackStep uint32 = 64
	otherStep uint32 = 20
	maxWindow uint32 = 128
)

// anchor is the part of an address that is not constant: base + index<<scale. Either may be missing.
type anchor struct {
	base, index ssa.Value
	scale       uint8
}

// span is some bytes of guest memory.
type span struct {
	anchor
	from, size uint32
}

func (s span) part(offset, size uint32) span { return span{s.anchor, s.from + offset, size} }

func (s span) contains(o span) bool {
	return s.anchor == o.anchor && s.size >= o.size && o.from-s.from <= s.size-o.size
}

// overlaps reports whether two spans may share a byte. Two virtual pages may be one physical page.
func (s span) overlaps(o span) bool {
	return s.anchor != o.anchor || (o.from-s.from)&mmu.OffsetMask < s.size || (s.from-o.from)&mmu.OffsetMask < o.size
}

// fixed reports whether the span is at a constant address, in one page.
func (s span) fixed() bool { return s.anchor == anchor{} && mmu.InPage(s.from, s.size) == s.size }

// access is what a window is for.
type access uint8

const (
	reading access = iota
	// mayWrite is for a write that is not yet certain, so that the page's modify bit must not be set.
	mayWrite
	writing
	accesses
)

// window is a span whose place in the host is known.
type window struct {
	span
	access  access
	mode    isa.AccessMode
	host    ssa.Value
	widened bool
	closed  bool // it must not be widened, since its value is used as a pointer
	// A window that lies across two pages has a second place, and is at an offset in the first.
	second, offset ssa.Value
}

func accessFor(write bool) access {
	if write {
		return writing
	}
	return reading
}

// probe makes sure that there are windows on all of a span.
func (c *Compiler) probe(s span, how access) {
	switch {
	case c.covering(s, how) != nil:
	case c.care&unaligned != 0 && s.size <= 8:
		for i := range s.size {
			c.window(s.part(i, 1), how)
		}
	case c.care&crossing == 0 || s.size <= 4 || s.fixed():
		c.window(s, how)
	case s.anchor == anchor{}:
		first := mmu.InPage(s.from, s.size)
		c.window(s.part(0, first), how)
		c.window(s.part(first, s.size-first), how)
	case s.size == 8:
		c.window(s.part(0, 4), how)
		c.window(s.part(4, 4), how)
	default:
		c.acrossPages(s, how)
	}
}

// acrossPages opens a window on aligned longwords that may lie in two pages.
func (c *Compiler) acrossPages(s span, how access) {
	f := &c.f
	va := f.Plus(f.Index(f.Plus(s.base, 0), f.Plus(s.index, 0), s.scale), s.from)
	c.giveUp(c.masked(micro.Neq, va, 3))
	w := window{span: s, access: how, mode: c.block.Mode, offset: f.With(ssa.And, 4, va, mmu.OffsetMask)}
	page := func(va ssa.Value) ssa.Value {
		base, from := f.Split(f.With(ssa.And, 4, va, pageMask))
		whole := c.newWindow(span{anchor{base: base}, from, mmu.PageSize}, how, w.mode, Hard)
		return f.Do(ssa.Add, 8, whole.host, w.offset)
	}
	w.host = page(va)
	w.second = f.With(ssa.Sub, 8, page(f.Plus(va, s.size-1)), mmu.PageSize)
	c.windows = append(c.windows, w)
}

// covering returns a window that has all of a span, or nil.
func (c *Compiler) covering(s span, how access) *window {
	for i := len(c.windows) - 1; i >= 0; i-- {
		w := &c.windows[i]
		if w.contains(s) && (how == reading || w.access != reading) && w.mode == c.block.Mode &&
			(w.second == ssa.None || (s.from-w.from)&3+s.size <= 4) {
			return w
		}
	}
	return nil
}

// window returns one that has all of a span.
func (c *Compiler) window(s span, how access) *window {
	if w := c.covering(s, how); w != nil {
		return w
	}
	for i := len(c.windows) - 1; i >= 0 && c.care&(crossing|unaligned) == 0; i-- {
		if w := &c.windows[i]; c.widen(w, s, how) {
			return w
		}
	}
	return c.newWindow(s, how, c.block.Mode, Before)
}

// widen makes a window take in a span, if that is close enough.
func (c *Compiler) widen(w *window, s span, how access) bool {
	if w.anchor != s.anchor || w.mode != c.block.Mode || w.second != ssa.None || w.closed {
		return false
	}
	both := w.span
	if int32(s.from-w.from) < 0 {
		both.from = s.from
	}
	step := otherStep
	if c.op.B >= micro.AP && c.op.B <= micro.SP {
		step = stackStep
	}
	size := max(uint64(w.from-both.from)+uint64(w.size), uint64(s.from-both.from)+uint64(s.size))
	both.size = uint32(min(size, mmu.PageSize+1))
	if w.fixed() && !both.fixed() || !w.fixed() && (both.size > maxWindow || both.size-w.size > max(step, s.size)) {
		return false
	}
	if w.span, w.widened = both, true; how != reading {
		w.access = max(w.access, mayWrite)
	}
	c.f.Insts[w.host].K = w.origin()
	return true
}

// origin returns the displacement of the byte that the window's value points at.
func (w *window) origin() int64 {
	if w.fixed() {
		return int64(w.from &^ mmu.OffsetMask)
	}
	return int64(w.from)
}

func (c *Compiler) newWindow(s span, how access, mode isa.AccessMode, failure ExitKind) *window {
	w := window{span: s, access: how, mode: mode}
	w.host = c.custom(custom{window: len(c.windows)}, ssa.Inst{Size: 8, Args: [4]ssa.Value{s.base, s.index}, K: w.origin(), Exit: c.exitBefore(failure, 0)})
	if c.windows = append(c.windows, w); how == writing {
		c.known = c.known[:0] // finding it may set a modify bit
	}
	return &c.windows[len(c.windows)-1]
}

// reach returns where up to four bytes are, as a Load or a Store wants it.
func (c *Compiler) reach(s span, how access) (host ssa.Value, at int64) {
	w := c.window(s, how)
	if w.second == ssa.None {
		return w.host, int64(s.from)
	}
	distance := s.from - w.from
	inFirst := ssa.Longs(micro.Lssu, w.offset, c.f.Long(mmu.PageSize-distance&^3))
	return c.f.Select(inFirst, 8, w.host, w.second), int64(distance)
}

// emitLookUp finds a window in the TLB, or has a stub put it there.
func (c *Compiler) emitLookUp(in *ssa.Inst, w *window, d backend.Reg, args *[4]backend.Operand) {
	hot, cold, slot, table := c.hot, c.cold, c.host.Temp, viewOf(w.mode).Table(w.access != reading)
	e, slow, size := &c.pending[in.Exit-1], c.space.cold.At, backend.Imm(int64(w.size))
	base := c.at(offset(&table.Base)).By(slot, 2)
	var miss backend.Offset
	if w.fixed() {
		i := uint16(w.from >> mmu.PageShift)
		hot.Compare(4, c.at(offset(&table.Base[i])), backend.Imm(w.origin()))
		miss = hot.Jump(micro.Neq, slow)
		hot.Move(8, d, c.at(offset(&table.Host[i])))
	} else {
		va := c.emitAddress(w, d, args)
		hot.Extract(4, slot, va, mmu.PageShift, dataBits)
		hot.Do(backend.Sub, 4, d, backend.R(va), base)
		hot.Compare(4, backend.R(d), backend.Imm(mmu.PageSize-size.N))
		miss = hot.Jump(micro.Gtru, slow)
		hot.Do(backend.Add, 8, d, backend.R(d), c.at(offset(&table.Host)).By(slot, 3))
	}
	switch {
	case e.Kind == Routine:
		c.emitExit(e)
		return
	case w.fixed():
		cold.Store(4, c.scratch(arguments), backend.Imm(int64(w.from)))
	default:
		cold.Do(backend.Add, 4, d, backend.R(d), base)
		cold.Store(4, c.scratch(arguments), backend.R(d))
	}
	cold.Move(4, slot, size)
	cold.Call(c.stubs.find[w.mode][w.access])
	cold.Address(8, d, backend.At(slot, w.origin()-int64(w.from)))
	cold.Compare(8, backend.R(slot), backend.Imm(0))
	cold.Jump(micro.Neq, c.space.hot.At)
	switch {
	case e.Kind == Hard:
	case w.widened || w.size > 4:
		// The careful region can fill the TLB too, so it may take every miss.
		e.care, e.link = e.care|crossing, miss
		c.emitExit(e)
		return
	case w.size > 1:
		e.care |= unaligned
	default:
		e.Kind = Hard
	}
	c.emitColdExit(e)
}

// emitAddress returns a register that holds a window's virtual address.
func (c *Compiler) emitAddress(w *window, d backend.Reg, args *[4]backend.Operand) backend.Reg {
	at := backend.At(backend.NoReg, int64(int32(w.from)))
	if w.base != ssa.None {
		at.Base = args[0].Base
	}
	switch {
	case w.index != ssa.None:
		c.hot.Address(4, d, at.By(args[1].Base, w.scale))
	case w.base == ssa.None:
		c.hot.Move(4, d, backend.Imm(int64(w.from)))
	case w.from == 0:
		return at.Base
	default:
		c.hot.Address(4, d, at)
	}
	return d
}
