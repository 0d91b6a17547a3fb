package codecache

import (
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/sbi"
)

// Decoding a page again costs as much as running hundreds of instructions. So once a guest has made a
// few small changes to the code in a frame, that code is decoded to read those bytes as it runs.
const (
	patience     = 3
	largestPatch = 128 // bytes; more is a new program
)

// rewrite is the changes that a guest has made to the code in one frame.
type rewrite struct {
	name  pageName
	count int
	bytes *mmu.ByteSet // which pages share, and so is replaced and never changed
}

// noteRewrite is told that n bytes of a page's code are being written.
func (c *Cache) noteRewrite(p *page, pa sbi.Addr, n uint32) {
	if n > largestPatch {
		delete(c.rewrites, p.frame)
		return
	}
	r, bytes := c.rewrites[p.frame], new(mmu.ByteSet)
	if r.name == p.name {
		*bytes = *r.bytes
	} else {
		r.count = 0
	}
	bytes.Add(uint32(pa&mmu.OffsetMask), n)
	c.rewrites[p.frame] = rewrite{p.name, r.count + 1, bytes}
}

// changingIn returns the bytes that a page in the frame should not depend on, or nil.
func (r rewrite) changingIn(name pageName) *mmu.ByteSet {
	if r.name != name || r.count < patience {
		return nil
	}
	return r.bytes
}
