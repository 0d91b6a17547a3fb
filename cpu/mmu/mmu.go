// Package mmu is memory management: the page tables of the three regions, and
// the soft TLB through which both engines reach memory.
package mmu

import (
	"encoding/binary"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/mem"
	"github.com/vax11/vax11/sbi"
)

// A page, and the parts of an address.
const (
	PageShift  = 9
	PageSize   = 1 << PageShift
	OffsetMask = PageSize - 1

	P1Base     = 0x40000000
	SystemBase = 0x80000000

	regionPages = 1 << 21
)

// SamePage reports whether two addresses lie in one page.
func SamePage(a, b uint32) bool { return (a^b)&^OffsetMask == 0 }

// InPage returns how many of the n bytes at va lie in its page.
func InPage(va, n uint32) uint32 { return min(n, PageSize-va&OffsetMask) }

// PTE is a page table entry.
type PTE uint32

// The fields of a page table entry.
const (
	Valid    PTE = 1 << 31
	Modified PTE = 1 << 26
	Frame    PTE = 1<<21 - 1
)

// Protection is a page's protection code.
type Protection uint8

// For each code, how many modes, counting from kernel, may read and write.
var protections = [16]struct {
	name        string
	read, write isa.AccessMode
}{
	{"NA", 0, 0}, {"reserved", 0, 0}, {"KW", 1, 1}, {"KR", 1, 0},
	{"UW", 4, 4}, {"EW", 2, 2}, {"ERKW", 2, 1}, {"ER", 2, 0},
	{"SW", 3, 3}, {"SREW", 3, 2}, {"SRKW", 3, 1}, {"SR", 3, 0},
	{"URSW", 4, 3}, {"UREW", 4, 2}, {"URKW", 4, 1}, {"UR", 4, 0},
}

func (p Protection) String() string { return protections[p&15].name }

// Allows reports whether a mode may read, or write, a page with this code.
func (p Protection) Allows(mode isa.AccessMode, write bool) bool {
	if write {
		return mode < protections[p&15].write
	}
	return mode < protections[p&15].read
}

// Protection returns the entry's protection code.
func (p PTE) Protection() Protection { return Protection(p >> 27 & 15) }

func (p PTE) address(va uint32) sbi.Addr {
	return sbi.Addr(p&Frame)<<PageShift | sbi.Addr(va&OffsetMask)
}

// Fault says why a translation failed; zero means that it did not. Its low
// three bits are the parameter that the exception pushes.
type Fault uint8

// The bits of a Fault.
const (
	Length    Fault = 1 << iota // beyond the end of a page table
	PageTable                   // on the way to a process's page table
	Write                       // the reference was a write or a modify
	Violation                   // access control violation
	Invalid                     // translation not valid
	NoMemory                    // a page table lies outside memory

	Parameter = Length | PageTable | Write
)

func (f Fault) Error() string {
	text := "access control violation"
	switch {
	case f&NoMemory != 0:
		return "page table is not in memory"
	case f&Length != 0:
		text = "length violation"
	case f&Invalid != 0:
		text = "translation not valid"
	}
	if f&PageTable != 0 {
		text += " in the page table"
	}
	return text
}

// Registers are the processor registers that describe the address space.
type Registers struct {
	Enabled    bool
	P0BR, P0LR uint32
	P1BR, P1LR uint32
	SBR, SLR   uint32
}

// Translation is where a virtual address leads. With mapping off there is only PA.
type Translation struct {
	PA      sbi.Addr
	PTE     PTE
	PTEAddr sbi.Addr
}

// MMU translates addresses. Whoever changes its registers flushes the TLB.
type MMU struct {
	Registers
	ram *mem.RAM
}

// New returns an MMU with mapping off.
func New(ram *mem.RAM) MMU { return MMU{ram: ram} }

// Walk translates va as a mode would see it, and changes nothing. The result
// holds the page table entry whenever that could be found.
func (m *MMU) Walk(va uint32, mode isa.AccessMode, write bool) (t Translation, f Fault) {
	if !m.Enabled {
		return Translation{PA: sbi.Addr(va) & sbi.AddrMask}, 0
	}
	if t.PTEAddr, f = m.locatePTE(va); f == 0 {
		t.PTE, f = m.check(t.PTEAddr, mode, write)
		t.PA = t.PTE.address(va)
	}
	if f != 0 && write {
		f |= Write
	}
	return t, f
}

// Translate is Walk for a real reference: a write sets the modify bit.
func (m *MMU) Translate(va uint32, mode isa.AccessMode, write bool) (Translation, Fault) {
	t, f := m.Walk(va, mode, write)
	if write && f == 0 && m.Enabled && t.PTE&Modified == 0 {
		t.PTE |= Modified
		m.ram.Write(t.PTEAddr+3, []byte{byte(t.PTE >> 24)})
	}
	return t, f
}

// ProcessPTE returns the virtual address of the entry that maps va, which is in P0 or P1.
func (m *MMU) ProcessPTE(va uint32) uint32 {
	if va < P1Base {
		return m.P0BR + 4*(va>>PageShift)
	}
	return m.P1BR + 4*((va-P1Base)>>PageShift)
}

func (m *MMU) locatePTE(va uint32) (sbi.Addr, Fault) {
	page := va >> PageShift & (regionPages - 1)
	switch {
	case va >= SystemBase:
		return m.systemPTE(va)
	case va < P1Base && page >= m.P0LR, va >= P1Base && page < m.P1LR:
		return 0, Violation | Length
	}
	// A process's page table lies in system space, and the 780 checks the
	// protection of the page that holds it.
	var pte PTE
	entry := m.ProcessPTE(va)
	at, f := m.systemPTE(entry)
	if f == 0 {
		pte, f = m.check(at, isa.Kernel, false)
	}
	if f != 0 {
		return 0, f | PageTable
	}
	return pte.address(entry), 0
}

func (m *MMU) systemPTE(va uint32) (sbi.Addr, Fault) {
	page := (va - SystemBase) >> PageShift
	if page >= m.SLR || page >= regionPages {
		return 0, Violation | Length
	}
	return sbi.Addr(m.SBR+4*page) & sbi.AddrMask, 0
}

func (m *MMU) check(at sbi.Addr, mode isa.AccessMode, write bool) (PTE, Fault) {
	if !m.ram.Holds(at, 4) {
		return 0, NoMemory
	}
	pte := PTE(binary.LittleEndian.Uint32(m.ram.Bytes()[at:]))
	switch {
	case !pte.Protection().Allows(mode, write):
		return pte, Violation
	case pte&Valid == 0:
		return pte, Invalid
	}
	return pte, 0
}

// regions describes the page tables for generated code. It leaves out a system table that is not in
// RAM.
func (m *MMU) regions() (r [4]Region) {
	if !m.Enabled {
		return r
	}
	p1lr := min(m.P1LR, regionPages)
	r[0] = Region{Pages: min(m.P0LR, regionPages), Table: m.P0BR}
	r[1] = Region{First: regionPages + p1lr, Pages: regionPages - p1lr, Table: m.P1BR + 4*p1lr}
	if table, pages := sbi.Addr(m.SBR)&sbi.AddrMask, min(m.SLR, regionPages); m.ram.Holds(table, 4*int(pages)) {
		r[2] = Region{First: 2 * regionPages, Pages: pages, Table: uint32(table)}
	}
	return r
}

// Usable says which entries allow a reference. Bit n is set if an entry whose top six bits are n
// does.
func Usable(mode isa.AccessMode, write bool) (set uint64) {
	for top := range PTE(64) {
		if pte := top << UsableShift; pte&Valid != 0 && pte.Protection().Allows(mode, write) {
			set |= 1 << top
		}
	}
	return set
}

// UsableShift is the position of those six bits.
const UsableShift = 26
