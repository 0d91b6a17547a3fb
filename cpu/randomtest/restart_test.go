package randomtest

import (
	"testing"

	"github.com/vax11/vax11/cpu"
	"github.com/vax11/vax11/cpu/mmu"
)

func expectSame(t *testing.T, b *batch, got, want run) {
	t.Helper()
	failures := 0
	for i, trial := range b.trials {
		if got.outcomes[i] != want.outcomes[i] {
			t.Errorf("trial %d\n%v\n\tgot  %v\n\twant %v", i, trial, got.outcomes[i], want.outcomes[i])
			if failures++; failures == 5 {
				t.FailNow()
			}
		}
	}
}

func TestEnginesAgree(t *testing.T) {
	if !cpu.NativeAvailable() {
		t.Skip("this host has no native engine")
	}
	d := assembleDriver(t)
	for seed := range batches(5) {
		b := generate(1000 + seed)
		untrace(t, d, b)
		expectSame(t, b, runOurs(t, cpu.Native, d, b, 0), runOurs(t, cpu.Portable, d, b, 0))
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
		want := runOurs(t, cpu.Portable, d, b, 0)
		b.setValid(0)
		for _, engine := range engines() {
			got := runOurs(t, engine, d, b, 0)
			if got.pagesSupplied < 2*batchSize || want.pagesSupplied != 0 {
				t.Fatalf("%d faults, and %d with every page present", got.pagesSupplied, want.pagesSupplied)
			}
			expectSame(t, b, got, want)
		}
	}
}

func TestResumeAfterInterrupts(t *testing.T) {
	d := assembleDriver(t)
	for seed := range batches(5) {
		b := generate(3000 + seed)
		untrace(t, d, b)
		want := runOurs(t, cpu.Portable, d, b, 0)
		for _, engine := range engines() {
			got := runOurs(t, engine, d, b, 40)
			if got.partWay < 50 && !b.trials[0].isSequence {
				t.Fatalf("only %d instructions were interrupted part-way", got.partWay)
			}
			expectSame(t, b, got, want)
		}
	}
}
