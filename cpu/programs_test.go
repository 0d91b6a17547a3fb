package cpu

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// A random program runs in P0 with mapping on, and never stops. Its handlers
// fold everything that they are shown into a checksum, so that a wrong PC or
// condition code at any fault or interrupt shows in memory at the end.
//
// Pages 0-31 are the program, 32-39 routines that it rewrites and moves about,
// and 40-63 data. The same frames are also mapped one to one in system space, where the
// last page is a device.
const (
	programMemory = 128 << 10
	tickVector    = 0xC0
	routinePages  = 0x4000
	dataPages     = 0x5000

	harness = `
	.set	scb,0x10000
	.set	spt,0x10200
	.set	p0,0x80010800
	.set	sum,0x80010c00
	.set	faults,0x80010c04
	.set	ticks,0x80010c08
	.set	device,0x8001fe00
	clrl	r0
1:	bisl3	$0xa0000000,r0,*$spt[r0]
	bisl3	$0xa0000000,r0,*$p0-0x80000000[r0]
	aoblss	$256,r0,1b
	movl	$0xa0100000,*$spt+1020
	clrl	r0
1:	movab	*$other+0x80000001,*$scb[r0]
	aoblss	$64,r0,1b
	movab	*$absent+0x80000001,*$scb+0x24
	movab	*$tick+0x80000001,*$scb+0xc0
	mtpr	$scb,$17
	mtpr	$spt,$12
	mtpr	$256,$13
	mtpr	$p0,$8
	mtpr	$64,$9
	mtpr	$1,$56
	movl	$0x80012000,sp
	brw	restart

fold:	addl2	4(sp),*$sum
	addl2	8(sp),*$sum
	addl2	r0,*$sum
	addl2	r11,*$sum
	rotl	$5,*$sum,*$sum
	rsb
remove:	bicl2	$0x84000000,*$p0[r3]
	ashl	$9,r3,r3
	mtpr	r3,$58
	rsb
	.align	2
tick:	incl	*$ticks
	bsbw	fold
	bitb	$15,*$ticks
	jeql	restart
	rei
	.align	2
absent:	incl	*$faults
	extzv	$9,$6,4(sp),(sp)
	pushl	r0
	movl	4(sp),r0
	bisl2	$0x80000000,*$p0[r0]
	movl	(sp)+,r0
	addl2	$8,sp
	bsbw	fold
	rei
	.align	2
other:	incl	*$faults
	bsbw	fold
restart:
	movl	$0x80012000,sp
	mtpr	$0x7f00,$0
	movl	$0x5400,r8
	movl	$0x5bf1,r9
	movl	$0x61f8,r10
	movl	$0x6600,ap
	movl	$0x6e00,fp
	extzv	$0,$3,*$sum,r0
	clrl	-(sp)
	pushl	*$entries+0x80000000[r0]
	rei
	.align	2
entries: .long	e0,e1,e2,e3,e4,e5,e6,e7
	.align	9
`
)

type programWriter struct {
	*rand.Rand
	strings.Builder
	framed bool // it writes the insides of procedures, which leave their frames whole
}

func (w *programWriter) one(choices ...string) string { return choices[w.IntN(len(choices))] }

func (w *programWriter) line(format string, args ...any) { fmt.Fprintf(w, "\t"+format+"\n", args...) }

// data returns an address that is often near the edge of a page.
func (w *programWriter) data() int {
	return dataPages + 512*(1+w.IntN(6)) + []int{w.IntN(512), w.IntN(24) - 16}[w.IntN(2)]
}

func (w *programWriter) memory() string {
	if w.framed && w.IntN(2) == 0 {
		return w.one(fmt.Sprintf("%d(fp)", -8-4*w.IntN(6)), fmt.Sprintf("%d(fp)", -8-w.IntN(24)), "4(ap)", "8(ap)", "(sp)")
	} else if w.framed {
		return w.one(fmt.Sprintf("*$%d", w.data()), fmt.Sprintf("%d(r10)", w.IntN(40)-20), "(r8)+", "-(r9)", "(r10)[r7]")
	}
	return w.one(fmt.Sprintf("*$%d", w.data()), fmt.Sprintf("%d(%s)", w.IntN(40)-20, w.one("fp", "ap", "r10")),
		w.one("(r8)+", "-(r9)", "(r9)+", "(r10)"))
}

func (w *programWriter) place() string { return w.one(w.memory(), w.one("r0", "r1", "r2", "r4", "r6")) }

func (w *programWriter) source() string {
	return w.one(w.place(), w.place(), fmt.Sprintf("$%d", w.IntN(64)))
}

// routine returns the address of one of the routines that the program changes.
func (w *programWriter) routine() int {
	return routinePages + 512*w.IntN(7) + []int{16, 504}[w.IntN(2)]
}

func (w *programWriter) statement() {
	size, page, other := w.one("b", "w", "l", "l", "l"), 32+w.IntN(14), 32+w.IntN(14)
	switch w.IntN(28) {
	case 0: // a branch over something
		w.line("%s 1f; incl %s; 1:", w.one("beql", "blss", "bgtr", "blequ", "bcs", "bvc"), w.place())
	case 1: // a store to the instruction that comes next
		w.line("movb %s,1f+2; 1: addl2 i^$0,r11", w.source())
	case 2: // to data beside code
		w.line("brb 2f; 1: .long 0; 2: incl 1b; addl2 1b,r11")
	case 3: // to a routine, by either of its addresses
		w.line("movb %s,*$%d", w.source(), w.routine()+4+w.IntN(2)<<31)
	case 4: // to its entry mask
		w.line("bicb3 $0x3f,%s,*$%d", w.source(), w.routine())
	case 5:
		w.line("movc3 $14,*$%d,*$%d", w.routine(), w.routine())
	case 6, 7:
		w.line("pushl %s; calls $1,*$%d", w.source(), w.routine())
	case 8:
		w.line("movl $%d,r3; callg (ap),(r3)", w.routine())
	case 9: // two pages change places
		if page/40 == other/40 {
			w.line("mtpr $31,$18; movl *$p0+%d,r3; movl *$p0+%d,*$p0+%[1]d; movl r3,*$p0+%[2]d", 4*page, 4*other)
			w.line(w.one("mtpr $0,$57", fmt.Sprintf("mtpr $%d,$58; mtpr $%d,$58", 512*page, 512*other)) + "; mtpr $0,$18")
		}
	case 10: // one goes away, perhaps the one that is running
		page = []int{page, 1 + w.IntN(8)}[w.IntN(2)]
		w.line("movl $%d,r3; jsb *$remove+0x80000000", page)
	case 11:
		n := []int{w.IntN(20), w.IntN(1200)}[w.IntN(2)]
		w.line(w.one("movc3 $%d,*$%d,*$%d", "cmpc3 $%d,*$%d,*$%d", "movc5 $0,*$%[2]d,r11,$%[1]d,*$%[3]d",
			"locc *$%[2]d,$%[1]d,*$%[3]d", "skpc *$%[2]d,$%[1]d,*$%[3]d", "probew $3,$%[1]d,*$%[3]d"), n, w.data(), w.data())
		w.line("addl2 r1,r11")
	case 12:
		w.line("cvtl%s %s,r2; cvtl%[1]s r11,%[3]s; %[4]s%[1]s2 r2,%[3]s", w.one("f", "d"), w.source(), w.one("r4", "-4(r10)", "4(r10)"),
			w.one("add", "sub", "mul", "div"))
	case 13:
		w.line("movl $%d,r7; 1: %s%s2 %s,%s; sobgtr r7,1b", 1+w.IntN(40), w.one("add", "xor", "sub"), size, w.source(), w.place())
	case 14:
		w.line("extzv $%d,$%d,%s,r1", w.IntN(32), w.IntN(33), w.memory())
	case 15:
		w.line("movq %s,%s", w.place(), w.place())
	case 20: // a move onto itself, often enough for it to be compiled
		from := w.data()
		w.line("movl $50,r7; 1: movb r7,*$%d; movc3 $%d,*$%[1]d,*$%[3]d; addl2 -4(r3),r11; sobgtr r7,1b", from, w.IntN(40), from+w.IntN(17)-8)
	case 21:
		w.useDevice(size)
	case 22: // short strings that may match
		at := w.data()
		w.line("movq r0,*$%d; movq r0,*$%d; movb %s,*$%d", at, at+8, w.source(), at+w.IntN(20))
		w.line(w.one("cmpc3 $%d,*$%d,*$%[2]d+8", "locc r1,$%d,*$%d", "skpc r0,$%d,*$%d"), w.IntN(20), at)
		w.line("addl2 r1,r11")
	case 23:
		w.line("%s $%d,$%d,%s,r1", w.one("extzv", "extv", "cmpzv", "ffc"), 8*w.IntN(4)-8+w.IntN(3), 1+w.IntN(6), w.one(w.memory(), "*$device+5"))
	case 16, 17:
		w.line("cmp%s %s,%s", size, w.source(), w.source())
	case 18, 19:
		w.line("mov%s %s,%s", size, w.source(), w.place())
	default:
		w.line("%s%s3 %s,%s,%s; xorl2 r0,r11", w.one("add", "sub", "mul", "bic", "bis"), size, w.source(), w.source(), w.place())
	}
}

// useDevice writes an instruction that reaches the device, or that does so only now and then.
func (w *programWriter) useDevice(size string) {
	register := w.one("*$device+8", "(r3)")
	w.line("movl $device,r3; blbc r11,1f; movl r10,r3; 1:")
	switch w.IntN(5) {
	case 0:
		w.line("mov%s %s,%s", size, w.source(), register)
	case 1:
		w.line("add%s3 %s,%s,%s", size, register, w.source(), w.place())
	case 2:
		w.line("xor%s2 %s,%s", size, w.source(), register)
	case 3:
		w.line("%s $1,%s,1f; incl r11; 1:", w.one("bbs", "bbcs"), register)
	default:
		w.line("movq r0,%s; movq %[1]s,r0", register)
	}
}

func randomProgram(seed uint64) []byte {
	w := &programWriter{Rand: rand.New(rand.NewPCG(780, seed))}
	w.WriteString(harness)
	for entry := range 8 {
		w.line("e%d:", entry)
		for range 12 {
			w.statement()
		}
		w.line("bitb $3,r11; jneq e%d", w.IntN(8))
	}
	w.line("jbr e0")
	w.routinesAndData()
	return []byte(w.String())
}

func (w *programWriter) routinesAndData() {
	for i := range 8 {
		const routine = ".org %d; .word 0xc0; addl2 i^$%d,r11; incl r6; ret"
		w.line(routine, routinePages+512*i+16, i)
		w.line(routine, routinePages+512*i+504, 8+i)
	}
	w.line(".org %d", dataPages+16)
	for range 1024 {
		w.line(".long %d", w.Uint32()>>w.IntN(32))
	}
}
