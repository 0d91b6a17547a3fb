package randomtest

import (
	"testing"

	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/sbi"
)

func expectSame(t *testing.T, e engine, b *batch, got, want run) {
	t.Helper()
	failures := 0
	for i, trial := range b.trials {
		if got.outcomes[i] != want.outcomes[i] {
			t.Errorf("%s, trial %d\n%v\n\tgot  %v\n\twant %v", e, i, trial, got.outcomes[i], want.outcomes[i])
			if failures++; failures == 5 {
				t.FailNow()
			}
		}
	}
}

func TestEnginesAgree(t *testing.T) {
	d := assembleDriver(t)
	for seed := range batches(5) {
		b := generate(1000 + seed)
		untrace(t, d, b)
		want := runOurs(t, portable, d, b, 0)
		for _, engine := range engines()[1:] {
			expectSame(t, engine, b, runOurs(t, engine, d, b, 0), want)
		}
	}
}

// setValid makes every page of every trial present, or else missing until it is touched.
func (b *batch) setValid(valid mmu.PTE) {
	for _, t := range b.trials {
		t.paged, t.alias = true, t.alias&^mmu.Valid|valid
		for i := range t.ptes {
			t.ptes[i] = t.ptes[i]&^mmu.Valid | valid
		}
	}
}

// Operands, pointers, stacks and tables are scattered over ten pages and often cross from one to the
// next, so that over many trials the first touch of a page falls on each of an instruction's references.
func TestRestartAfterPageFaults(t *testing.T) {
	d := assembleDriver(t)
	for seed := range batches(5) {
		b := generate(2000 + seed)
		b.setValid(mmu.Valid)
		untrace(t, d, b)
		want := runOurs(t, portable, d, b, 0)
		b.setValid(0)
		for _, engine := range engines() {
			got := runOurs(t, engine, d, b, 0)
			if got.pagesSupplied < 2*batchSize || want.pagesSupplied != 0 {
				t.Fatalf("%d faults, and %d with every page present", got.pagesSupplied, want.pagesSupplied)
			}
			expectSame(t, engine, b, got, want)
		}
	}
}

func TestResumeAfterInterrupts(t *testing.T) {
	d := assembleDriver(t)
	for seed := range batches(5) {
		b := generate(3000 + seed)
		untrace(t, d, b)
		want := runOurs(t, portable, d, b, 0)
		for _, engine := range engines() {
			period := sbi.Cycle(40)
			if engine == timed {
				period = 200 // the handler alone takes longer than 40
			}
			got := runOurs(t, engine, d, b, period)
			if got.partWay < 50 && !b.trials[0].isSequence {
				t.Fatalf("only %d instructions were interrupted part-way", got.partWay)
			}
			expectSame(t, engine, b, got, want)
		}
	}
}
