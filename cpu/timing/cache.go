package timing

import (
	"math"
	"slices"
	"unsafe"

	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/sbi"
)

const (
	blockShift = 3
	blockSize  = 1 << blockShift
	blockMask  = blockSize - 1
	pageBlocks = mmu.PageSize / blockSize
)

// cache is set-associative, by physical address, for instructions and data
// alike. It replaces at random. A write goes through it and allocates nothing,
// so only reads and DMA change it.
type cache struct {
	// absent has a word for each page of memory, with a bit set for each block that the cache
	// lacks. So a hit searches nothing, and one test covers all of an instruction's blocks.
	absent []uint64
	// blocks holds each set's block numbers, plus one so that zero is none.
	blocks     []uint32
	sets, ways uint32
}

func (c *cache) init(config Config, memory int) {
	c.absent = slices.Repeat([]uint64{math.MaxUint64}, memory>>mmu.PageShift+1)
	c.blocks = make([]uint32, config.Cache/blockSize)
	c.ways = uint32(config.CacheWays)
	c.sets = uint32(len(c.blocks)) / c.ways
}

// blocksOf returns the bits of the blocks that hold n bytes at an offset in a page.
func blocksOf(offset, n uint32) uint64 {
	return 2<<((offset+n-1)>>blockShift%pageBlocks) - 1<<(offset>>blockShift%pageBlocks)
}

// A pageRow is the address of a page's word of absent. The fast paths use it to skip a bounds check.
type pageRow uintptr

func (c *cache) row(pa uint32) pageRow { return pageRow(unsafe.Pointer(&c.absent[pa>>mmu.PageShift])) }

// frame is the inverse of row.
func (c *cache) frame(r pageRow) uint32 {
	return uint32(r-pageRow(unsafe.Pointer(unsafe.SliceData(c.absent)))) / 8 * mmu.PageSize
}

//go:nocheckptr
func (r pageRow) absent() uint64 { return *(*uint64)(unsafe.Add(nil, r)) }

func (c *cache) holds(block uint32) bool {
	return c.absent[block/pageBlocks]&(1<<(block%pageBlocks)) == 0
}

func (c *cache) set(block uint32) []uint32 { return c.blocks[block&(c.sets-1)*c.ways:][:c.ways] }

func (c *cache) put(way *uint32, block uint32) {
	*way = block + 1
	c.absent[block/pageBlocks] &^= 1 << (block % pageBlocks)
}

func (c *cache) markAbsent(block uint32) { c.absent[block/pageBlocks] |= 1 << (block % pageBlocks) }

func (c *cache) evict(way *uint32) {
	if *way != 0 {
		c.markAbsent(*way - 1)
		*way = 0
	}
}

func (c *cache) empty() {
	for i := range c.blocks {
		c.evict(&c.blocks[i])
	}
}

// Invalidate is told of n bytes of memory that something other than the processor has written.
func (m *Model) Invalidate(pa sbi.Addr, n int) {
	c := &m.cache
	for block := uint32(pa) >> blockShift; block<<blockShift < uint32(pa)+uint32(n); block++ {
		if !c.holds(block) {
			continue
		}
		m.stats.Invalidations++
		for i, set := 0, c.set(block); i < len(set); i++ {
			if set[i] == block+1 {
				c.evict(&set[i])
			}
		}
	}
}
