package timing

import (
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/mmu"
)

// Translation is an entry of the translation buffer.
type Translation struct {
	Tag      uint32 // zero if it is empty
	Offset   uint32 // from a virtual address to the physical one
	Modified bool
}

func tag(va uint32) uint32 { return va | mmu.OffsetMask }

const (
	// unmapped is the physical address of a reference that is about to fault.
	unmapped = ^uint32(0)

	pageMask = ^uint32(mmu.OffsetMask)
)

// translationBuffer is two-way and replaces at random. Even sets serve process
// space and odd ones system space.
type translationBuffer struct {
	sets [][2]Translation
	mask uint32
	// recent caches some of the entries that map RAM, to save searching a set.
	// It affects only speed.
	recent [1 << slotBits]Page
}

// A Page is a recent entry of the translation buffer. It holds its address in read, and in write if it
// may be written. An address is compared with its low bits kept, so an unaligned reference does not match.
type Page struct {
	read, write uint32
	row         pageRow
	frame       uint32
	_           [3]uint32 // so that an index is scaled by a shift
}

// Page returns the one that may be for va.
func (m *Model) Page(va uint32) *Page { return &m.tb.recent[slot(va)] }

// Reads reports whether the page translates a read of 1, 2 or 4 bytes at va, and that is aligned.
func (p *Page) Reads(va, n uint32) bool { return p.read == va&(pageMask-1+n) }

// Writes is Reads for a write.
func (p *Page) Writes(va, n uint32) bool { return p.write == va&(pageMask-1+n) }

// Cached reports whether the cache holds an address that the page Reads.
func (p *Page) Cached(va uint32) bool { return *(*byte)(p.row.at(va)) != 0 }

// CachedFrom is Model.Cached for an address that the page Reads.
//
//go:nocheckptr
func (p *Page) CachedFrom(va uint32) uint64 { return *(*uint64)(p.row.at(va)) }

// forget makes the page match no address.
func (p *Page) forget() { p.read, p.write = noAddress, noAddress }

const noAddress = mmu.PageSize / 2

const (
	slotBits = 10
	scatter  = 0x9E3779B1 // the golden ratio, which spreads page numbers evenly
)

func slot(va uint32) uint32 { return va >> mmu.PageShift * scatter >> (32 - slotBits) }

func (t *translationBuffer) init(config Config) {
	t.sets = make([][2]Translation, config.TranslationBuffer/2)
	t.mask = uint32(len(t.sets) - 1)
	for i := range t.recent {
		t.recent[i].forget()
	}
}

func (t *translationBuffer) set(va uint32) *[2]Translation {
	return &t.sets[(va>>mmu.PageShift<<1|va>>31)&t.mask]
}

func (t *translationBuffer) drop(e *Translation) {
	t.recent[slot(e.Tag)].forget()
	*e = Translation{}
}

// translate returns the physical address of va, once the microcode has done
// whatever the buffer needs.
func (m *Model) translate(va uint32, write bool, misses *uint64) uint32 {
	quick := &m.tb.recent[slot(va)]
	if quick.write == va&pageMask || quick.read == va&pageMask && !write {
		return quick.frame + va&mmu.OffsetMask
	}
	e := m.entry(va, misses)
	if e == nil {
		return unmapped
	}
	if write && !e.Modified {
		m.stall(TranslationStall, m.now+m.costs.setModified)
		m.writeMemory()
		e.Modified = true
	}
	if frame := va&pageMask + e.Offset; frame < m.memory {
		quick.read, quick.write, quick.frame, quick.row = va&pageMask, noAddress, frame, m.cache.row(frame)
		if e.Modified {
			quick.write = quick.read
		}
	}
	return va + e.Offset
}

// entry finds or makes va's entry, unless the page is not valid.
func (m *Model) entry(va uint32, misses *uint64) *Translation {
	set := m.tb.set(va)
	for i := range set {
		if set[i].Tag == tag(va) {
			return &set[i]
		}
	}
	t, fault := m.mmu.Walk(va, isa.Kernel, false)
	if m.mmu.Enabled {
		m.missed(misses)
		m.readEntry(va, t)
	}
	if fault != 0 {
		return nil
	}
	e := &set[m.random.below(2)]
	m.tb.drop(e)
	*e = Translation{tag(va), uint32(t.PA) - va, !m.mmu.Enabled || t.PTE&mmu.Modified != 0}
	return e
}

// readEntry is the microcode's reading of a page table. A process's lies in
// system space, so that may miss in its turn.
func (m *Model) readEntry(va uint32, t mmu.Translation) {
	m.stall(TranslationStall, m.now+m.costs.translationMiss+1)
	if t.PTEAddr == 0 || uint32(t.PTEAddr) >= m.memory {
		return
	}
	if va < mmu.SystemBase {
		m.translate(m.mmu.ProcessPTE(va)|mmu.SystemBase, false, &m.stats.TableTranslationMisses)
	}
	m.stats.Reads++
	m.now = m.readMemory(m.now, uint32(t.PTEAddr), TranslationStall)
}

// FlushAll empties the translation buffer.
func (m *Model) FlushAll() { m.flush(1) }

// FlushProcess empties its process half.
func (m *Model) FlushProcess() {
	m.flush(2)
	m.stats.ContextSwitches++
}

func (m *Model) flush(stride int) {
	for i := 0; i < len(m.tb.sets); i += stride {
		m.tb.drop(&m.tb.sets[i][0])
		m.tb.drop(&m.tb.sets[i][1])
	}
}

// FlushPage takes the page of va out of it.
func (m *Model) FlushPage(va uint32) {
	for i, set := 0, m.tb.set(va); i < len(set); i++ {
		if set[i].Tag == tag(va) {
			m.tb.drop(&set[i])
		}
	}
}
