package timing

import (
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/mmu"
)

// Translation is an entry of the translation buffer.
type Translation struct {
	Tag      uint32 // zero if it is empty
	WriteTag uint32 // zero until the page has been modified
	Offset   uint32 // from a virtual address to the physical one
}

func tag(va uint32) uint32 { return va | mmu.OffsetMask }

// unmapped is the physical address of a reference that is about to fault.
const unmapped = ^uint32(0)

// translationBuffer is two-way and replaces at random. Even sets serve process
// space and odd ones system space. The first way of a set is the one last used.
type translationBuffer struct {
	sets [][2]Translation
	mask uint32
}

func (t *translationBuffer) init(config Config) {
	t.sets = make([][2]Translation, config.TranslationBuffer/2)
	t.mask = uint32(len(t.sets) - 1)
}

func (t *translationBuffer) set(va uint32) *[2]Translation {
	return &t.sets[(va>>mmu.PageShift<<1|va>>31)&t.mask]
}

// translate returns the physical address of va, once the microcode has done
// whatever the buffer needs.
func (m *Model) translate(va uint32, write bool, misses *uint64) uint32 {
	set := m.tb.set(va)
	if set[0].Tag != tag(va) && !m.bringForward(set, va, misses) {
		return unmapped
	}
	if write && set[0].WriteTag == 0 {
		m.stall(TranslationStall, m.now+m.costs.setModified)
		m.writeMemory()
		set[0].WriteTag = tag(va)
	}
	return va + set[0].Offset
}

// bringForward puts va's entry in the first way of its set, if it is valid.
func (m *Model) bringForward(set *[2]Translation, va uint32, misses *uint64) bool {
	if set[1].Tag == tag(va) {
		set[0], set[1] = set[1], set[0]
		return true
	}
	t, fault := m.mmu.Walk(va, isa.Kernel, false)
	if m.mmu.Enabled {
		*misses++
		m.readEntry(va, t)
	}
	if fault != 0 {
		return false
	}
	if m.random.below(2) == 0 {
		set[1] = set[0]
	}
	set[0] = Translation{Tag: tag(va), Offset: uint32(t.PA) - va}
	if !m.mmu.Enabled || t.PTE&mmu.Modified != 0 {
		set[0].WriteTag = tag(va)
	}
	return true
}

// readEntry is the microcode's reading of a page table. A process's lies in
// system space, so that may miss in its turn.
func (m *Model) readEntry(va uint32, t mmu.Translation) {
	m.stall(TranslationStall, m.now+m.costs.translationMiss+1)
	if t.PTEAddr == 0 || uint32(t.PTEAddr) >= m.memory {
		return
	}
	if va < mmu.SystemBase {
		table := m.mmu.P0BR
		if va >= mmu.P1Base {
			table = m.mmu.P1BR
		}
		m.translate(table+4*(va%mmu.P1Base>>mmu.PageShift)|mmu.SystemBase, false, &m.stats.TableTranslationMisses)
	}
	m.stats.Reads++
	m.readMemory(uint32(t.PTEAddr), TranslationStall, &m.stats.ReadMisses)
}

// FlushAll empties the translation buffer.
func (m *Model) FlushAll() {
	clear(m.tb.sets)
	m.stream.Page = 0
}

// FlushProcess empties its process half.
func (m *Model) FlushProcess() {
	for i := 0; i < len(m.tb.sets); i += 2 {
		m.tb.sets[i] = [2]Translation{}
	}
	m.stream.Page = 0
	m.stats.ContextSwitches++
}

// FlushPage takes the page of va out of it.
func (m *Model) FlushPage(va uint32) {
	for i, set := 0, m.tb.set(va); i < len(set); i++ {
		if set[i].Tag == tag(va) {
			set[i] = Translation{}
		}
	}
	m.stream.Page = 0
}
