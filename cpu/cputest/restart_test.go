package cputest

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/vax11/vax11/cpu/asm"
	"github.com/vax11/vax11/cpu/ipr"
	"github.com/vax11/vax11/cpu/mmu"
)

// A PDP-11 program is run twice: with all of P0 space valid, and with none. A
// pager makes each page valid as it is asked for, and counts. Package randomtest
// does the like for the VAX's own instructions.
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
	s.IPR[ipr.MAPEN], s.IPR[ipr.P0LR], s.IPR[ipr.ISP] = 1, scb/mmu.PageSize, mmu.SystemBase+pagerStack
	s.SetLong(scb+notValid, mmu.SystemBase+pagerAddr|1) // on the interrupt stack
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

func TestRestartInCompatibilityMode(t *testing.T) {
	t.Parallel()
	p, r := newPager(t), rand.New(rand.NewPCG(11, 45))
	for range 300 {
		start, listing := randomCompatState(r)
		want, _, err := p.run(Engine{}, start, mmu.Valid)
		if err != nil {
			continue // it loops
		}
		for _, engine := range Engines() {
			got, faults, err := p.run(engine, start, 0)
			if err != nil || faults == 0 {
				t.Errorf("%s\n%s: %d faults, %v", listing, engine.Name, faults, err)
			} else if diffs := Diff(got, want); diffs != nil {
				t.Errorf("%s\n%s, after %d faults: %s", listing, engine.Name, faults, strings.Join(diffs, "; "))
			}
		}
	}
}
