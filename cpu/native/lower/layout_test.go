package lower

import (
	"testing"
	"unsafe"

	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/mmu"
)

// Generated code takes most offsets from the structs themselves. These are the
// offsets and widths that it assumes, so moving such a field means changing this package.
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
		// One wide store writes Left and Right, or Right, V and C.
		{"the offset of Flags.Left", unsafe.Offsetof(flags.Left), 0},
		{"the offset of Flags.Right", unsafe.Offsetof(flags.Right), 4},
		{"the offset of Flags.V", unsafe.Offsetof(flags.V), 8},
		{"the offset of Flags.C", unsafe.Offsetof(flags.C), 9},
		{"the size of Flags", unsafe.Sizeof(flags), 12},

		// One wide load reads Name and Guarded.
		{"the offset of Frame.Guarded", unsafe.Offsetof(frame.Guarded), unsafe.Offsetof(frame.Name) + 4},

		// An index is scaled by a shift.
		{"the size of a Frame", unsafe.Sizeof(frame), 1 << frameShift},
		{"the size of a Region", unsafe.Sizeof(region), 1 << regionShift},
		{"the size of a Partial", unsafe.Sizeof(partial), 1 << holeShift},
		{"the size of an entry of Page.Native", unsafe.Sizeof(page.Native[0]), 4},
		{"the size of an entry of Table.Base", unsafe.Sizeof(view.Read.Base[0]), 4},
		{"the size of an entry of View.Fetch", unsafe.Sizeof(view.Fetch[0]), 4},
		{"the size of an entry of View.Serial", unsafe.Sizeof(view.Serial[0]), 4},
		{"the size of an entry of TLB.Watched", unsafe.Sizeof(layout.TLB.Watched[0]), 1},
		{"the size of an entry of Filled.Tags", unsafe.Sizeof(filled.Tags[0]), 4},

		// The width of each load and store is written into this package.
		{"the size of a cell", unsafe.Sizeof(layout.R[0]), 4},
		{"the size of State.Budget", unsafe.Sizeof(layout.Budget), 4},
		{"the size of State.Requests", unsafe.Sizeof(layout.Requests), 4},
		{"the size of Frame.Serial", unsafe.Sizeof(frame.Serial), 4},
		{"the size of Filled.Count", unsafe.Sizeof(filled.Count), 4},
		{"the size of Frame.Writer", unsafe.Sizeof(frame.Writer), 4},
		{"the size of Frame.Name", unsafe.Sizeof(frame.Name), 4},
		{"the size of an entry of Table.PartialTags", unsafe.Sizeof(view.Read.PartialTags[0]), 4},
		{"the size of Region.First", unsafe.Sizeof(region.First), 4},
		{"the size of Region.Pages", unsafe.Sizeof(region.Pages), 4},
		{"the size of Region.Table", unsafe.Sizeof(region.Table), 4},

		// A slot is some bits of a page number.
		{"the number of data slots", mmu.DataSlots, 1 << dataBits},
		{"the number of fetch slots", mmu.FetchSlots, 1 << fetchBits},
	} {
		if c.got != c.want {
			t.Errorf("%s is %d, and generated code assumes %d", c.what, c.got, c.want)
		}
	}
	if size := unsafe.Sizeof(*layout); size >= 1<<24 || size != unsafe.Sizeof(layoutWords) {
		t.Errorf("the state has %d bytes: more than arm64 reaches in one step, or not whole words", size)
	}
}

func TestFramesAreFoundThroughTheSliceHeader(t *testing.T) {
	s := &micro.State{Frames: make([]micro.Frame, 3, 5)}
	if at := unsafe.Add(unsafe.Pointer(s), frames); *(**micro.Frame)(at) != &s.Frames[0] || *(*uint32)(unsafe.Add(at, 8)) != 3 {
		t.Error("a slice no longer starts with its address and its length")
	}
}
