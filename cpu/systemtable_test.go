package cpu

import (
	"fmt"
	"testing"

	"github.com/vax11/vax11/mem"
	"github.com/vax11/vax11/sbi"
)

// A page of system space is moved between two frames, of which one holds 1 and the other 100.
// A translation buffer holds only what has been used since TBIA, so that may even come first.
func TestTBIAForgetsEveryChangeToTheSystemPageTable(t *testing.T) {
	const program = `
	.set	table,%d
	.set	entry,table+4*200
	.set	page,0x80000000+512*200
	movl	$0x80003000,sp
	movl	$1,*$512*100
	movl	$100,*$512*101
	clrl	r0
1:	bisl3	$0xa4000000,r0,*$table[r0]
	aoblss	$256,r0,1b
	movl	$0xa4000000+100,r6
	movl	r6,*$entry
	mtpr	$table,$12
	mtpr	$256,$13
	mtpr	$0x80000000+table,$8
	mtpr	$8,$9
	mtpr	$1,$56
	movl	$50,r7
1:	addl2	*$page,r8
	xorl2	$1,r6
	movl	r6,(sp)
	%s
	sobgtr	r7,1b
	halt`
	const flush = "mtpr $0,$57; "
	for _, table := range []int{0x4000, 0x4100, 0x3CE4} {
		for _, change := range []string{
			"movl r6,*$0x80000000+entry; " + flush,
			flush + "movl r6,*$0x80000000+entry",
			flush + "tstl *$page; " + flush + "movb r6,*$0x80000000+entry",
			"movc3 $4,(sp),*$0x80000000+entry; " + flush,
			flush + "movc5 $4,(sp),$0,$4,*$0x80000000+entry",
			flush + "halt", // for DMA
		} {
			image := assemble(t, fmt.Appendf(nil, program, table, change))
			for _, config := range []Config{{}, {Engine: Native, Hot: 3}} {
				ram := mem.NewRAM(programMemory)
				ram.Write(0, image)
				c := newCPU(t, config, sbi.New(), ram)
				for c.Run(sbi.Second) == Halted && c.Reg(7) > 0 {
					ram.Write(sbi.Addr(table+4*200), []byte{byte(c.Reg(6))})
				}
				if c.Reg(8) != 25*101 {
					t.Errorf("%q on %v, with the table at %X: the sum is %d", change, c.Engine(), table, c.Reg(8))
				}
			}
		}
	}
}

// The program changes an entry, and uses its page without a flush.
func TestAStaleTranslationIsReplayedAsItWasRecorded(t *testing.T) {
	c := bareProcessor(t, assemble(t, []byte(`
	.set	table,0x4000
	.set	page,0x80000000+512*200
	movl	$1,*$512*100
	movl	$100,*$512*101
	clrl	r0
1:	bisl3	$0xa4000000,r0,*$table[r0]
	aoblss	$256,r0,1b
	movb	$100,*$table+4*200
	mtpr	$table,$12
	mtpr	$256,$13
	mtpr	$0x80000000+table,$8
	mtpr	$8,$9
	mtpr	$1,$56
	mtpr	$0,$57
	halt
	tstl	*$page
	incb	*$0x80000000+table+4*200
	movl	*$page,r8
	nop
	halt`)), false)
	c.Run(sbi.Second)
	r := c.Record(64 << 20)
	c.Run(sbi.Second)
	want := c.Reg(8)
	if err := r.Seek(r.Position() - 1); err != nil || c.Reg(8) != want {
		t.Errorf("R8 was %d, and is %d in the replay (%v)", want, c.Reg(8), err)
	}
}

// Physical addresses wrap round, so this table's entries are in memory from its second on.
func TestTBIAForgetsATableThatStartsOutsideMemory(t *testing.T) {
	c := bareProcessor(t, assemble(t, []byte(`
	.set	page,0x80000000+512*4
	brb	1f
	.space	2
	.long	0xa4000000,0xa4000001,0xa4000000+100
1:	movl	$100,*$512*101
	mtpr	$0x3ffffffc,$12
	mtpr	$8,$13
	mtpr	$0x80000404,$8
	mtpr	$1,$9
	mtpr	$1,$56
	mtpr	$0,$57
	tstl	*$page
	incb	*$12
	mtpr	$0,$57
	movl	*$page,r8
	halt`)), false)
	if stop := c.Run(sbi.Second); stop != Halted || c.Reg(8) != 100 {
		t.Errorf("%v, with %d in R8", stop, c.Reg(8))
	}
}
