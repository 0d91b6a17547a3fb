package codecache

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/sbi"
)

const (
	pageWords = mmu.PageSize / 8
	noFrame   = -1
)

// A page is the code decoded from one virtual page of one program.
type page struct {
	micro.Page
	name  pageName
	frame int // the one that it is attached to, or noFrame

	decoded  mmu.ByteSet
	bytes    [pageWords]uint64 // what those bytes were, with zeros for the rest
	changing *mmu.ByteSet      // the bytes that it does not depend on, or nil

	// variants holds those of the guards that have failed in too many ways to link them all.
	variants map[failure]*micro.Op

	size    int    // in the host's memory
	index   int    // in the cache's list
	entered uint32 // what its frame's Entered was, once it has none
}

type pageName struct {
	tag  uint32
	mode isa.AccessMode
}

func (p *page) matches(memory []byte) bool {
	memory = memory[:mmu.PageSize]
	for group, set := range &p.decoded {
		for i := 8*group + bits.TrailingZeros64(set)/8; i < 8*group+(bits.Len64(set)+7)/8; i++ {
			if got, want := binary.LittleEndian.Uint64(memory[8*i:]), p.bytes[i]; got != want && got&p.decoded.Mask(i) != want {
				return false
			}
		}
	}
	return true
}

// mark records that some bytes of memory have been decoded.
func (p *page) mark(set *mmu.ByteSet, memory []byte) {
	if p.changing != nil {
		set.RemoveAll(p.changing)
	}
	p.decoded.AddAll(set)
	for group, left := range set {
		for i := 8 * group; left != 0; i, left = i+1, left>>8 {
			p.bytes[i] = binary.LittleEndian.Uint64(memory[8*i:]) & p.decoded.Mask(i)
		}
	}
}

// covers reports whether any of the n bytes at pa has been decoded.
func (p *page) covers(pa sbi.Addr, n uint32) bool {
	return p.decoded.HasAny(uint32(pa&mmu.OffsetMask), n)
}

func (c *Cache) frameBytes(frame int) []byte {
	return c.ram.Bytes()[frame<<mmu.PageShift:][:mmu.PageSize]
}

// walk translates va for a mode, if it is in readable RAM.
func (c *Cache) walk(va uint32, mode isa.AccessMode) (mmu.Translation, bool) {
	t, fault := c.mmu.Walk(va, mode, false)
	return t, fault == 0 && c.ram.Holds(t.PA|mmu.OffsetMask, 1)
}

// runnable returns the page that the TLB has for running the code at pc, or nil.
func (c *Cache) runnable(pc uint32) *page {
	mode, slot := c.s.Mode(), mmu.FetchSlot(pc)
	if c.s.TLB.Views[mode].Fetch[slot] != micro.KeyOf(c.s.PSL()).Tag(pc) {
		return nil
	}
	return (*page)(unsafe.Pointer(c.s.Pages[mode][slot])) // a micro.Page is the first field of a page
}

// isMapped reports whether the TLB lets code run at the address of a page.
func (c *Cache) isMapped(p *page) bool {
	return c.s.TLB.Views[p.name.mode].Fetch[mmu.FetchSlot(p.name.tag)] == p.name.tag
}

// pageAt returns the page for pc, or nil if that is not in readable RAM.
func (c *Cache) pageAt(pc uint32) *page {
	if p := c.runnable(pc); p != nil {
		return p
	}
	name := pageName{micro.KeyOf(c.s.PSL()).Tag(pc), c.s.Mode()}
	t, ok := c.walk(pc, name.mode)
	if !ok {
		return nil
	}
	p, slot := c.pageIn(int(t.PA>>mmu.PageShift), name), mmu.FetchSlot(pc)
	c.s.TLB.FillFetch(name.mode, name.tag, p.Serial)
	c.s.Frames[p.frame].Entered = c.s.Attachments
	c.onFetch(pc, t)
	c.s.Pages[name.mode][slot] = &p.Page
	return p
}

// pageIn finds or makes a page with this name that matches a frame, and attaches it there.
func (c *Cache) pageIn(frame int, name pageName) *page {
	for _, p := range c.frames[frame] {
		if p.name == name {
			c.prefer(frame, p)
			return p
		}
	}
	memory, changing := c.frameBytes(frame), c.rewrites[frame].changingIn(name)
	i := slices.IndexFunc(c.versions[name], func(p *page) bool { return p.matches(memory) && (changing == nil || p.changing == changing) })
	if i < 0 {
		i = c.add(name, changing)
	}
	versions := c.versions[name]
	p := versions[i]
	copy(versions[1:], versions[:i])
	c.s.Attachments++
	versions[0] = p

	c.detach(p)
	p.frame, c.frames[frame] = frame, append(c.frames[frame], p)
	c.prefer(frame, p)
	c.s.Protect(frame)
	return p
}

// prefer makes p the page that generated code finds in a frame.
func (c *Cache) prefer(frame int, p *page) {
	f := &c.s.Frames[frame]
	f.Page, f.Name, f.Serial = &p.Page, micro.Name(p.name.tag, p.name.mode), p.Serial
}

// detach unlinks a page from its frame. It does not run again until pageIn finds a frame that matches.
func (c *Cache) detach(p *page) {
	if p.frame == noFrame {
		return
	}
	others := slices.DeleteFunc(c.frames[p.frame], func(q *page) bool { return q == p })
	c.frames[p.frame], c.s.Frames[p.frame].Page, c.s.Frames[p.frame].Name = others, nil, 0
	if len(others) > 0 {
		c.prefer(p.frame, others[0])
	}
	p.frame, p.entered = noFrame, c.s.Frames[p.frame].Entered
	if slot := mmu.FetchSlot(p.name.tag); c.s.Pages[p.name.mode][slot] == &p.Page {
		c.s.TLB.Views[p.name.mode].DropFetch(slot)
	}
}

// ClaimForWriting makes va the only address through which the TLB may write to pa's
// frame. It adds the bytes that hold code to the hole that the TLB must leave out.
// Running is the operation that writes, or nil.
func (c *Cache) ClaimForWriting(running *micro.Op, pa sbi.Addr, va uint32, hole *mmu.ByteSet) {
	frame := int(pa >> mmu.PageShift)
	for _, p := range slices.Backward(c.frames[frame]) {
		// Code that is not mapped to run is likely to be a finished program's. But the code that is
		// running may have lost its slot since it started.
		if !c.isMapped(p) && (running == nil || !mmu.SamePage(running.PC, p.name.tag)) {
			c.detach(p)
		} else {
			hole.AddAll(&p.decoded)
		}
	}
	if f := &c.s.Frames[frame]; f.Writer != va|mmu.OffsetMask {
		c.s.Protect(frame)
		f.Writer = va | mmu.OffsetMask
	}
}

// Holds reports whether n bytes in one frame overlap code decoded from the page of pc.
func (c *Cache) Holds(pc uint32, pa sbi.Addr, n uint32) bool {
	return slices.ContainsFunc(c.frames[pa>>mmu.PageShift], func(p *page) bool {
		return mmu.SamePage(p.name.tag, pc) && p.covers(pa, n)
	})
}

// Invalidate must be told of every store that does not go through the TLB. It
// reports whether any code was overwritten.
func (c *Cache) Invalidate(pa sbi.Addr, n int) (hit bool) {
	for left := uint32(n); left > 0; {
		here := mmu.InPage(uint32(pa), left)
		for _, p := range slices.Backward(c.frames[pa>>mmu.PageShift]) {
			if p.covers(pa, here) {
				c.noteRewrite(p, pa, here)
				c.detach(p)
				hit = true
			}
		}
		pa, left = pa+sbi.Addr(here), left-here
	}
	return hit
}
