package mmu

import (
	"encoding/binary"
	"unsafe"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/sbi"
)

// The sizes of the soft TLB's tables, which the low bits of a page number index.
const (
	DataSlots    = 1 << 16
	FetchSlots   = 1 << 12
	PartialSlots = 1 << 8
)

// Table maps pages to host memory for one kind of access. An entry serves va when va-Base is an
// offset in a page, so one comparison checks both the tag and that the operand lies in the page.
//
// An empty entry has a base that belongs to another slot. Zero serves for every slot but the first,
// so unused parts of the table cost no host memory.
type Table struct {
	Base [DataSlots]uint32
	Host [DataSlots]uintptr // into RAM, which the processor keeps alive
	// PartialTags holds the last address of each Partial's page, so never zero. They are apart because
	// every miss looks at one.
	PartialTags [PartialSlots]uint32
	Partial     [PartialSlots]Partial
}

// Partial is a page that engines may use except for a hole, which holds decoded code or watched
// bytes.
type Partial struct {
	Host uintptr
	Hole ByteSet
	// Device, unless it is zero, is the address of a page that is not memory, and so is all hole.
	Device sbi.Addr
	_      [52]byte // generated code scales an index by a shift
}

// Find returns where size bytes at va lie in the host, if they are all in one
// page that the table holds whole.
//
//go:nocheckptr
func (t *Table) Find(va, size uint32) (unsafe.Pointer, bool) {
	i := uint16(va >> PageShift)
	if offset := va - t.Base[i]; offset <= PageSize-size {
		return unsafe.Add(nil, t.Host[i]+uintptr(offset)), true
	}
	return nil, false
}

// FindPartial is Find for the pages that have holes.
//
//go:nocheckptr
func (t *Table) FindPartial(va, size uint32) (unsafe.Pointer, bool) {
	i, start := va>>PageShift%PartialSlots, va&OffsetMask
	if h := &t.Partial[i]; t.PartialTags[i] == va|OffsetMask && start+size <= PageSize && !h.Hole.HasAny(start, size) {
		return unsafe.Add(nil, h.Host+uintptr(start)), true
	}
	return nil, false
}

// FindDevice returns the physical address of size bytes at va, if they are all in one page that the
// table knows not to be memory.
func (t *Table) FindDevice(va, size uint32) (sbi.Addr, bool) {
	i, start := va>>PageShift%PartialSlots, va&OffsetMask
	if t.PartialTags[i] != va|OffsetMask || start+size > PageSize {
		return 0, false
	}
	return t.Partial[i].Device + sbi.Addr(start), t.Partial[i].Device != 0
}

// Put stores the low 1, 2, 4 or 8 bytes of v at a place that Find has returned.
func Put(p unsafe.Pointer, size uint32, v uint64) {
	switch size {
	case 1:
		*(*byte)(p) = byte(v)
	case 2:
		binary.LittleEndian.PutUint16((*[2]byte)(p)[:], uint16(v))
	case 4:
		binary.LittleEndian.PutUint32((*[4]byte)(p)[:], uint32(v))
	default:
		binary.LittleEndian.PutUint64((*[8]byte)(p)[:], v)
	}
}

func (t *Table) drop(va uint32) {
	i := uint16(va >> PageShift)
	t.Base[i], t.PartialTags[i%PartialSlots] = uint32(i^1)<<PageShift, 0
}

// View is the address space as one access mode sees it.
type View struct {
	Read, Write Table
	// Fetch holds the tags of the pages whose decoded code may run.
	Fetch [FetchSlots]uint32
	// Serial says which decoding of each page that is, or is zero.
	Serial [FetchSlots]uint32
}

// Table returns the table for writing or the one for reading.
func (v *View) Table(write bool) *Table {
	if write {
		return &v.Write
	}
	return &v.Read
}

// FetchSlot returns the index in Fetch of the page that holds va.
func FetchSlot(va uint32) uint32 { return va >> PageShift & (FetchSlots - 1) }

// MaxFilled bounds the record of fills, for a guest that never flushes.
const MaxFilled = 1 << 17

// Filled records the tags that have been set, by their offsets in the TLB, so
// that a flush costs no more than the filling did.
type Filled struct {
	Count uint32
	Tags  [MaxFilled]uint32
}

// Region is the pages that one page table maps, in a form that lets generated
// code fill the TLB by itself.
type Region struct {
	First, Pages uint32
	Table        uint32 // the address of First's entry: physical for system space
	_            uint32
}

// TLB is the fast path's cache of translations. It is far larger than the
// 780's own buffer, which package timing models, and a guest cannot see it.
type TLB struct {
	Regions [4]Region
	// Watched marks the slots whose pages may have watchpoints, which generated code must not fill.
	Watched [FetchSlots]bool

	Views [4]View
	// Empty is never filled, so every reference made through it takes the slow path.
	Empty View

	Filled [2]Filled // see FilledFor
	mmu    *MMU
}

// Init makes a zero TLB an empty one for an MMU.
func (t *TLB) Init(m *MMU) {
	t.mmu = m
	t.Empty.emptyFirst()
	t.FlushAll()
}

// Fill lets a mode read or write the page of va, apart from a hole, which is
// usually empty. The page starts at page in the host.
func (t *TLB) Fill(mode isa.AccessMode, write bool, va uint32, page *byte, hole *ByteSet) {
	table, i := t.Views[mode].Table(write), uint16(va>>PageShift)
	if *hole == (ByteSet{}) {
		t.set(mode, &table.Base[i], va&^OffsetMask)
		table.Host[i] = uintptr(unsafe.Pointer(page))
		return
	}
	*t.partial(mode, table, va) = Partial{Host: uintptr(unsafe.Pointer(page)), Hole: *hole}
}

// FillDevice records that a mode may read or write the page of va, which is not memory.
func (t *TLB) FillDevice(mode isa.AccessMode, write bool, va uint32, pa sbi.Addr) {
	h := t.partial(mode, t.Views[mode].Table(write), va)
	h.Device = pa &^ OffsetMask
	h.Hole.Add(0, PageSize)
}

func (t *TLB) partial(mode isa.AccessMode, table *Table, va uint32) *Partial {
	i := va >> PageShift % PartialSlots
	if table.PartialTags[i] != va|OffsetMask {
		t.set(mode, &table.PartialTags[i], va|OffsetMask)
	}
	return &table.Partial[i]
}

// FillFetch lets a mode run the code with this tag, which is the page's
// address with the caller's own bits in the offset.
func (t *TLB) FillFetch(mode isa.AccessMode, tag, serial uint32) {
	view, slot := &t.Views[mode], FetchSlot(tag)
	t.makeRoom(t.FilledFor(mode, tag), 2) // or a flush could come between the two
	t.set(mode, &view.Serial[slot], tag)
	view.Serial[slot] = serial
	t.set(mode, &view.Fetch[slot], tag)
}

// DropFetch stops the code in a slot from running.
func (v *View) DropFetch(slot uint32) { v.Fetch[slot], v.Serial[slot] = 0, 0 }

// FilledFor returns where to record a mode's entry for va. The kernel's entries for system space
// outlast a switch of context, and no others do.
func (t *TLB) FilledFor(mode isa.AccessMode, va uint32) *Filled {
	if mode == isa.Kernel && va >= SystemBase {
		return &t.Filled[1]
	}
	return &t.Filled[0]
}

func (t *TLB) makeRoom(f *Filled, tags uint32) {
	if f.Count+tags > MaxFilled {
		t.flush(f)
	}
}

func (t *TLB) set(mode isa.AccessMode, tag *uint32, va uint32) {
	f := t.FilledFor(mode, va)
	t.makeRoom(f, 1)
	f.Tags[f.Count] = uint32(uintptr(unsafe.Pointer(tag)) - uintptr(unsafe.Pointer(t)))
	f.Count++
	*tag = va
}

// DropWrite makes stores to the page of va take the slow path again.
func (t *TLB) DropWrite(va uint32) {
	for mode := range t.Views {
		t.Views[mode].Write.drop(va)
	}
}

// Flush forgets the page of va.
func (t *TLB) Flush(va uint32) {
	t.DropWrite(va)
	for mode := range t.Views {
		t.Views[mode].Read.drop(va)
		t.Views[mode].DropFetch(FetchSlot(va))
	}
}

// FlushProcess forgets P0 and P1.
func (t *TLB) FlushProcess() {
	t.flush(&t.Filled[0])
	t.Regions = t.mmu.regions()
}

// FlushSystem forgets the kernel's entries for as many pages as one page of a page table maps, from an
// offset in system space. Some others may go too.
func (t *TLB) FlushSystem(offset uint32) {
	const pages = PageSize / 4
	view := &t.Views[isa.Kernel]
	for first := offset >> PageShift &^ (pages - 1); first < offset>>PageShift+pages; first += pages {
		for _, column := range [...][]uint32{
			view.Read.Base[:], view.Write.Base[:], view.Read.PartialTags[:], view.Write.PartialTags[:], view.Fetch[:], view.Serial[:],
		} {
			clear(column[int(first)&(len(column)-1):][:pages])
		}
	}
	view.emptyFirst()
}

// emptyFirst empties the first slots, for which a base of zero will not do.
func (v *View) emptyFirst() { v.Read.Base[0], v.Write.Base[0] = PageSize, PageSize }

// FlushAll forgets everything.
func (t *TLB) FlushAll() {
	t.flush(&t.Filled[1])
	t.FlushProcess()
}

func (t *TLB) flush(f *Filled) {
	for _, offset := range f.Tags[:f.Count] {
		*(*uint32)(unsafe.Add(unsafe.Pointer(t), offset)) = 0
	}
	f.Count = 0
	for mode := range t.Views {
		t.Views[mode].emptyFirst()
	}
}
