package mmu

import (
	"unsafe"

	"github.com/vax11/vax11/cpu/isa"
)

// The sizes of the soft TLB's tables, which the low bits of a page number index.
const (
	DataSlots  = 1 << 16
	FetchSlots = 1 << 12
)

// Table maps pages to host memory for one kind of access. An entry serves va
// when va-Base is an offset in a page, so one comparison checks the tag and
// that the whole operand lies in the page.
type Table struct {
	Base [DataSlots]uint32
	Host [DataSlots]uintptr // into RAM, which the processor keeps alive
}

// Find returns where size bytes at va lie in the host, if they are all in one
// page that the table holds.
func (t *Table) Find(va, size uint32) (unsafe.Pointer, bool) {
	i := uint16(va >> PageShift)
	offset := va - t.Base[i]
	return unsafe.Add(nil, t.Host[i]+uintptr(offset)), offset <= PageSize-size
}

func (t *Table) set(va uint32, page *byte) {
	i := uint16(va >> PageShift)
	t.Base[i], t.Host[i] = va&^OffsetMask, uintptr(unsafe.Pointer(page))
}

// drop gives a slot a base that belongs to some other slot. Zero will do for
// all but the first, so untouched parts of a table cost no host memory.
func (t *Table) drop(i uint16) {
	t.Base[i] = 0
	if i == 0 {
		t.Base[0] = PageSize
	}
}

// View is the address space as one access mode sees it.
type View struct {
	Read, Write Table
	// Fetch holds the tags of the pages whose decoded code may run.
	Fetch [FetchSlots]uint32
}

// FetchSlot returns the index in Fetch of the page that holds va.
func FetchSlot(va uint32) uint32 { return va >> PageShift & (FetchSlots - 1) }

// TLB is the fast path's cache of translations. It is far larger than the
// 780's own buffer, which package timing models, and a guest cannot see it.
type TLB struct {
	Views [4]View
	// Blind holds nothing, so that every reference takes the slow path.
	Blind View

	// What has been filled, in process and in system space, so that a flush
	// costs no more than the filling did.
	filled [2][]slot
}

type kind uint8

const (
	read kind = iota
	write
	fetch
)

type slot struct {
	index uint16
	mode  isa.AccessMode
	kind  kind
}

// maxFilled bounds the record of fills for a guest that never flushes.
const maxFilled = 1 << 17

// Init makes a zero TLB empty.
func (t *TLB) Init() {
	t.Flush(0)
	t.Blind.Read.drop(0)
	t.Blind.Write.drop(0)
}

// FillRead lets a mode read the page of va, which starts at page in the host.
func (t *TLB) FillRead(mode isa.AccessMode, va uint32, page *byte) {
	t.record(mode, va, read)
	t.Views[mode].Read.set(va, page)
}

// FillWrite lets a mode write the page of va.
func (t *TLB) FillWrite(mode isa.AccessMode, va uint32, page *byte) {
	t.record(mode, va, write)
	t.Views[mode].Write.set(va, page)
}

// FillFetch lets a mode run the code with this tag, which is the page's
// address with the caller's own bits in the offset.
func (t *TLB) FillFetch(mode isa.AccessMode, tag uint32) {
	t.record(mode, tag, fetch)
	t.Views[mode].Fetch[FetchSlot(tag)] = tag
}

func (t *TLB) record(mode isa.AccessMode, va uint32, k kind) {
	space := va >> 31
	if len(t.filled[space]) == maxFilled {
		t.flushSpace(space)
	}
	t.filled[space] = append(t.filled[space], slot{uint16(va >> PageShift), mode, k})
}

// DropWrite makes stores to the page of va take the slow path again.
func (t *TLB) DropWrite(va uint32) {
	for mode := range t.Views {
		t.Views[mode].Write.drop(uint16(va >> PageShift))
	}
}

// Flush forgets the page of va.
func (t *TLB) Flush(va uint32) {
	i := uint16(va >> PageShift)
	for mode := range t.Views {
		v := &t.Views[mode]
		v.Read.drop(i)
		v.Write.drop(i)
		v.Fetch[FetchSlot(va)] = 0
	}
}

// FlushProcess forgets P0 and P1.
func (t *TLB) FlushProcess() { t.flushSpace(0) }

// FlushAll forgets everything.
func (t *TLB) FlushAll() {
	t.flushSpace(0)
	t.flushSpace(1)
}

func (t *TLB) flushSpace(space uint32) {
	for _, s := range t.filled[space] {
		switch v := &t.Views[s.mode&3]; s.kind {
		case read:
			v.Read.drop(s.index)
		case write:
			v.Write.drop(s.index)
		case fetch:
			v.Fetch[s.index%FetchSlots] = 0
		}
	}
	t.filled[space] = t.filled[space][:0]
}
