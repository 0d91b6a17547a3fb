# Runs a list of trials and logs what each changed. image_test.go lays out the
# list and the log, and defines the addresses. Everything here runs on the
# interrupt stack, so that a trial may ruin the other four.

	.set	ksp,0
	.set	esp,1
	.set	ssp,2
	.set	usp,3
	.set	astlvl,19
	.set	sisr,21
	.set	tbia,57

start:	mtpr	$scb-system,$17
	mtpr	$spt-system,$12
	mtpr	$0x4000,$13
	mtpr	$spt,$8			# P0 is physical memory until the jump
	mtpr	$0x4000,$9
	mtpr	$1,$56
	jmp	*$mapped
mapped:	mtpr	$ptes,$8
	mtpr	$p0pages,$9
	mtpr	$alias+64-0x800000,$10
	mtpr	$0x200000-2,$11
	moval	*$trials,cursor
	moval	*$log+4,r11

next:	movl	r11,*$log
	movl	cursor,r10
	movl	(r10)+,paging
	bgeq	1f
	halt
1:	mtpr	(r10)+,$ksp
	mtpr	(r10)+,$esp
	mtpr	(r10)+,$ssp
	mtpr	(r10)+,$usp
	mtpr	$4,$astlvl
	mtpr	$0,$sisr
	movl	(r10)+,*$aliaspte
	movc3	$64,(r10),*$ptes
	mtpr	$0,$tbia
	brb	3f
2:	movl	(r1),live(r0)
	movl	(r1)+,shadow(r0)
3:	movl	(r1)+,r0
	bgeq	2b

# Touch some pages in the trial's mode, so that the emulator has them at hand.
	movl	r1,r10
	movq	(r10)+,r0
	movl	(r10)+,r2
	beql	warm
	movl	r10,sp
	pushl	r2
	pushab	touch
	rei
warm:	mtpr	(r10)+,$astlvl
	movab	64(r10),cursor		# the frame of the exception will end there
	movl	r10,sp
	popr	$0x3fff
	rei

# R0 has a bit for each page to read, and R1 for each to write.
touch:	clrl	r2
1:	ashl	$9,r2,r3
	cmpl	r2,$14
	blss	2f
	addl2	$0x7fffe000,r3
2:	bbc	r2,r0,3f
	tstb	(r3)
	bbc	r2,r1,3f
	bisb2	$0,(r3)
3:	aoblss	$16,r2,1b
touched: bpt

	.align	2
broke:	cmpl	(sp),$touched
	jeql	warm
	jmp	stub44

	.align	2
tick:	bbc	$27,4(sp),1f		# PSL<FPD>
	incl	partway
1:	rei

# A trial that is paged gets each missing page, and goes on.
	.align	2
invalid:
	blbc	paging,1f
	incl	pages
	extzv	$9,$4,4(sp),(sp)
	bisb2	$0x80,*$aliaspte+3
	movl	r0,4(sp)
	movl	(sp)+,r0
	bisl2	$0x80000000,*$ptes[r0]
	movl	(sp)+,r0
	mtpr	$0,$tbia
	rei
1:	pushl	$0x24

# The stub of every other vector pushes its number and comes here.
caught:	mtpr	$31,$18
	pushr	$0x3fff
	movl	*$log,r11
	subl3	sp,cursor,r0
	ashl	$-2,r0,(r11)+
	movc3	r0,(sp),(r11)
	movl	r3,r11
	mfpr	$ksp,(r11)+
	mfpr	$esp,(r11)+
	mfpr	$ssp,(r11)+
	mfpr	$usp,(r11)+
	mfpr	$astlvl,(r11)+
	mfpr	$sisr,(r11)+

# Log and undo the changes to each page whose modify bit is set.
	clrl	r9
page:	bitl	$0x04000000,*$ptes[r9]
	beql	2f
	subl3	r9,$15,r8
	ashl	$9,r8,r8
	movzwl	$512,r0
	movab	live(r8),r1
	movab	shadow(r8),r3
1:	cmpc3	r0,(r1),(r3)
	beql	2f
	subl3	$live,r1,r2
	movw	r2,(r11)+
	movzbw	(r1),(r11)+
	movb	(r3),(r1)
	brb	1b
2:	aoblss	$16,r9,page
	mnegl	$1,(r11)+
	brw	next

# For the peer, whose memory we cannot see: copy the log to drive 0 at TR8.
dump:	movl	$0x20010000,r10
	movl	$021,0x400(r10)		# read-in preset
	movl	$0x80000000+((log-system)>>9),r9
	subl3	$system,*$log-system,r8
1:	clrl	r0
2:	movl	r9,0x800(r10)[r0]
	incl	r9
	aoblss	$64,r0,2b
	clrl	12(r10)
	mnegl	$64*512,16(r10)
	movl	$061,0x400(r10)		# write data, where the last write ended
3:	tstl	8(r10)
	blss	3b
	ashl	$9,r9,r0
	cmpl	r0,r8
	blss	1b
	halt

	.align	9			# keep data off the pages of code
cursor:	.long	0
paging:	.long	0
pages:	.long	0
partway: .long	0
	.align	9
