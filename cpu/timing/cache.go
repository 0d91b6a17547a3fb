package timing

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"unsafe"

	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/sbi"
)

const (
	blockShift = 3
	blockSize  = 1 << blockShift
	blockMask  = blockSize - 1
)

// cache is set-associative, by physical address, for instructions and data
// alike. It replaces at random. A write goes through it and allocates nothing,
// so only reads and DMA change it.
type cache struct {
	// present has a byte for each block of memory, 1 if the cache has it, so
	// that a hit searches nothing.
	present []byte
	// blocks holds each set's block numbers, plus one so that zero is none.
	blocks     []uint32
	sets, ways uint32
}

func (c *cache) init(config Config, memory int) {
	c.present = make([]byte, (memory+mmu.PageSize)>>blockShift+2*maxBlocks)
	c.blocks = make([]uint32, config.Cache/blockSize)
	c.ways = uint32(config.CacheWays)
	c.sets = uint32(len(c.blocks)) / c.ways
}

// maxBlocks is how many blocks holdsAll can look at.
const maxBlocks = 8

// allPresent[n] is n bytes of 1, to compare with present. Past maxBlocks it is a pattern that never
// matches.
var allPresent = func() (patterns [256]uint64) {
	for n := range patterns {
		patterns[n] = 2
		if n <= maxBlocks {
			patterns[n] = binary.NativeEndian.Uint64(append(bytes.Repeat([]byte{1}, n), make([]byte, maxBlocks)...))
		}
	}
	return patterns
}()

// A pageRow is the address of a page's part of present. The fast paths use it to skip a bounds check.
type pageRow uintptr

func (c *cache) row(frame uint32) pageRow {
	return pageRow(unsafe.Pointer(&c.present[frame>>blockShift]))
}

// at returns the byte of present for an address in the page.
//
//go:nocheckptr
func (r pageRow) at(address uint32) unsafe.Pointer {
	return unsafe.Add(nil, r+pageRow(address&mmu.OffsetMask>>blockShift))
}

// holdsAll reports whether the cache has a number of consecutive blocks.
func (c *cache) holdsAll(pa uint32, blocks uint8) bool {
	return allPresent[blocks]&^binary.NativeEndian.Uint64(c.present[pa>>blockShift:]) == 0
}

// heldFrom returns how many consecutive blocks the cache has, up to maxBlocks.
func (c *cache) heldFrom(pa uint32) uint32 {
	return uint32(bits.TrailingZeros64(allPresent[maxBlocks]&^binary.LittleEndian.Uint64(c.present[pa>>blockShift:]))) / 8
}

func (c *cache) holds(pa uint32) bool { return c.present[pa>>blockShift] != 0 }

func (c *cache) set(block uint32) []uint32 { return c.blocks[block&(c.sets-1)*c.ways:][:c.ways] }

// fill puts in a block that is not there.
func (c *cache) fill(block uint32, r *random) {
	if c.sets == 0 {
		return
	}
	way := &c.blocks[block&(c.sets-1)*c.ways+r.below(c.ways)]
	c.evict(way)
	*way, c.present[block] = block+1, 1
}

func (c *cache) evict(way *uint32) {
	if *way != 0 {
		c.present[*way-1], *way = 0, 0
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
		if c.present[block] == 0 {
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
