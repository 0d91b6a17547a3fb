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

// A Page is a recent entry of the translation buffer. It holds its Key in read, and in write if it
// may be written.
type Page struct {
	read, write Key
	row         pageRow
}

// A Key is the address of a page. That of an unaligned reference has low bits set, and so matches no Page.
type Key uint32

// KeyOf returns the key of a reference to 1, 2 or 4 bytes.
func KeyOf(va, n uint32) Key { return Key(va & (pageMask - 1 + n)) }

// Page returns the one that may have a key.
func (m *Model) Page(k Key) *Page { return &m.tb.recent[k*fold>>(32-slotBits)] }

// Reads reports whether the page translates a read.
func (p *Page) Reads(k Key) bool { return p.read == k }

// Writes is Reads for a write.
func (p *Page) Writes(k Key) bool { return p.write == k }

// Absent has a bit for each of the page's blocks that the cache lacks.
func (p *Page) Absent() uint64 { return p.row.absent() }

// Block returns the bit of Absent for an address.
func Block(va uint32) uint64 { return 1 << (va >> blockShift % pageBlocks) }

// forget makes the page match no address.
func (p *Page) forget() { p.read, p.write = noAddress, noAddress }

const noAddress = mmu.PageSize / 2

const (
	slotBits = 14
	// Multiplying by fold adds a key's high bits to the low bits of its page number. Neighbouring pages
	// then have neighbouring slots, and each region starts in its own part of the table.
	fold = 1<<(32-slotBits-mmu.PageShift) + 1
)

func (t *translationBuffer) init(config Config) {
	t.sets = make([][2]Translation, config.TranslationBuffer/2)
	t.mask = uint32(len(t.sets) - 1)
	t.recent[0].forget() // only there could a zero match
}

func (t *translationBuffer) set(va uint32) *[2]Translation {
	return &t.sets[(va>>mmu.PageShift<<1|va>>31)&t.mask]
}

func (m *Model) drop(e *Translation) {
	key := KeyOf(e.Tag, 1)
	if m.Page(key).forget(); m.Entered(key) {
		m.entered = noAddress
	}
	*e = Translation{}
}

// translate returns the physical address of va, once the microcode has done
// whatever the buffer needs.
func (m *Model) translate(va uint32, write bool, kind Miss) uint32 {
	key := KeyOf(va, 1)
	quick := m.Page(key)
	if quick.Writes(key) || quick.Reads(key) && !write {
		return m.cache.frame(quick.row) + va&mmu.OffsetMask
	}
	e := m.entry(va, kind)
	if e == nil {
		return unmapped
	}
	if write && !e.Modified {
		m.stall(TranslationStall, m.now+m.costs.setModified)
		m.now = m.writeMemory(m.now)
		e.Modified = true
	}
	if frame := va&pageMask + e.Offset; frame < m.memory {
		*quick = Page{key, noAddress, m.cache.row(frame)}
		if e.Modified {
			quick.write = quick.read
		}
	}
	return va + e.Offset
}

// entry finds or makes va's entry, unless the page is not valid.
func (m *Model) entry(va uint32, kind Miss) *Translation {
	set := m.tb.set(va)
	for i := range set {
		if set[i].Tag == tag(va) {
			return &set[i]
		}
	}
	t, fault := m.mmu.Walk(va, isa.Kernel, false)
	if m.mmu.Enabled {
		m.mix.misses[kind]++
		m.report(kind)
		m.readEntry(va, t)
	}
	if fault != 0 {
		return nil
	}
	e := &set[m.random.below(2)]
	m.drop(e)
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
		m.translate(m.mmu.ProcessPTE(va)|mmu.SystemBase, false, TableTranslationMiss)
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
		m.drop(&m.tb.sets[i][0])
		m.drop(&m.tb.sets[i][1])
	}
}

// FlushPage takes the page of va out of it.
func (m *Model) FlushPage(va uint32) {
	for i, set := 0, m.tb.set(va); i < len(set); i++ {
		if set[i].Tag == tag(va) {
			m.drop(&set[i])
		}
	}
}
