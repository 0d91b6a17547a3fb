package codecache

import (
	"encoding/binary"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/mmu"
)

// This file lets the native engine look ahead of the guest. It implements region.Code.

// mapped returns the decoded page that is now at va, or nil. It leaves the TLB alone.
func (c *Cache) mapped(va uint32, mode isa.AccessMode, key micro.Key) *page {
	t, ok := c.walk(va, mode)
	if !ok {
		return nil
	}
	for _, p := range c.frames[t.PA>>mmu.PageShift] {
		if p.name == (pageName{key.Tag(va), mode}) {
			return p
		}
	}
	return nil
}

// Peek returns the block that is now at pc, if it has been decoded.
func (c *Cache) Peek(pc uint32, mode isa.AccessMode, key micro.Key) *micro.Op {
	if p := c.mapped(pc, mode, key); p != nil {
		return p.Block(pc)
	}
	return nil
}

// Pin treats up to four bytes as a part of the code in their page, and returns them. They are
// constant for as long as that page is mapped. It returns no page if there is no code there.
func (c *Cache) Pin(va, n uint32, mode isa.AccessMode, key micro.Key) (uint32, *micro.Page) {
	p, offset := c.mapped(va, mode, key), va&mmu.OffsetMask
	if p == nil || offset+n > mmu.PageSize || c.s.TLB.Watched[mmu.FetchSlot(va)] || p.changing != nil && p.changing.HasAny(offset, n) {
		return 0, nil
	}
	var long [4]byte
	memory := c.frameBytes(p.frame)
	copy(long[:n], memory[offset:])
	var set mmu.ByteSet
	set.Add(offset, n)
	p.mark(&set, memory)
	c.s.Protect(p.frame)
	return binary.LittleEndian.Uint32(long[:]), &p.Page
}
