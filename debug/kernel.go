package debug

import (
	"bytes"
	"slices"
	"sync"

	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/sbi"
)

// Kernels lists the files that the kernel in memory may have come from. Unless all
// is set, it returns only the one that a boot would start by default, which is quicker.
type Kernels func(all bool) []Program

// NoKernels is a Kernels that knows of none.
func NoKernels(bool) []Program { return nil }

const (
	// A kernel's text begins with its vectors and restart block, which it fills in
	// as it starts. Up to maxVectors bytes are not compared. If they differed in
	// length between two kernels, all that follows would differ too.
	maxVectors = 8 << 10
	// maxPatched is how many other bytes may have been changed, as adb or DEPOSIT
	// would. Linking a kernel again changes thousands, since addresses move.
	maxPatched = 64
	// minKernel tells a kernel from a small program that keeps variables in its text.
	minKernel = 16 << 10
)

// kernelSearch caches the search for the file of the kernel in memory. Every kernel
// turns mapping on as it starts, so the answer is good until that next happens.
// While mapping is off a loader may be at work, and each instruction may change it.
type kernelSearch struct {
	source      Kernels
	found, last []Program // at most one each; the file of the last one found may since have gone

	valid        bool   // found is up to date
	mapped       bool   // whether mapping was on at the last search
	instructions uint64 // the processor's count at the last search

	usual, others func() []Program // source's answers, which are read once and only if needed
}

// SetKernels says where to look for the kernel, when a symbol is first wanted.
// The programs that the last system loaded are forgotten.
func (s *Symbols) SetKernels(source Kernels) {
	s.kernel = kernelSearch{source: source}
	s.added = slices.DeleteFunc(s.added, func(p Program) bool { return p.Transient })
	s.MemoryChanged()
}

// MemoryChanged says that another kernel may now be in memory.
func (s *Symbols) MemoryChanged() {
	k := &s.kernel
	k.valid = false
	k.usual = sync.OnceValue(func() []Program { return k.source(false) })
	k.others = sync.OnceValue(func() []Program { return k.source(true) })
}

// FilesChanged says that a kernel's file that could not be found may now be there.
func (s *Symbols) FilesChanged() {
	if s.kernel.found == nil || !s.mapped() {
		s.MemoryChanged()
	}
}

// Kernel returns the kernel that is in memory, if its file can be found.
func (s *Symbols) Kernel() (Program, bool) {
	k := &s.kernel
	if mapped, now := s.mapped(), s.cpu.Instructions(); !k.valid || !mapped && (k.mapped || now != k.instructions) {
		k.valid, k.mapped, k.instructions = true, mapped, now
		if k.found = s.search(); k.found != nil {
			k.last = k.found
		}
	}
	if k.found == nil {
		return Program{}, false
	}
	return k.found[0], true
}

// search returns the file that is most like memory, if any is close enough.
func (s *Symbols) search() (best []Program) {
	k, fewest := &s.kernel, maxPatched+1
	for _, candidates := range []func() []Program{s.addedKernels, k.usual, k.others, func() []Program { return k.last }} {
		for _, p := range candidates() {
			if n := s.differences(p); n < fewest && len(p.Symbols.All()) > 0 {
				best, fewest = []Program{p}, n
			}
		}
		if fewest == 0 {
			break
		}
	}
	return best
}

// differences counts the bytes of a kernel's text that memory does not hold,
// and gives up once there are too many.
func (s *Symbols) differences(p Program) (n int) {
	var page [mmu.PageSize]byte
	skipped := min(maxVectors, len(p.Text)/4)
	address, virtual := p.TextAddr+uint32(skipped), s.mapped() && p.TextAddr >= mmu.SystemBase
	for want := range slices.Chunk(p.Text[skipped:], len(page)) {
		got := page[:len(want)]
		if virtual && len(s.Read(address, got)) < len(got) || !virtual && !s.ram.Read(sbi.Addr(address)&sbi.AddrMask, got) {
			return maxPatched + 1
		}
		n += countDifferences(got, want)
		if address += uint32(len(want)); n > maxPatched {
			break
		}
	}
	// A short text could be wholly different within the allowance.
	if n > len(p.Text)/32 || len(p.Text) == 0 {
		return maxPatched + 1
	}
	return n
}

func countDifferences(a, b []byte) (n int) {
	if bytes.Equal(a, b) {
		return 0
	}
	for i := range a {
		if a[i] != b[i] {
			n++
		}
	}
	return n
}

// isTheKernel reports whether one of Programs is the kernel, found or expected.
func (s *Symbols) isTheKernel(p Program) bool {
	return p.isKernel() || !slices.ContainsFunc(s.added, func(added Program) bool { return added.File == p.File })
}

// isKernel reports whether an added program is used only while it is in memory.
func (p Program) isKernel() bool {
	return !p.Forced && p.TextAddr >= mmu.SystemBase && len(p.Text) >= minKernel
}

func (s *Symbols) addedKernels() []Program {
	return slices.DeleteFunc(slices.Clone(s.added), func(p Program) bool { return !p.isKernel() })
}

// expected returns the one kernel that is likely to start next, or nil if one has started.
func (s *Symbols) expected() []Program {
	if _, found := s.Kernel(); found || s.mapped() {
		return nil
	}
	if added := s.addedKernels(); len(added) > 0 {
		return added[:1]
	}
	return s.kernel.usual()
}

// Anticipate uses the expected kernel's symbols until done is called, so that a
// breakpoint can be set before a boot. FollowKernel moves it if another kernel starts.
func (s *Symbols) Anticipate() (done func()) {
	before := s.anticipating
	s.anticipating = true
	return func() { s.anticipating = before }
}

// WhyNoKernel says why there are no symbols of a kernel, or returns "" if there
// are, or if there is no sign of a kernel at all.
func (s *Symbols) WhyNoKernel() string {
	if _, found := s.Kernel(); found {
		return ""
	}
	if next := s.expected(); next != nil {
		return next[0].Name + " is not in memory"
	}
	usual := s.kernel.usual()
	switch {
	case !s.mapped() || usual == nil && s.kernel.others() == nil && !slices.ContainsFunc(s.added, Program.isKernel):
		return ""
	case usual != nil && s.differences(usual[0]) <= maxPatched:
		return usual[0].Name + " has been stripped of its symbols"
	}
	return "the kernel in memory matches no file with symbols in the root of a disk"
}
