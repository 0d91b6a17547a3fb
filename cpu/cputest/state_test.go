package cputest

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/vax11/vax11/cpu/ipr"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/mmu"
)

// The layout of physical memory.
const (
	MemorySize = 128 << 10
	CodeAddr   = 0x1000

	pages    = MemorySize / mmu.PageSize
	scb      = 0x10000
	handlers = scb + mmu.PageSize // a HALT for each vector
	spt      = handlers + mmu.PageSize
	p0pt     = spt + 4*pages
	p1pt     = p0pt + 4*pages

	firstP1Page = 1<<21 - pages
	defaultPTE  = 0xA4000000
)

// iprs are the processor registers that a State holds.
var iprs = []ipr.Number{
	ipr.KSP, ipr.ESP, ipr.SSP, ipr.USP, ipr.ISP, ipr.P0BR, ipr.P0LR, ipr.P1BR, ipr.P1LR,
	ipr.SBR, ipr.SLR, ipr.PCBB, ipr.SCBB, ipr.ASTLVL, ipr.SISR, ipr.PME, ipr.MAPEN,
}

// State is a machine before or after a run.
type State struct {
	R      [isa.SP]uint32 // SP is among the processor registers
	PC     uint32
	PSL    isa.PSL
	IPR    [ipr.Count]uint32
	Memory []byte

	// How the run ended.
	Halt    uint32   // the console's code, or 0 for a HALT instruction
	Took    []uint32 // a vector and its parameters
	Handler isa.PSL

	Compiled bool // some of it ran as generated code
}

// NewState returns the machine that a case starts from.
func NewState() *State {
	s := &State{PC: CodeAddr, Memory: make([]byte, MemorySize)}
	for r := range s.R {
		s.R[r] = 0x01010101 * uint32(0xA0+r)
	}
	s.IPR = [ipr.Count]uint32{
		ipr.USP: 0x5000, ipr.SSP: 0x6000, ipr.ESP: 0x7000, ipr.KSP: 0x8000, ipr.ISP: 0x9000,
		ipr.SCBB: scb, ipr.ASTLVL: 4,
		ipr.SBR: spt, ipr.SLR: pages,
		ipr.P0BR: mmu.SystemBase + p0pt, ipr.P0LR: pages,
		ipr.P1BR: mmu.SystemBase + p1pt - 4*firstP1Page, ipr.P1LR: firstP1Page,
	}
	for v := uint32(0); v < mmu.PageSize; v += 4 {
		s.SetLong(scb+v, mmu.SystemBase+handlers+v)
	}
	for i := range uint32(3 * pages) {
		s.SetLong(spt+4*i, defaultPTE|i%pages)
	}
	return s
}

// Clone returns a copy that shares nothing with s.
func (s *State) Clone() *State {
	c := *s
	c.Memory, c.Took = slices.Clone(s.Memory), slices.Clone(s.Took)
	return &c
}

// Long returns the longword that the default page tables put at an address.
func (s *State) Long(addr uint32) uint32 {
	return binary.LittleEndian.Uint32(s.Memory[min(addr%MemorySize, MemorySize-4):])
}

// SetLong changes a longword of physical memory.
func (s *State) SetLong(pa, v uint32) { binary.LittleEndian.PutUint32(s.Memory[pa:], v) }

// SP returns the stack pointer that is in use.
func (s *State) SP() *uint32 {
	if s.PSL&isa.PSLIS != 0 {
		return &s.IPR[ipr.ISP]
	}
	return &s.IPR[s.PSL.Current()]
}

// PTEAddr is the physical address of the entry that maps va.
func PTEAddr(va uint32) uint32 {
	return [...]uint32{p0pt, p1pt, spt, spt}[va>>30] + va%MemorySize/mmu.PageSize*4
}

// Symbols returns the names that a case's assembly may use.
func Symbols() map[string]uint32 {
	symbols := map[string]uint32{"SCB": scb, "SPT": spt, "P0PT": p0pt, "P1PT": p1pt}
	for r := range ipr.Number(ipr.Count) {
		if r.Name() != "" {
			symbols[r.Name()] = uint32(r)
		}
	}
	return symbols
}

func iprName(r ipr.Number) string { return strings.ToLower(r.Name()) }

const (
	machineCheck        = 0x04
	reservedInstruction = 0x10
	compatibility       = 0x30
)

var vectors = map[uint32]struct {
	name       string
	parameters int
}{
	machineCheck: {"machine-check", 1}, 0x08: {"kernel-stack", 0},
	reservedInstruction: {"reserved-instruction", 0}, 0x14: {"xfc", 0},
	0x18: {"reserved-operand", 0}, 0x1C: {"reserved-mode", 0},
	0x20: {"access-violation", 2}, 0x24: {"not-valid", 2},
	0x28: {"trace", 0}, 0x2C: {"breakpoint", 0},
	compatibility: {"compatibility", 1}, 0x34: {"arithmetic", 1},
	0x40: {"chmk", 1}, 0x44: {"chme", 1}, 0x48: {"chms", 1}, 0x4C: {"chmu", 1},
}

// Unwind turns the state of a halted processor into how a case ended, as the
// package's comment describes. The frame's bytes are put back as they are in
// background. With keepHalt, the fault that HALT takes outside kernel mode is
// reported like any other.
func (s *State) Unwind(background []byte, keepHalt bool) {
	if s.Halt != 0 {
		return
	}
	s.PC--
	vector := s.PC - mmu.SystemBase - handlers
	if vector >= mmu.PageSize {
		return
	}
	sp := s.SP()
	start := *sp
	pop := func() uint32 { *sp += 4; return s.Long(*sp - 4) }
	s.Took, s.Handler = []uint32{vector}, s.PSL
	for range vectors[vector].parameters {
		s.Took = append(s.Took, pop())
	}
	if vector == machineCheck {
		*sp += min(s.Took[1], mmu.PageSize) // the log differs from one machine to the next
	}
	s.PC, s.PSL = pop(), isa.PSL(pop())
	for at := start; at != *sp; at++ {
		s.Memory[at%MemorySize] = background[at%MemorySize]
	}

	isHalt := vector == reservedInstruction && s.Memory[s.PC%MemorySize] == 0 ||
		vector == compatibility && s.Took[1] == 0 && uint16(s.Long(s.PC)) == 0
	if isHalt && !keepHalt {
		s.Took, s.Handler = nil, 0
	}
}
