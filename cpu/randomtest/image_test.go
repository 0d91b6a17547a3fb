package randomtest

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/vax11/vax11/cpu/asm"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/mmu"
)

// Physical memory, all of which is mapped in order in system space.
const (
	driverAt   = 0x200
	ptesAt     = 0x4000 // the sixteen entries of the process's pages
	aliasAt    = 0x4200 // the same page again, through which P1 is mapped
	sptAt      = 0x10000
	liveAt     = 0x20000 // the process's pages
	shadowAt   = 0x24000 // and what they held before the trial
	trialsAt   = 0x30000
	logAt      = 0x300000
	memorySize = 8 << 20
)

// A trial's address space. Its pages are numbered by the low four bits of the page number.
const (
	page      = mmu.PageSize
	dataEnd   = 8 * page // P0 starts with data, and then has a page that nothing may touch
	seaStart  = 9 * page // code: BPT everywhere but for the instruction
	seaMiddle = 11 * page
	seaEnd    = 13 * page
	p1Start   = mmu.SystemBase - 2*page // more data
	spaceSize = 16 * page
)

// Protection codes, in place.
const (
	noAccess            mmu.PTE = 0
	kernelWrite         mmu.PTE = 2 << 27
	userWrite           mmu.PTE = 4 << 27
	userReadKernelWrite mmu.PTE = 14 << 27
	userRead            mmu.PTE = 15 << 27
)

// offset is where an address lies among the live pages. They are in reverse order, so that no operand
// that crosses a page is in one piece. The same arithmetic turns an offset into a P0 address.
func offset(va uint32) uint32 { return va%spaceSize ^ 15*page }

func exists(va uint32) bool { return va < seaEnd || va >= p1Start && va < mmu.SystemBase }

// The vectors that trials end at.
const (
	reservedOperand = 0x18
	reservedMode    = 0x1C
	accessViolation = 0x20
	notValid        = 0x24
	tracePending    = 0x28
	breakpoint      = 0x2C
	arithmetic      = 0x34
	timer           = 0xC0
)

type patch struct{ offset, value uint32 }

// A trial is one instruction, and the state that it starts in.
type trial struct {
	info    *isa.Info // nil for a reserved opcode
	code    []byte
	values  []uint32 // of the operands, or their addresses, as they were meant to be
	pc      uint32
	psl     isa.PSL
	regs    [isa.SP]uint32
	stacks  [4]uint32
	astlvl  uint32
	ptes    [16]mmu.PTE
	alias   mmu.PTE
	paged   bool // pages that are not valid are supplied on demand
	warm    bool // pages are touched first, so that fast paths are taken
	patches []patch

	isSequence bool
}

func (t *trial) String() string {
	var b strings.Builder
	for line := range (isa.Disassembler{}).Lines(t.code, t.pc) {
		fmt.Fprintf(&b, "%x: %s; ", line.Addr, line.Text)
	}
	fmt.Fprintf(&b, "(% x)  psl %x paged %v warm %v\n\tregs %x stacks %x", t.code, uint32(t.psl), t.paged, t.warm, t.regs, t.stacks)
	for i, pte := range t.ptes {
		if usual := usualPTE(i); pte != usual {
			fmt.Fprintf(&b, " page %x %v valid %v", i*page, pte.Protection(), pte&mmu.Valid != 0)
		}
	}
	b.WriteString("\n\tmemory")
	for _, p := range t.patches {
		if va := offset(p.offset); va < dataEnd || va >= seaEnd {
			fmt.Fprintf(&b, " %x:%x", va, p.value)
		}
	}
	return b.String()
}

func usualPTE(i int) mmu.PTE {
	va, protection := uint32(i*page), userWrite
	switch {
	case va == dataEnd:
		protection = noAccess
	case va >= seaStart && va < seaEnd:
		protection = userRead
	}
	return mmu.Valid | protection | mmu.PTE(liveAt+offset(va))/page
}

const usualAlias = mmu.Valid | kernelWrite | ptesAt/page

func appendLongs[T ~uint32](b []byte, longs ...T) []byte {
	for _, l := range longs {
		b = binary.LittleEndian.AppendUint32(b, uint32(l))
	}
	return b
}

func (t *trial) appendTo(b []byte) []byte {
	var paged uint32
	if t.paged {
		paged = 1
	}
	b = appendLongs(appendLongs(b, paged), t.stacks[:]...)
	b = appendLongs(appendLongs(b, t.alias), t.ptes[:]...)
	for _, p := range t.patches {
		b = appendLongs(b, p.offset, p.value)
	}
	b = t.appendWarming(appendLongs(b, ^uint32(0)))
	b = appendLongs(appendLongs(b, t.astlvl), t.regs[:]...)
	return appendLongs(b, t.pc, uint32(t.psl))
}

// appendWarming adds the pages to read and to write beforehand, and the PSL to do it with, or zero.
func (t *trial) appendWarming(b []byte) []byte {
	if !t.warm {
		return appendLongs[uint32](b, 0, 0, 0)
	}
	var read, write uint32
	mode := t.psl.Current()
	for i, pte := range t.ptes {
		va := uint32(i * page)
		if pte&mmu.Valid == 0 || va >= seaEnd && (va < spaceSize-2*page || t.alias&mmu.Valid == 0) {
			continue
		}
		if pte.Protection().Allows(mode, false) {
			read |= 1 << i
		}
		if pte.Protection().Allows(mode, true) {
			write |= 1 << i
		}
	}
	return appendLongs(b, read, write, uint32(t.psl&^0xFF|isa.PSLC))
}

// A driver is the start of every image: the SCB, the program and the system page table.
type driver struct {
	memory       []byte
	dump, counts uint32 // physical addresses
}

func assembleDriver(t *testing.T) driver {
	source, err := os.ReadFile("testdata/driver.s")
	if err != nil {
		t.Fatal(err)
	}
	for vector := 0; vector < 0x100; vector += 4 {
		source = fmt.Appendf(source, ".align 2\nstub%d: pushl $%[1]d\njmp caught\n", vector)
	}
	symbols := map[string]uint32{"system": 0, "scb": 0, "ptes": ptesAt, "alias": aliasAt, "aliaspte": sptAt + aliasAt/page*4,
		"spt": sptAt, "live": liveAt, "shadow": shadowAt, "trials": trialsAt, "log": logAt}
	for name := range symbols {
		symbols[name] += mmu.SystemBase
	}
	symbols["p0pages"] = seaEnd / page
	program, err := asm.Assemble("driver.s", source, asm.Options{Origin: mmu.SystemBase + driverAt, Symbols: symbols})
	if err != nil {
		t.Fatal(err)
	}
	d := driver{memory: make([]byte, trialsAt)}
	copy(d.memory[driverAt:], program.Image)
	for vector := 0; vector < 0x100; vector += 4 {
		handler, _ := program.Lookup(cmp.Or(map[int]string{notValid: "invalid", timer: "tick", breakpoint: "broke"}[vector], fmt.Sprint("stub", vector)))
		handler |= 1 // on the interrupt stack
		if vector&^0xF == 0x40 {
			handler = seaStart // CHMx stays in the trial, and meets a BPT
		}
		binary.LittleEndian.PutUint32(d.memory[vector:], handler)
	}
	for frame := range mmu.PTE(memorySize / page) {
		binary.LittleEndian.PutUint32(d.memory[sptAt+4*frame:], uint32(mmu.Valid|mmu.Modified|kernelWrite|frame))
	}
	// Any mode may run touch. An operand that runs off the top of P1 must not reach the SCB.
	d.memory[sptAt+driverAt/page*4+3] |= byte(userReadKernelWrite >> 24)
	clear(d.memory[sptAt:][:4])
	d.dump, _ = program.Lookup("dump")
	d.counts, _ = program.Lookup("pages")
	d.dump, d.counts = d.dump-mmu.SystemBase, d.counts-mmu.SystemBase
	return d
}

// A batch is a list of trials, each of which patches the memory that the last one started with.
type batch struct {
	space  [spaceSize]byte
	trials []*trial
}

func (d driver) image(b *batch) []byte {
	image := append(make([]byte, 0, logAt), d.memory...)
	copy(image[liveAt:], b.space[:])
	copy(image[shadowAt:], b.space[:])
	for _, t := range b.trials {
		image = t.appendTo(image)
	}
	return appendLongs(image, ^uint32(0))
}

// An outcome is the exception that ended a trial, and the state then.
type outcome struct {
	exception
	state
}

type exception struct {
	vector     uint32
	parameters [2]uint32
}

type state struct {
	pc           uint32
	psl          isa.PSL
	regs         [isa.SP]uint32
	stacks       [4]uint32
	astlvl, sisr uint32
	changes      string // for each byte of memory that changed, a word of offset and a word of value
}

func (o outcome) String() string {
	var changes []byte
	for c, next := []byte(o.changes), ^uint32(0); len(c) > 0 && len(changes) < 300; c = c[4:] {
		va := offset(uint32(binary.LittleEndian.Uint16(c)))
		if va != next {
			changes = fmt.Appendf(changes, " %x:", va)
		}
		changes, next = fmt.Appendf(changes, "%02x", c[2]), va+1
	}
	return fmt.Sprintf("vector %x %x pc %x psl %x regs %x stacks %x astlvl %x sisr %x%s",
		o.vector, o.parameters, o.pc, uint32(o.psl), o.regs, o.stacks, o.astlvl, o.sisr, changes)
}

// parseLog reads a log, which starts with the address of its end.
func parseLog(log []byte) (outcomes []outcome) {
	log = log[4 : binary.LittleEndian.Uint32(log)-mmu.SystemBase-logAt]
	read := func(longs []uint32) {
		for i := range longs {
			longs[i], log = binary.LittleEndian.Uint32(log), log[4:]
		}
	}
	long := func() uint32 {
		var l [1]uint32
		read(l[:])
		return l[0]
	}
	for len(log) > 0 {
		var o outcome
		parameters := int(long()) - len(o.regs) - 3
		read(o.regs[:])
		o.vector = long()
		read(o.parameters[:parameters])
		o.pc, o.psl = long(), isa.PSL(long())
		read(o.stacks[:])
		o.astlvl, o.sisr = long(), long()
		changes := log
		for long() != ^uint32(0) {
		}
		o.changes = string(changes[:len(changes)-len(log)-4])
		outcomes = append(outcomes, o)
	}
	return outcomes
}
