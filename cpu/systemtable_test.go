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
