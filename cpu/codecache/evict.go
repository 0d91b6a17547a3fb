package codecache

import (
	"slices"
	"unsafe"

	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/mmu"
)

// The limits on decoded code.
const (
	// Room is how many bytes of it are kept beside the native engine's code. Without that, half as much again is.
	Room        = 64 << 20
	maxVersions = 512 // of one virtual page
)

const (
	opSize    = int(unsafe.Sizeof(micro.Op{}))
	pageSize  = int(unsafe.Sizeof(page{}))
	blockSize = 96 // what a block needs beside its operations
)

// Size returns how many bytes of decoded code are kept.
func (c *Cache) Size() int { return c.size }

func (c *Cache) grow(p *page, bytes int) {
	p.size += bytes
	c.size += bytes
}

// add makes a new version of a page, and returns its place among them.
func (c *Cache) add(name pageName, changing *mmu.ByteSet) int {
	if versions := c.versions[name]; len(versions) == maxVersions {
		c.evict(versions[maxVersions-1])
	}
	c.serial++
	p := &page{Page: micro.NewPage(c.serial), name: name, frame: noFrame, changing: changing, index: len(c.pages)}
	c.pages, c.versions[name] = append(c.pages, p), append(c.versions[name], p)
	c.grow(p, pageSize)
	return len(c.versions[name]) - 1
}

// full reports whether the cache is over its limit. It then keeps no more variants until it has made
// room, since there is no end to those that one page may need.
func (c *Cache) full() bool {
	return c.size > c.limit && (c.native != nil || c.size > c.limit+c.limit/2)
}

// makeRoom evicts pages until the cache is within its limit. No block may be running.
func (c *Cache) makeRoom() {
	for c.full() {
		c.evict(c.victim())
	}
	switch {
	case c.serial >= 1<<31: // they must not come round again
		c.Forget()
	case c.lingering > c.limit/16 && c.native != nil:
		c.native.Release()
		c.lingering = 0
	}
}

// victim picks a few pages at random, and returns the one that has gone longest without running. Those
// in the TLB count as equal. A program that goes round more code than there is room for then still
// finds most of it, where evicting the least recently used would always take what it needs next.
func (c *Cache) victim() *page {
	best := c.pages[c.random.IntN(len(c.pages))]
	for range 7 {
		if p := c.pages[c.random.IntN(len(c.pages))]; c.age(p) > c.age(best) {
			best = p
		}
	}
	return best
}

func (c *Cache) age(p *page) uint32 {
	switch {
	case p.frame == noFrame:
		return c.s.Attachments - p.entered + 1
	case c.isMapped(p):
		return 0
	}
	return c.s.Attachments - c.s.Frames[p.frame].Entered
}

func (c *Cache) evict(p *page) {
	c.detach(p)
	if c.versions[p.name] = slices.DeleteFunc(c.versions[p.name], func(q *page) bool { return q == p }); len(c.versions[p.name]) == 0 {
		delete(c.versions, p.name)
	}
	if entry := &c.s.Pages[p.name.mode][mmu.FetchSlot(p.name.tag)]; *entry == &p.Page {
		*entry = nil
	}
	last := c.pages[len(c.pages)-1]
	c.pages[p.index], last.index = last, p.index
	c.pages = slices.Delete(c.pages, len(c.pages)-1, len(c.pages))
	if c.size, p.Serial = c.size-p.size, 0; p.Compiled {
		c.lingering += p.size
	}
}

// Forget drops all decoded code. No block may be running.
func (c *Cache) Forget() {
	for len(c.pages) > 0 {
		c.evict(c.pages[len(c.pages)-1])
	}
	clear(c.rewrites)
	if c.serial, c.lingering = 0, 0; c.native != nil {
		c.native.Reset()
	}
}
