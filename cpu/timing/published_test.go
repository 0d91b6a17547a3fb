package timing_test

import (
	"math"
	"testing"

	"github.com/vax11/vax11/cpu"
)

const operands = `
	movl	$1,r1
	movl	$1,r2
	movl	$1,r3
	clrl	r4
	movl	$data,r6
	movl	$data+0x400,r7
	movf	$0f1.0,r8`

var noAccelerator = cpu.Config{}

// The sources are in docs/timing.md, whose table this test prints.
func TestPublishedInstructionTimes(t *testing.T) {
	for _, c := range []struct {
		code      string
		published float64 // microseconds
		config    cpu.Config
	}{
		{"addl2 r1,r2", 0.40, standard},
		{"addl2 $1000,r2", 0.84, standard},
		{"addl2 (r6),r2", 0.80, standard},
		{"addl2 4(r6),r2", 0.80, standard},
		{"addl2 r1,(r6)", 1.33, standard},
		{"addl2 (r6)[r1],r2", 1.40, standard},
		{"mull2 r1,r2", 6.43, noAccelerator},
		{"mulb2 r4,r4", 1.60, noAccelerator},
		{"mulw2 r4,r4", 1.60, noAccelerator},
		{"mull2 r4,r4", 1.60, noAccelerator},
		{"mulb3 r4,r4,r5", 1.80, noAccelerator},
		{"mulw3 r4,r4,r5", 1.80, noAccelerator},
		{"mull3 r4,r4,r5", 1.80, noAccelerator},
		{"divl3 r1,r2,r5", 9.6, standard},
		{"emul r1,r2,r3,r8", 6.8, standard},
		{"ediv r1,r3,r8,r9", 12, standard},
		{"calls $0,null", 14.8, standard},
		{"movc5 $512,(r6),$0,$512,(r7)", 111, standard},
		{"movc5 $0,(r6),$0,$512,(r7)", 111, standard},
		{"crc (r6),$0,$16,(r7)", 48, standard},
	} {
		got := measure(t, c.config, operands, c.code) / 5
		t.Logf("%-30s %6.2f %6.2f", c.code, c.published, got)
		if math.Abs(got/c.published-1) > 0.1 {
			t.Errorf("%s takes %.2f µs, and took %.2f", c.code, got, c.published)
		}
	}
}

// The lengths for which MULP was timed are not known; ten digits by ten is a guess.
func TestDecimalMultiplication(t *testing.T) {
	const setup = operands + "\ncvtlp $1234567890,$10,(r6)"
	small := measure(t, standard, setup, "mulp $10,(r6),$10,(r6),$20,(r7)")
	t.Logf("%.2f µs", small/5)
	if math.Abs(small/5/98.02-1) > 0.1 {
		t.Errorf("MULP takes %.2f µs, and took 98.02", small/5)
	}
	if bare := measure(t, noAccelerator, setup, "mulp $10,(r6),$10,(r6),$20,(r7)"); bare != small {
		t.Errorf("the accelerator changes MULP from %.1f cycles to %.1f", bare, small)
	}
	if short := measure(t, standard, setup, "mulp $2,4(r6),$2,4(r6),$4,(r7)"); short > small/2 {
		t.Errorf("two digits take %.1f cycles, and ten %.1f", short, small)
	}
}

// London and Reiser found that this saves more than 400 ns.
func TestFoldingAMove(t *testing.T) {
	apart := measure(t, standard, operands, "addl3 4(r6),8(r6),r0\nmovl r0,12(r6)")
	if folded := measure(t, standard, operands, "addl3 4(r6),8(r6),12(r6)"); apart-folded <= 2 {
		t.Errorf("%.1f cycles apart and %.1f folded", apart, folded)
	}
}

// Harris found that CALLS searches the mask from R11 down to the last bit set.
func TestEntryMasks(t *testing.T) {
	var last float64
	for _, mask := range []string{"0", "0x800", "0x40", "0x840", "0xfc0"} {
		got := measure(t, standard, "brb 1f\n.align 2\nf: .word "+mask+"\nret\n1:", "calls $0,f")
		if got <= last {
			t.Errorf("a call with the mask %s takes %.1f cycles, after %.1f", mask, got, last)
		}
		last = got
	}
}

// These times are less certain than the measurements, but are what the table is built from.
func TestReportedInstructionTimes(t *testing.T) {
	for code, want := range map[string]float64{
		"movl r1,r2": 2, "tstl r1": 2, "addl3 r1,r2,r3": 3, "clrl r1": 3, "clrq r2": 6, "rotl r1,r2,r3": 6, "ashl r1,r2,r3": 10,
		"extv r1,r2,r3,r5": 15, "extzv r1,r2,r3,r5": 13, "insv r1,r2,r3,r5": 18,
		"beql 1f\n1:": 2, "jsb quick": 14, "addf3 r8,r8,r2": 5, "mulf2 r8,r8": 6, "divf2 r8,r8": 23,
		"insque (r7),(r6)\nremque (r7),r0": 70,
	} {
		setup := operands + "\nmovl r6,(r6)\nmovl r6,4(r6)"
		if got := measure(t, standard, setup, code); math.Abs(got/want-1) > 0.15 {
			t.Errorf("%q takes %.1f cycles, not %.0f", code, got, want)
		}
	}
}

// Kernels' delay loops count on this.
func TestCountingDownTakesAMicrosecond(t *testing.T) {
	_, cycles := second(t, standard, "movl $100000,r0\n.align 2,1\n1: sobgtr r0,1b")
	if cycles < 500_000 || cycles > 500_100 {
		t.Errorf("100,000 turns take %d cycles", cycles)
	}
}
