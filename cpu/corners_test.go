package cpu

import (
	"fmt"
	"strings"
	"testing"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/mem"
	"github.com/vax11/vax11/sbi"
)

// Each of these programs aims at one thing that the optimiser or the cache of code takes for granted.

// mapped maps the first 3 MB to themselves, in both P0 and system space, with one table at 20000.
const mapped = `
	movl	$0x20000,r0
	movl	$0xa4000000,r1
1:	movl	r1,(r0)+
	aoblss	$0xa4001800,r1,1b
	mtpr	$0x20000,$12
	mtpr	$0x1800,$13
	mtpr	$0x80020000,$8
	mtpr	$0x1800,$9
	mtpr	$1,$56`

// runToHalt runs a program in a processor of its own.
func runToHalt(t *testing.T, config Config, source string) *CPU {
	t.Helper()
	ram := mem.NewRAM(4 << 20)
	// BPT ends the block. One that ran on through zeros would not be worth compiling.
	ram.Write(0, assemble(t, []byte(strings.ReplaceAll(source, "halt", "halt; bpt"))))
	c := newCPU(t, config, sbi.New(), ram)
	for c.Run(c.bus.Clock.Now()+sbi.Second) != Halted {
		if c.bus.Clock.Now() > 10*sbi.Second {
			t.Fatalf("the program has not halted, and is at %X", c.Reg(isa.PC))
		}
	}
	return c
}

// agree runs a program in both engines, and returns the processor that compiled it.
func agree(t *testing.T, config Config, source string) *CPU {
	t.Helper()
	if !NativeAvailable() {
		t.Skip("this host has no native engine")
	}
	config.Engine = Native
	want, got := runToHalt(t, Config{}, source), runToHalt(t, config, source)
	if d := endingOf(got).differs(endingOf(want)); d != "" {
		t.Error(d)
	}
	return got
}

// An empty slot of the TLB has the base of the page before, in which no bytes at all would fit.
func TestEmptyStringsTouchNoHostMemory(t *testing.T) {
	agree(t, Config{Hot: 3}, `
	movl	$0x200,r7
	movl	$50,r6
1:	locc	$1,r8,(r7)
	skpc	$1,r8,(r7)
	cmpc3	r8,(r7),(r7)
	movc3	r8,(r7),(r7)
	movc5	$0,(r7),$1,r8,(r7)
	sobgtr	r6,1b
	halt`)
}

// However careful a region is, a reference that faults leaves it.
func TestFaultsDoNotMakeMoreAndMoreCode(t *testing.T) {
	c := agree(t, Config{Hot: 4, NativeLimit: 200_000}, mapped+`
	mtpr	$0x800,$17
	movab	2f+1,*$0x820
	movl	$3000,r6
3:	movl	$0x1000,sp
	movq	*$0x400000,r0
	.align	2,1
2:	sobgtr	r6,3b
	halt`)
	if cuts := c.native.Cuts(); cuts > 1 {
		t.Errorf("one instruction filled the room for code %d times", cuts)
	}
}

// The procedure nearly always returns at once, so each region follows its call of itself one level deeper.
func TestFollowedCallsDoNotNestWithoutLimit(t *testing.T) {
	c := agree(t, Config{Hot: 4, NativeLimit: 400_000}, `
	movl	$0x10000,sp
1:	movl	r6,r0
	bsbw	2f
	aoblss	$400,r6,1b
	halt
2:	decl	r0
	bgtr	3f
	rsb
3:	pushl	r0
	`+strings.Repeat("clrl r0; bsbw 2b\n", 4)+`
	movl	(sp)+,r0
	bsbw	2b
	rsb`)
	if cuts := c.native.Cuts(); cuts > 1 {
		t.Errorf("one procedure filled the room for code %d times", cuts)
	}
}

// The procedure is 2 MB away, so its page takes the place of its caller's in the TLB.
func TestCodeChangesItselfAfterACall(t *testing.T) {
	agree(t, Config{Hot: 3}, mapped+`
	movl	$0x10000,sp
	movl	$0x1000,r7
	movl	$100,r6
1:	calls	$0,4f
	movb	$7,(r7)
2:	addl2	$1,r8
	cmpl	r6,$10
	bneq	3f
	movab	2b+1,r7
3:	sobgtr	r6,1b
	halt
	.org	0x200100
4:	.word	0
	ret`)
}

func TestAStoreSetsTheModifyBitBetweenTwoLoads(t *testing.T) {
	agree(t, Config{Hot: 3}, mapped+`
	movl	$50,r6
2:	bicl2	$0x04000000,*$0x20020
	mtpr	$0x80001000,$58
	movl	*$0x20020,r0
	movl	r6,*$0x80001000
	subl3	r0,*$0x20020,r1
	addl2	r1,r8
	sobgtr	r6,2b
	halt`)
}

// Each mask needs a variant of all that follows it, and the program never reaches a new address.
func TestVariantsCountAgainstTheLimit(t *testing.T) {
	const limit = 1 << 20
	c := runToHalt(t, Config{CodeLimit: limit}, fmt.Sprintf(`
	movl	$10000,r6
1:	movl	$0x10000,sp
	%s
	sobgtr	r6,1b
	halt`, strings.Repeat("mull2 $69069,r7; incl r7; extzv $29,$3,r7,r0; pushr r0\n", 5)))
	if size := c.code.Size(); size > 2*limit {
		t.Errorf("the cache holds %d bytes", size)
	}
}

// A path goes on through every variant, so a page of short instructions that need one makes the longest.
func TestTheLongestRegionFits(t *testing.T) {
	agree(t, Config{Hot: 8}, `
	movl	$0x3ffe,r0
	brw	1f
	.org	0x200
1:	movab	0x10000[r6],sp
	bicl2	$3,sp
	`+strings.Repeat("pushr r0; popr r0\n", 122)+`
	acbl	$40,$1,r6,1b
	halt`)
}

// Each call leaves an address on the engine's own stack, and each return that has no call takes one.
func TestCallsNeedNotPairWithReturns(t *testing.T) {
	agree(t, Config{Hot: 3}, `
	movl	$0x300000,sp
	movl	$400,r6
1:	`+strings.Repeat("bsbb 2f; 2:\n", 240)+`
	acbl	$1,$-1,r6,1b
	movl	$100000,r6
3:	pushab	4f
	rsb
4:	sobgtr	r6,3b
	halt`)
}
