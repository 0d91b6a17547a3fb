package mmu

import (
	"encoding/binary"
	"testing"
	"unsafe"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/mem"
	"github.com/vax11/vax11/sbi"
)

// The table of protection codes in the architecture manual, for kernel to user mode.
func TestProtection(t *testing.T) {
	for code, want := range []string{
		"----", "----", "W---", "R---", "WWWW", "WW--", "WR--", "RR--",
		"WWW-", "WWR-", "WRR-", "RRR-", "WWWR", "WWRR", "WRRR", "RRRR",
	} {
		pte := Valid | PTE(code)<<27
		for mode := range isa.User + 1 {
			for write, allowed := range map[bool]bool{false: want[mode] != '-', true: want[mode] == 'W'} {
				usable := Usable(mode, write)
				if pte.Protection().Allows(mode, write) != allowed || (usable>>(pte>>UsableShift)&1 != 0) != allowed {
					t.Errorf("%v in %v mode, write %v: want %v", pte.Protection(), mode, write, allowed)
				}
				if usable>>(pte&^Valid>>UsableShift)&1 != 0 {
					t.Errorf("an invalid %v entry is usable", pte.Protection())
				}
			}
		}
	}
}

const kw, uw, ur PTE = 2 << 27, 4 << 27, 15 << 27

// mapped has its system table at 1000. System page 0 is frame 16, where P0's table
// starts and P1's ends. Page 1 would hold more of P0's, but is not valid.
func mapped() *MMU {
	m := New(mem.NewRAM(64 << 10))
	m.Registers = Registers{
		Enabled: true, SBR: 0x1000, SLR: 2,
		P0BR: SystemBase, P0LR: 400, P1BR: SystemBase + PageSize - 4*regionPages, P1LR: regionPages - 1,
	}
	for pa, pte := range map[sbi.Addr]PTE{
		0x1000: Valid | kw | 16, 0x1004: kw,
		0x2000: Valid | uw | 32, 0x2004: Valid | ur | 33, 0x2008: ur, 0x21FC: Valid | uw | 34,
	} {
		m.ram.Write(pa, binary.LittleEndian.AppendUint32(nil, uint32(pte)))
	}
	return &m
}

func TestWalk(t *testing.T) {
	for _, c := range []struct {
		va    uint32
		mode  isa.AccessMode
		write bool
		pa    sbi.Addr
		fault Fault
	}{
		{0x00000123, isa.User, true, 0x4123, 0},
		{0x00000200, isa.User, false, 0x4200, 0},
		{0x00000200, isa.Kernel, true, 0, Violation | Write},
		{0x00000400, isa.User, false, 0, Invalid},
		{0x00000400, isa.User, true, 0, Violation | Write}, // protection is checked before validity
		{128 << PageShift, isa.User, false, 0, Invalid | PageTable},
		{256 << PageShift, isa.User, false, 0, Violation | Length | PageTable},
		{400 << PageShift, isa.User, false, 0, Violation | Length},
		{0x7FFFFFFC, isa.User, true, 0x45FC, 0},
		{0x7FFFFDFF, isa.User, true, 0, Violation | Length | Write},
		{0x80000004, isa.Kernel, true, 0x2004, 0},
		{0x80000004, isa.User, false, 0, Violation},
		{0x80000400, isa.Kernel, false, 0, Violation | Length},
		{0xC0000000, isa.Kernel, false, 0, Violation | Length},
	} {
		if got, fault := mapped().Walk(c.va, c.mode, c.write); fault != c.fault || fault == 0 && got.PA != c.pa {
			t.Errorf("%+v: got %X with fault %b", c, got.PA, uint8(fault))
		}
	}
	m := mapped()
	m.SBR = 1 << 20
	if _, fault := m.Walk(SystemBase, isa.Kernel, false); fault != NoMemory {
		t.Errorf("a table outside memory gave %b", uint8(fault))
	}
}

func TestOnlyARealWriteSetsTheModifyBit(t *testing.T) {
	m := mapped()
	modified := func() bool {
		found, _ := m.Walk(0, isa.User, true)
		return found.PTE&Modified != 0
	}
	modified()
	if _, _ = m.Translate(0, isa.User, false); modified() {
		t.Error("a read or a Walk set it")
	}
	if _, _ = m.Translate(0, isa.User, true); !modified() {
		t.Error("a write did not set it")
	}
}

func TestTLB(t *testing.T) {
	m, tlb := mapped(), new(TLB)
	tlb.Init(m)
	page, table := m.ram.Bytes()[0x4000:], &tlb.Views[isa.Kernel].Write
	holds := func(va, size uint32) bool {
		p, ok := table.Find(va, size)
		if !ok {
			p, ok = table.FindPartial(va, size)
		}
		if ok && p != unsafe.Pointer(&page[va&OffsetMask]) {
			t.Errorf("%X is at the wrong place", va)
		}
		return ok
	}
	const system, partial = SystemBase + 5*PageSize, 3 * PageSize
	for name, c := range map[string]struct {
		flush                 func()
		zero, partial, system bool
	}{
		"nothing":  {func() {}, true, true, true},
		"page 0":   {func() { tlb.Flush(0) }, false, true, true},
		"a write":  {func() { tlb.DropWrite(partial) }, true, false, true},
		"process":  {tlb.FlushProcess, false, false, true},
		"all":      {tlb.FlushAll, false, false, false},
		"a part":   {func() { tlb.FlushSystem(128 * PageSize) }, false, true, true},
		"its part": {func() { tlb.FlushSystem(4 * PageSize) }, false, false, false},
	} {
		var hole ByteSet
		tlb.Fill(isa.Kernel, true, 0, &page[0], &hole)
		tlb.Fill(isa.Kernel, true, system, &page[0], &hole)
		hole.Add(16, 4)
		hole.Add(28, 4)
		hole.Add(63, 66)
		tlb.Fill(isa.Kernel, true, partial, &page[0], &hole)
		c.flush()
		if holds(0, 4) != c.zero || holds(partial+12, 4) != c.partial || holds(partial+20, 8) != c.partial || holds(partial+129, 4) != c.partial || holds(system+508, 4) != c.system {
			t.Errorf("flushing %s left the wrong pages", name)
		}
		for _, va := range []uint32{509, PageSize, DataSlots << PageShift, partial + 13, partial + 25, partial + 31, partial + 60, partial + 128, partial + 509} {
			if holds(va, 4) {
				t.Errorf("after flushing %s, a longword at %X is served", name, va)
			}
		}
	}
}

// Generated code finds a page by its serial number, and would never again find one that had only its tag.
func TestAFullRecordDoesNotPartATagFromItsSerial(t *testing.T) {
	tlb, page := new(TLB), new(byte)
	tlb.Init(mapped())
	for room := range uint32(3) {
		for tlb.FlushAll(); tlb.Filled[1].Count < MaxFilled-room; {
			tlb.Fill(isa.Kernel, false, SystemBase, page, &ByteSet{})
		}
		tlb.FillFetch(isa.Kernel, SystemBase, 7)
		if v, slot := &tlb.Views[isa.Kernel], FetchSlot(SystemBase); v.Fetch[slot] != SystemBase || v.Serial[slot] != 7 {
			t.Errorf("with room for %d, the tag is %X and the serial %d", room, v.Fetch[slot], v.Serial[slot])
		}
	}
}
