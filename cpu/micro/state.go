package micro

import (
	"unsafe"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/sbi"
)

// State is all that an engine reads and writes, apart from RAM.
type State struct {
	// Budget is the cycles left until the next event. An engine takes a
	// block's cost from it on leaving the block.
	Budget int32
	// Requests has a bit for each level at which an interrupt is pending.
	Requests uint32
	// Exit says where the native engine's code last returned.
	Exit  uint32
	Flags Flags
	R     [256 + 1]uint32 // any Reg is in range, and so is its pair

	// Timer is nil unless time is modelled.
	Timer Timer
	// Deadline is the time at which the budget runs out.
	Deadline sbi.Cycle

	// RAM is where memory starts in the host, and Frames describes each page of it.
	RAM    *byte
	Frames []Frame
	// Attachments counts how often decoded code has been attached to a frame. It tells the age of such code.
	Attachments uint32
	// Scratch is working space for generated code.
	Scratch [ScratchWords]uint64

	// Pages holds the code that goes with each tag in the TLB's Fetch tables.
	Pages [4][mmu.FetchSlots]*Page
	TLB   mmu.TLB
}

// ScratchWords is enough for every value of the longest region to be in memory at once.
const ScratchWords = 1 << 14

// MaxBudget bounds a budget, since the Go runtime cannot preempt generated code.
const MaxBudget = 40_000 * InstructionCycles

// Frame is a page of physical memory. While it holds decoded code, no store
// reaches that code by the fast path.
type Frame struct {
	// Writer identifies the one virtual page through which the TLB may allow writes to the frame. It is
	// that page's last address, or zero for none.
	Writer uint32
	// Page is code that has been decoded from it, if there is any. Name is that page's tag with its
	// access mode, and Serial is a copy of its own, which saves the host a cache miss.
	Serial, Name uint32
	// Guarded, unless it is zero, says that the frame holds part of the system page table, and that the
	// processor must see the next write to it. It follows Name, so that generated code can test both at once.
	Guarded uint32
	Page    *Page
	// Entered is what Attachments was when that page was last put in the TLB.
	Entered uint32
	_       uint32 // generated code scales an index by a shift
}

// Name identifies a page of code. The same bytes decode differently for another tag or mode.
func Name(tag uint32, mode isa.AccessMode) uint32 { return tag | uint32(mode)<<2 }

// Page holds the entry points of the code decoded from one page, by offset.
type Page struct {
	blocks []*Op // of which the first is nil
	// Serial is never zero until the page is evicted, and no other page has had it. Code that is
	// compiled together with this page's checks that the TLB has it.
	Serial uint32
	// Compiled says that generated code has been made from it, and keeps it from being freed.
	Compiled bool

	// index says which of the blocks starts at each offset. A pointer for each would take more room than the blocks do.
	index  [mmu.PageSize]uint16
	Native [mmu.PageSize]uint32 // offsets in the native engine's code, or 0
}

// NewPage returns a page that has no blocks.
func NewPage(serial uint32) Page { return Page{Serial: serial, blocks: make([]*Op, 1, 16)} }

// Block returns the block that starts at pc, or nil.
//
//go:nocheckptr
func (p *Page) Block(pc uint32) *Op {
	return *(**Op)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(p.blocks)), uintptr(p.index[pc&mmu.OffsetMask])*unsafe.Sizeof(p)))
}

// Evicted reports whether the page's code will never run again.
func (p *Page) Evicted() bool { return p.Serial == 0 }

// Add enters the block that starts at pc, where there is none yet.
func (p *Page) Add(pc uint32, first *Op) {
	p.index[pc&mmu.OffsetMask], p.blocks = uint16(len(p.blocks)), append(p.blocks, first)
}

// Key holds the bits of the PSL, other than the access mode, that decoding
// depends on. It is never zero and fits in a page offset, so that an address
// and a key make a tag.
type Key uint32

const (
	keyValid Key = 1 << iota
	keyCompatible

	// TrapEnables are the bits of the PSW that a key holds.
	TrapEnables = isa.PSLIV | isa.PSLFU | isa.PSLDV
)

// KeyOf returns the key for code that runs with a PSL.
func KeyOf(psl isa.PSL) Key { return keyValid | Key(psl>>31)*keyCompatible | Key(psl&TrapEnables) }

// Tag returns the tag of the page that holds pc.
func (k Key) Tag(pc uint32) uint32 { return pc&^mmu.OffsetMask | uint32(k) }

// PSL returns the PSL without its condition codes.
func (s *State) PSL() isa.PSL { return isa.PSL(s.R[PSL]) }

// Mode returns the current access mode.
func (s *State) Mode() isa.AccessMode { return s.PSL().Current() }

// Protect sends stores to a frame down the slow path again.
func (s *State) Protect(frame int) {
	if f := &s.Frames[frame]; f.Writer != 0 {
		s.TLB.DropWrite(f.Writer)
		f.Writer = 0
	}
}

// Interrupted reports whether an interrupt is pending above the current level.
func (s *State) Interrupted() bool { return s.Requests>>s.PSL().IPL() > 1 }

// Now returns the time. Unless time is modelled, it stands still within a block.
func (s *State) Now() sbi.Cycle { return s.Deadline - sbi.Cycle(s.Budget) }

// SetNow moves the time on, while it is modelled.
func (s *State) SetNow(t sbi.Cycle) { s.Budget = int32(s.Deadline - t) }

// A returns an operation's first operand.
func (s *State) A(op *Op) uint32 { return s.R[op.A] + op.ImmA }

// B returns an operation's second operand.
func (s *State) B(op *Op) uint32 { return s.R[op.B] + op.ImmB }

// Address returns the address that an operation refers to.
func (s *State) Address(op *Op) uint32 { return s.R[op.B] + op.ImmB + s.R[op.X]<<(op.Scale()&31) }

// Pair returns the cells r and r+1 as a quadword.
func (s *State) Pair(r Reg) uint64 { return uint64(s.R[r]) | uint64(s.R[int(r)+1])<<32 }

// SetPair stores a quadword in the cells r and r+1.
func (s *State) SetPair(r Reg, v uint64) { s.R[r], s.R[int(r)+1] = uint32(v), uint32(v>>32) }

// Stored returns the value of a Store, in the low Size bytes.
func (s *State) Stored(op *Op) uint64 { return uint64(s.A(op)) | uint64(s.R[int(op.A)+1])<<32 }

// Taken reports whether a conditional branch would be taken.
func (s *State) Taken(op *Op) bool {
	switch op.Code {
	case BranchCompare:
		return op.Cond.Holds(Comparison(s.A(op), s.R[op.X]))
	case BranchBits:
		return op.Cond.Holds(Comparison(s.R[op.A]&op.ImmA, 0))
	}
	return op.Cond.Holds(s.Flags.Get())
}

// Mask returns the bits of an operand of up to four bytes.
func Mask(size uint8) uint32 { return 1<<(8*uint32(size)) - 1 }

// Signed sign-extends the low size bytes of v.
func Signed(v uint32, size uint8) int32 {
	shift := (32 - 8*size) & 31
	return int32(v<<shift) >> shift
}
