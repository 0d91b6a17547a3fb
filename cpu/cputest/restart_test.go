package cputest

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/vax11/vax11/cpu/asm"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/internal/guesttest"
	"github.com/vax11/vax11/sbi"
)

// The restart tests run a machine twice: with all of P0 space valid, and with
// none. A pager makes each page valid as it is asked for, and counts.
const (
	pagerAddr  = 0x11000
	faultCount = 0x11200
	pagerStack = 0x12000
	notValid   = 0x24

	pagerSource = `
	pushl	r0
	extzv	$9,$21,8(sp),r0
	bisl2	$0x80000000,*$0x80000000+P0PT[r0]
	movl	(sp)+,r0
	mtpr	4(sp),$TBIS
	addl2	$8,sp
	incl	*$0x80000000+COUNT
	rei
`
)

type pager []byte

func newPager(t *testing.T) pager {
	symbols := Symbols()
	symbols["COUNT"] = faultCount
	p, err := asm.Assemble("pager", []byte(pagerSource), asm.Options{Symbols: symbols})
	if err != nil {
		t.Fatal(err)
	}
	return p.Image
}

// run runs a machine whose P0 entries have the valid bit given, and returns it
// without the pager's traces. The modify bits start clear, and so are compared too.
func (p pager) run(engine Engine, start *State, valid mmu.PTE) (end *State, faults uint32, err error) {
	s := start.Clone()
	copy(s.Memory[pagerAddr:], p)
	s.IPR[sbi.MAPEN], s.IPR[sbi.P0LR], s.IPR[sbi.ISP] = 1, scb/mmu.PageSize, mmu.SystemBase+pagerStack
	s.SetLong(scb+notValid, mmu.SystemBase+pagerAddr)
	for v := uint32(0); v < mmu.PageSize; v += 4 {
		s.SetLong(scb+v, s.Long(scb+v)|1) // on the interrupt stack, so that the kernel's may fault
	}
	setEntries(s, mmu.Valid|mmu.Modified, valid)
	if end, err = engine.Run(s); err != nil {
		return nil, 0, err
	}
	end.Unwind(s.Memory, false)
	faults = end.Long(faultCount)
	clear(end.Memory[faultCount:pagerStack])
	setEntries(end, mmu.Valid, 0)
	return end, faults, nil
}

func setEntries(s *State, mask, bits mmu.PTE) {
	for va := uint32(0); va < scb; va += mmu.PageSize {
		s.SetLong(PTEAddr(va), s.Long(PTEAddr(va))&^uint32(mask)|uint32(bits))
	}
}

// compare checks that faults change nothing on any engine. It returns the end
// without faults, and how many there were with them; or nil if the program loops.
func (p pager) compare(t *testing.T, start *State, text string) (want *State, faults uint32) {
	want, _, err := p.run(Engine{}, start, mmu.Valid)
	if err != nil {
		return nil, 0
	}
	for _, engine := range Engines() {
		if engine.Step {
			continue
		}
		var got *State
		if got, faults, err = p.run(engine, start, 0); err != nil {
			t.Errorf("%s (%s): %v", text, engine.Name, err)
		} else if diffs := Diff(got, want); diffs != nil {
			t.Errorf("%s (%s), after %d faults: %s", text, engine.Name, faults, strings.Join(diffs, "; "))
		}
	}
	return want, faults
}

// TestRestartAfterPageFaults faults at each memory reference of every opcode.
func TestRestartAfterPageFaults(t *testing.T) {
	t.Parallel()
	p, r := newPager(t), rand.New(rand.NewPCG(11, 780))
	trials, total := 6, uint32(0)
	if guesttest.Soaking() {
		trials = 300
	}
	for _, info := range isa.All() {
		// A trial that ends in an exception proves less, so some must run to their end.
		completed := 0
		for i := 0; i < trials || completed < 3; i++ {
			if i > 20*trials {
				t.Fatalf("%s hardly ever completes", info.Name)
			}
			b := build(r, info)
			end, faults := p.compare(t, b.State, b.text)
			if end == nil {
				t.Fatalf("%s does not halt", b.text)
			}
			if total += faults; end.Took == nil || exceptional(info.Opcode) {
				completed++
				if faults < b.leastFaults {
					t.Errorf("%s took %d faults, and its specifiers alone need %d", b.text, faults, b.leastFaults)
				}
			}
		}
	}
	t.Logf("%d faults on each engine", total)
}

func exceptional(op isa.Opcode) bool {
	return op == isa.BPT || op == isa.XFC || isa.CHMK <= op && op <= isa.CHMU
}

func TestRestartInCompatibilityMode(t *testing.T) {
	t.Parallel()
	p, r := newPager(t), rand.New(rand.NewPCG(11, 45))
	for range 400 {
		s, text := randomCompatState(r)
		if end, faults := p.compare(t, s, text); end != nil && faults == 0 {
			t.Errorf("%s took no fault", text)
		}
	}
}
