package amd64

import (
	"math"
	"testing"
	"unsafe"

	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/mmu"
)

// Generated code takes most offsets from the structs themselves. These are the
// offsets and widths that it assumes, so moving such a field means changing the compiler.
func TestLayoutThatGeneratedCodeAssumes(t *testing.T) {
	if unsafe.Sizeof(uintptr(0)) != 8 {
		t.Skip("generated code runs only on 64-bit hosts")
	}
	var (
		flags   micro.Flags
		page    micro.Page
		frame   micro.Frame
		partial mmu.Partial
		region  mmu.Region
		view    = &layout.TLB.Views[0]
		filled  = &layout.TLB.Filled[0]
	)
	for _, c := range []struct {
		what      string
		got, want uintptr
	}{
		// One wide store writes Left and Right, or Right, V and C, or V and C.
		{"the offset of Flags.Left", unsafe.Offsetof(flags.Left), 0},
		{"the offset of Flags.Right", unsafe.Offsetof(flags.Right), 4},
		{"the offset of Flags.V", unsafe.Offsetof(flags.V), 8},
		{"the offset of Flags.C", unsafe.Offsetof(flags.C), 9},
		{"the size of Flags", unsafe.Sizeof(flags), 12},

		// These are used through a pointer to their struct, with no displacement.
		{"the offset of Page.Native", unsafe.Offsetof(page.Native), 0},
		{"the offset of Partial.Tag", unsafe.Offsetof(partial.Tag), 0},

		// An index is scaled by a shift.
		{"the size of a Frame", unsafe.Sizeof(frame), 1 << entryShift},
		{"the size of a Partial", unsafe.Sizeof(partial), 1 << entryShift},
		{"the size of a Region", unsafe.Sizeof(region), 1 << entryShift},
		{"the size of a cell", unsafe.Sizeof(layout.R[0]), 4},
		{"the size of an entry of Page.Native", unsafe.Sizeof(page.Native[0]), 4},
		{"the size of an entry of State.Pages", unsafe.Sizeof(layout.Pages[0][0]), 8},
		{"the size of an entry of Table.Base", unsafe.Sizeof(view.Read.Base[0]), 4},
		{"the size of an entry of Table.Host", unsafe.Sizeof(view.Read.Host[0]), 8},
		{"the size of an entry of View.Fetch", unsafe.Sizeof(view.Fetch[0]), 4},
		{"the size of an entry of TLB.Watched", unsafe.Sizeof(layout.TLB.Watched[0]), 1},
		{"the size of an entry of Filled.Tags", unsafe.Sizeof(filled.Tags[0]), 4},

		// The width of each load and store is written into the compiler.
		{"the size of State.Budget", unsafe.Sizeof(layout.Budget), 4},
		{"the size of State.Requests", unsafe.Sizeof(layout.Requests), 4},
		{"the size of State.Exit", unsafe.Sizeof(layout.Exit), 4},
		{"the size of Filled.Count", unsafe.Sizeof(filled.Count), 4},
		{"the size of Frame.Writer", unsafe.Sizeof(frame.Writer), 4},
		{"the size of Frame.Name", unsafe.Sizeof(frame.Name), 4},
		{"the size of Partial.Tag", unsafe.Sizeof(partial.Tag), 4},
		{"the size of Partial.Hole.Start", unsafe.Sizeof(partial.Hole.Start), 2},
		{"the size of Partial.Hole.End", unsafe.Sizeof(partial.Hole.End), 2},
		{"the size of Region.First", unsafe.Sizeof(region.First), 4},
		{"the size of Region.Pages", unsafe.Sizeof(region.Pages), 4},
		{"the size of Region.Table", unsafe.Sizeof(region.Table), 4},

		// A slot is the low 16 bits of a page number.
		{"the number of data slots", mmu.DataSlots, 1 << 16},
	} {
		if c.got != c.want {
			t.Errorf("%s is %d, and generated code assumes %d", c.what, c.got, c.want)
		}
	}

	// The copy of the ends of two pages is followed by their two addresses.
	if size := unsafe.Sizeof(layout.Scratch); size < 2*copied+16 {
		t.Errorf("State.Scratch has only %d bytes", size)
	}
	if size := unsafe.Sizeof(*layout); size > math.MaxInt32 || size != unsafe.Sizeof(layoutWords) {
		t.Errorf("the state has %d bytes: more than a displacement reaches, or not whole words", size)
	}
}

func TestFramesAreFoundThroughTheSliceHeader(t *testing.T) {
	s := &micro.State{Frames: make([]micro.Frame, 3, 5)}
	at := func(o operand) unsafe.Pointer { return unsafe.Add(unsafe.Pointer(s), bias+o.n) }
	if *(**micro.Frame)(at(framesField)) != &s.Frames[0] || *(*uint32)(at(frameCountField)) != 3 {
		t.Error("a slice no longer starts with its address and its length")
	}
}

// Other offsets would work, but every use of these would be three bytes longer.
func TestBusiestFieldsAreAByteAway(t *testing.T) {
	for name, o := range map[string]operand{
		"Budget": budgetField, "Requests": requestsField, "Flags.Left": leftField, "Flags.C": cField,
		"R0": stored(0), "PC": stored(micro.PC), "PSL": stored(micro.PSL), "the first temporary": stored(micro.T0),
	} {
		if o.n < math.MinInt8 || o.n > math.MaxInt8 {
			t.Errorf("%s is %d bytes from rbp", name, o.n)
		}
	}
}
