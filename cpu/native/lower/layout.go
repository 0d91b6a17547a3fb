package lower

import (
	"unsafe"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/cpu/native/backend"
)

// budget is a cell that flows do not use. Here it stands for the state's Budget.
const budget = micro.T0 - 1

// homes lists the cells that live in host registers between regions, as far as the host has room.
// Compilers for the VAX return values in R0, and give out register variables from R11 downward.
var homes = [...]micro.Reg{budget, micro.SP, micro.FP, 0, 11, 10, micro.AP, 9, 1, 8, 7, 6, 2}

// layout is never used but for the addresses of its parts. It lies over plain
// words so that the garbage collector does not look through it.
var (
	layout      = (*micro.State)(unsafe.Pointer(&layoutWords))
	layoutWords [unsafe.Sizeof(micro.State{}) / 8]uint64
)

// offset returns where a part of layout is in the state.
func offset[Part any](part *Part) int64 {
	return int64(uintptr(unsafe.Pointer(part)) - uintptr(unsafe.Pointer(layout)))
}

func cellOffset(cell micro.Reg) int64 {
	if cell == budget {
		return offset(&layout.Budget)
	}
	return offset(&layout.R[cell])
}

// The words of the state's Scratch.
const (
	goFrame   = 0 // two words, for the way back to Go
	stackTop  = 2
	stackNow  = 3
	codeBase  = 4
	arguments = 5 // of a stub: three words
	stubSaves = 8
	saved     = 16 // the registers at an exit, and after them the slots
	firstSlot = saved + backend.MaxRegs
	stubRegs  = 7
)

// The sizes of an mmu.Region, a micro.Frame and an mmu.Partial, as shifts.
const (
	regionShift = 4
	frameShift  = 5
	holeShift   = 7
)

// The offsets of the fields that are reached through a pointer or an index.
const (
	frameWriter  = int64(unsafe.Offsetof(micro.Frame{}.Writer))
	frameName    = int64(unsafe.Offsetof(micro.Frame{}.Name))
	frameEntered = int64(unsafe.Offsetof(micro.Frame{}.Entered))
	framePage    = int64(unsafe.Offsetof(micro.Frame{}.Page))
	pageNative   = int64(unsafe.Offsetof(micro.Page{}.Native))
	frameSerial  = int64(unsafe.Offsetof(micro.Frame{}.Serial))
)

func (c *Compiler) at(offset int64) backend.Operand { return backend.At(c.host.State, offset) }

func (c *Compiler) scratch(word int) backend.Operand { return c.at(offset(&layout.Scratch[word])) }

func viewOf(mode isa.AccessMode) *mmu.View { return &layout.TLB.Views[mode] }
