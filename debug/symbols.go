package debug

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/formats/aout"
)

// Program is an a.out file whose symbols are in use.
type Program struct {
	Name string
	// Transient says that the next boot, or the next such program, replaces it.
	Transient bool
	// Forced says to use it without comparing it with memory.
	Forced bool
	*aout.File

	starts int // Symbols.starts, when it was added
}

// Symbols are the names of the kernel in memory, and of any programs added to it.
type Symbols struct {
	memory
	kernel       kernelSearch
	added        []Program // the latest first
	starts       int       // how often mapping has been turned on
	anticipating bool      // see Anticipate
	past         *executed // see inProcessOf

	deposited map[uint32]bool // the addresses of programs' text that the operator has changed
}

// Add puts a program's symbols before all others, in place of any that came
// from a file of the same name.
func (s *Symbols) Add(p Program) {
	p.starts = s.starts
	s.added = slices.DeleteFunc(s.added, func(old Program) bool { return old.Name == p.Name || old.Transient && p.Transient })
	if s.added = slices.Insert(s.added, 0, p); p.isKernel() {
		s.FilesChanged()
	}
}

// Clear forgets the programs that were added.
func (s *Symbols) Clear() {
	if k, ok := s.Kernel(); ok && slices.ContainsFunc(s.added, func(p Program) bool { return p.File == k.File }) {
		s.kernel.last = nil
		s.MemoryChanged()
	}
	s.added = nil
}

// Programs returns the programs in use, in the order in which they are searched.
func (s *Symbols) Programs() []Program {
	_, running := s.Kernel()
	kernel := s.kernel.found
	if s.anticipating && !running {
		kernel = s.expected()
	}
	if len(s.added) == 0 {
		return kernel
	}
	// A loader is gone once the kernel that it loaded has started.
	unused := func(p Program) bool { return p.isKernel() || p.Transient && running && p.starts != s.starts }
	return append(slices.DeleteFunc(slices.Clone(s.added), unused), kernel...)
}

// Unused returns the kernels that were added, and are not the one in memory.
func (s *Symbols) Unused() []Program {
	return slices.DeleteFunc(s.addedKernels(), func(p Program) bool { return s.differences(p) <= maxPatched })
}

// lookup finds a symbol by its own name or its name in C, and the program that has it.
// A name in capitals may stand for one in lower case, as commands may.
// FILE:LINE counts as a symbol too.
func (s *Symbols) lookup(name string) (aout.Symbol, Program, bool) {
	if strings.Contains(name, ":") {
		line, err := s.FindLine(name)
		return aout.Symbol{Name: name, Value: line.Address, Kind: aout.Text}, line.Program, err == nil
	}
	for _, spelling := range []string{name, strings.ToLower(name)} {
		for _, p := range s.Programs() {
			if symbol, ok := p.Symbols.Lookup(spelling); ok {
				return symbol, p, true
			}
		}
	}
	return aout.Symbol{}, Program{}, false
}

// unknown returns the error for a missing symbol, with the likely reason.
func (s *Symbols) unknown(message string) error {
	if why := s.WhyNoKernel(); why != "" {
		message += ": " + why
	}
	return errors.New(message)
}

// Name returns the symbol at or before addr, and the distance from it. It is an isa.Namer.
func (s *Symbols) Name(addr uint32) (name string, offset uint32) {
	for _, p := range s.Programs() {
		if name, offset = p.Symbols.Name(addr); name != "" && (s.anticipating || s.applies(p)) {
			return name, offset
		}
	}
	return "", addr
}

// applies reports whether a program may name addresses now. All of a system's
// programs have the same addresses, so it must be the one in the present process.
func (s *Symbols) applies(p Program) bool {
	if p.TextAddr >= mmu.SystemBase || p.Transient || p.Forced || !s.mapped() || s.isTheKernel(p) {
		return true
	}
	if e := s.past; e != nil && e.pc < mmu.P1Base && e.size > 0 {
		return p.HasCode(e.pc, e.code[:e.size])
	}
	// Some pages may be paged out, and a debugger in the guest may have put in BPT
	// instructions. Nothing else may differ, since small programs are nearly alike.
	const enough = 8 * mmu.PageSize
	var page [mmu.PageSize]byte
	compared := 0
	for offset := 0; offset < len(p.Text) && compared < enough; offset += len(page) {
		got := s.Read(p.TextAddr+uint32(offset), page[:min(len(page), len(p.Text)-offset)])
		for i, b := range got {
			if b != p.Text[offset+i] && isa.Opcode(b) != isa.BPT && !s.deposited[p.TextAddr+uint32(offset+i)] {
				return false
			}
		}
		compared += len(got)
	}
	return compared > 0
}

// Deposited notes that the operator has changed n bytes, so that a patched program is still known.
func (s *Symbols) Deposited(addr uint32, n int) {
	for i := range uint32(n) {
		if slices.ContainsFunc(s.added, func(p Program) bool { return p.InText(addr + i) }) {
			s.deposited[addr+i] = true
		}
	}
}

// CheckRunning returns an error unless memory at the programs' symbols is theirs now.
func (s *Symbols) CheckRunning(programs []Program) error {
	for _, p := range programs {
		if !s.applies(p) {
			return fmt.Errorf("the present process is not running %s", p.Name)
		}
	}
	return nil
}

// SampleSize is how many bytes of code must match a file for the code to be that file's.
const SampleSize = 16

// InText reports whether an address is in the program's text.
func (p Program) InText(addr uint32) bool { return addr-p.TextAddr < uint32(len(p.Text)) }

// HasCode reports whether the program's text at addr begins as code does.
func (p Program) HasCode(addr uint32, code []byte) bool {
	if !p.InText(addr) {
		return false
	}
	text := p.Text[addr-p.TextAddr:]
	return bytes.HasPrefix(text, code[:min(len(code), len(text), SampleSize)])
}

// inProcessOf names addresses as the process that executed e saw them, until done is called.
func (s *Symbols) inProcessOf(e *executed) (done func()) {
	s.past = e
	return func() { s.past = nil }
}

// Label writes an address as "_namei+1C", or returns "" if it has no symbol.
func (s *Symbols) Label(addr uint32) string {
	name, offset := s.Name(addr)
	if name == "" || offset == 0 {
		return name
	}
	return fmt.Sprintf("%s+%X", name, offset)
}

// Place writes an address in full, followed by its label if it has one.
func (s *Symbols) Place(addr uint32) string {
	return strings.TrimSpace(fmt.Sprintf("%08X %s", addr, s.Label(addr)))
}

// Entry returns where a breakpoint for addr goes. In a function that was compiled with
// -g, that is past the prologue, so that its variables are in their places.
func (s *Symbols) Entry(addr uint32) uint32 {
	for _, p := range s.Programs() {
		if symbol, _ := p.Symbols.At(addr); symbol.Value != addr || !p.InText(addr) {
			continue
		}
		if f := p.info().FunctionAt(addr); f != nil && f.Low == addr {
			return f.Body
		}
		break
	}
	return s.AfterMask(addr)
}

// AfterMask returns where execution begins in the routine at addr: past its entry
// mask, if it has one. It goes by the file, so the program need not be loaded.
func (s *Symbols) AfterMask(addr uint32) uint32 {
	for _, p := range s.Programs() {
		if !p.InText(addr) {
			continue
		}
		text, d := p.Text[addr-p.TextAddr:], isa.Disassembler{Name: p.Symbols.Name, Procedures: p.procedures(addr)}
		for line := range d.Lines(text[:min(isa.MaxLen, len(text))], addr) {
			if strings.HasPrefix(line.Text, ".word") {
				return addr + uint32(len(line.Bytes))
			}
			break
		}
	}
	return addr
}

// procedures returns addr if the file says that it is one, or has a CALLS or CALLG of it. In assembly
// language an entry mask can look like an instruction, so its callers decide.
func (p Program) procedures(addr uint32) []uint32 {
	if p.Symbols.IsProcedure(addr) {
		return []uint32{addr}
	}
	var in isa.Instruction
	for offset, b := range p.Text {
		if op := isa.Opcode(b); op != isa.CALLS && op != isa.CALLG || in.Decode(p.Text[offset:], p.TextAddr+uint32(offset)) != nil {
			continue
		}
		if target := in.Specs[1]; target.Value == addr && (target.Mode == isa.Relative || target.Mode == isa.Absolute) {
			return []uint32{addr}
		}
	}
	return nil
}

// Matching returns the names that begin with prefix, in C's spelling unless the
// prefix asks for the linker's.
func (s *Symbols) Matching(prefix string) []string {
	var names []string
	for _, p := range s.Programs() {
		for _, symbol := range p.Symbols.All() {
			name := symbol.Name
			if !strings.HasPrefix(prefix, "_") {
				name = strings.TrimPrefix(name, "_")
			}
			if symbol.Kind != aout.Module && strings.HasPrefix(name, prefix) {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Range is the addresses from First to Last.
type Range struct{ First, Last uint32 }

// Everywhere holds all addresses, and Nowhere holds none.
var Everywhere, Nowhere = Range{0, ^uint32(0)}, Range{1, 0}

func (r Range) holds(addr uint32) bool { return r.First <= addr && addr <= r.Last }

// Routine returns the addresses from the symbol at or before addr to the next.
func (s *Symbols) Routine(addr uint32) (Range, bool) {
	for _, p := range s.Programs() {
		first, ok := p.Symbols.At(addr)
		if !ok {
			continue
		}
		for _, next := range p.Symbols.All() {
			if next.Value > addr && next.Kind != aout.Absolute {
				return Range{first.Value, next.Value - 1}, true
			}
		}
		return Range{first.Value, p.DataAddr + uint32(len(p.Data)) + p.BSS}, true
	}
	return Range{}, false
}
