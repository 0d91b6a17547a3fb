package cpu

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/sbi"
)

// The bounds on decoded code. Past either of the first two it is all forgotten.
const (
	maxOps      = 640 << 10
	maxPages    = 3072
	maxVersions = 48 // of one virtual page
)

const (
	pageWords = mmu.PageSize / 8
	noFrame   = -1
)

// A page is the code decoded from one virtual page of one program. It belongs
// to no physical frame for good: when a program is run again from other frames,
// its pages are found by their address and the bytes that they were decoded from.
type page struct {
	micro.Page
	name  pageName
	frame int // that holds its bytes now, or noFrame

	decoded [pageWords]uint64 // all ones in each byte that was decoded
	bytes   [pageWords]uint64 // and what those bytes were
	hull    hull              // of those bytes
}

type pageName struct {
	tag  uint32
	mode isa.AccessMode
}

type codeCache struct {
	frames   [][]*page            // the pages that each holds
	versions map[pageName][]*page // the most recently used first
	pages    int
	ops      int
	limit    int
}

func (k *codeCache) init(memory, limit int) {
	k.frames = make([][]*page, (memory+mmu.OffsetMask)>>mmu.PageShift)
	k.versions = map[pageName][]*page{}
	k.limit = limit
	if limit == 0 {
		k.limit = maxOps
	}
}

func (p *page) matches(memory []byte) bool {
	memory = memory[:mmu.PageSize]
	for i, mask := range &p.decoded {
		if binary.LittleEndian.Uint64(memory[8*i:])&mask != p.bytes[i] {
			return false
		}
	}
	return true
}

// eachWord calls f with the bytes of each word that a run of a page covers,
// for as long as it returns true, and reports whether it always did.
func eachWord(offset, n uint32, f func(i uint32, mask uint64) bool) bool {
	for n > 0 {
		here := min(n, 8-offset&7)
		if !f(offset/8, (1<<(8*here)-1)<<(8*(offset&7))) {
			return false
		}
		offset, n = offset+here, n-here
	}
	return true
}

// hull is the shortest run of offsets in a page that covers some others.
type hull struct{ start, end uint32 }

func (h hull) with(o hull) hull {
	if h.end == 0 || o.end == 0 {
		return hull{h.start | o.start, h.end | o.end}
	}
	return hull{min(h.start, o.start), max(h.end, o.end)}
}

func (p *page) mark(e micro.Extent, memory []byte) {
	p.hull = p.hull.with(hull{uint32(e.Offset), uint32(e.Offset + e.Len)})
	eachWord(uint32(e.Offset), uint32(e.Len), func(i uint32, mask uint64) bool {
		p.decoded[i] |= mask
		p.bytes[i] |= binary.LittleEndian.Uint64(memory[8*i:]) & mask
		return true
	})
}

func (p *page) covers(pa sbi.Addr, n uint32) bool {
	return !eachWord(uint32(pa&mmu.OffsetMask), n, func(i uint32, mask uint64) bool { return p.decoded[i]&mask == 0 })
}

func (c *CPU) frameBytes(frame int) []byte { return c.ram.Bytes()[frame<<mmu.PageShift:] }

// runnable returns the page that the fast path would run at pc, or nil.
func (c *CPU) runnable(pc uint32) *page {
	mode, slot := c.s.Mode(), mmu.FetchSlot(pc)
	if c.s.TLB.Views[mode].Fetch[slot] != micro.KeyOf(c.psl()).Tag(pc) {
		return nil
	}
	return (*page)(unsafe.Pointer(c.s.Pages[mode][slot])) // it is the first field of one
}

// pageAt returns the page for pc, or nil if that is not in readable RAM.
func (c *CPU) pageAt(pc uint32) *page {
	if p := c.runnable(pc); p != nil {
		return p
	}
	name := pageName{micro.KeyOf(c.psl()).Tag(pc), c.s.Mode()}
	t, fault := c.mmu.Walk(pc, name.mode, false)
	if fault != 0 || !c.ram.Holds(t.PA|mmu.OffsetMask, 1) {
		return nil
	}
	p, slot := c.pageIn(int(t.PA>>mmu.PageShift), name), mmu.FetchSlot(pc)
	c.s.TLB.FillFetch(name.mode, name.tag)
	c.fillPageTable(pc, t)
	c.s.Pages[name.mode][slot] = &p.Page
	return p
}

// pageIn returns the page with a name and a frame's contents.
func (c *CPU) pageIn(frame int, name pageName) *page {
	for _, p := range c.code.frames[frame] {
		if p.name == name {
			c.prefer(frame, p)
			return p
		}
	}
	versions, memory := c.code.versions[name], c.frameBytes(frame)
	i := slices.IndexFunc(versions, func(p *page) bool { return p.matches(memory) })
	if i < 0 {
		if len(versions) == maxVersions {
			c.detach(versions[maxVersions-1])
			versions = versions[:maxVersions-1]
		}
		i, versions = len(versions), append(versions, &page{name: name, frame: noFrame})
		c.code.versions[name] = versions
		c.code.pages++
	}
	p := versions[i]
	copy(versions[1:], versions[:i])
	versions[0] = p

	c.detach(p)
	p.frame, c.code.frames[frame] = frame, append(c.code.frames[frame], p)
	c.prefer(frame, p)
	c.protect(frame)
	return p
}

// prefer makes p the page that generated code finds in a frame.
func (c *CPU) prefer(frame int, p *page) {
	c.s.Frames[frame].Page, c.s.Frames[frame].Name = &p.Page, micro.Name(p.name.tag, p.name.mode)
}

// protect takes a frame from the fast path for stores, now that it holds more code.
func (c *CPU) protect(frame int) {
	if f := &c.s.Frames[frame]; f.Writer != 0 {
		c.s.TLB.DropWrite(f.Writer)
		f.Writer = 0
	}
}

// detach parts a page from its frame, so that it does not run again until it
// has been matched with one.
func (c *CPU) detach(p *page) {
	if p.frame == noFrame {
		return
	}
	others := slices.DeleteFunc(c.code.frames[p.frame], func(q *page) bool { return q == p })
	c.code.frames[p.frame], c.s.Frames[p.frame].Page, c.s.Frames[p.frame].Name = others, nil, 0
	if len(others) > 0 {
		c.prefer(p.frame, others[0])
	}
	p.frame = noFrame
	if slot := mmu.FetchSlot(p.name.tag); c.s.Pages[p.name.mode][slot] == &p.Page {
		c.s.TLB.Views[p.name.mode].Fetch[slot] = 0
	}
}

// claimForWriting makes va the way by which the fast path may write a frame,
// and returns the part of it that holds code.
func (c *CPU) claimForWriting(pa sbi.Addr, va uint32) (code hull) {
	frame := int(pa >> mmu.PageShift)
	for _, p := range slices.Backward(c.code.frames[frame]) {
		// Code that is not mapped to run is likely to be a finished program's.
		if slot := mmu.FetchSlot(p.name.tag); c.s.TLB.Views[p.name.mode].Fetch[slot] != p.name.tag {
			c.detach(p)
		} else {
			code = code.with(p.hull)
		}
	}
	if f := &c.s.Frames[frame]; f.Writer != va|mmu.OffsetMask {
		c.protect(frame)
		f.Writer = va | mmu.OffsetMask
	}
	return code
}

// holdsRunningCode reports whether n bytes in one frame are part of the page
// that the current instruction is in.
func (c *CPU) holdsRunningCode(pa sbi.Addr, n uint32) bool {
	return slices.ContainsFunc(c.code.frames[pa>>mmu.PageShift], func(p *page) bool {
		return (p.name.tag^c.op.PC)&^mmu.OffsetMask == 0 && p.covers(pa, n)
	})
}

// overwrite is told of every store that the fast path does not make.
func (c *CPU) overwrite(pa sbi.Addr, n int) {
	c.idle.changed = true
	for left := uint32(n); left > 0; {
		here := inPage(uint32(pa), left)
		for _, p := range slices.Backward(c.code.frames[pa>>mmu.PageShift]) {
			if p.covers(pa, here) {
				c.detach(p)
				c.leave = c.op != nil
			}
		}
		pa, left = pa+sbi.Addr(here), left-here
	}
}

// forgetCode drops all decoded code. No block may be running.
func (c *CPU) forgetCode() {
	for _, versions := range c.code.versions {
		for _, p := range versions {
			c.detach(p)
		}
	}
	clear(c.code.versions)
	for mode := range c.s.Pages {
		clear(c.s.Pages[mode][:])
	}
	c.code.pages, c.code.ops = 0, 0
	if c.native != nil {
		c.native.Reset()
	}
}
