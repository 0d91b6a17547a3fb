# Copies two records from the start of RP0 to every kind of medium, with all the
# controllers at work at once, and then reads the copies back into memory.

	.set	RECORD,4096		# bytes; the floppy takes 128 of them, and the DZ11 16
	.set	SOURCE,0x4000
	.set	STRIDE,2*RECORD		# the copies follow it: RP0, TU0, RA0, TS0, floppy, DZ11

	.set	SCBB,17;  .set	IPL,18
	.set	RXCS,32;  .set	RXDB,33;  .set	TXCS,34;  .set	TXDB,35

	.set	UBA,0x20006000
	.set	DISKS,0x20010000
	.set	TAPES,0x20012000
	.set	CONTROL,4; .set STATUS,8; .set ADDRESS,12; .set COUNT,16
	.set	DRIVE,0x400; .set MAP,0x800
	.set	UDA,0x20100000+0772150
	.set	TS,0x20100000+0772520
	.set	DZ,0x20100000+0760100

# r11 has a bit for each controller that has yet to interrupt.
	.set	RP_BUSY,1; .set TU_BUSY,2; .set RA_BUSY,4; .set TS_BUSY,8

	.org	0x14c;	.long	unibus+1
	.org	0x160;	.long	disk+1,tape+1

	.org	0x200
start:	movl	$SOURCE,sp
	mtpr	$0,$SCBB
	clrl	r11
	clrl	r0			# each adaptor maps each page to itself
1:	bisl3	$0x80000000,r0,r1
	movl	r1,UBA+MAP[r0]
	movl	r1,DISKS+MAP[r0]
	movl	r1,TAPES+MAP[r0]
	aoblss	$256,r0,1b

	movl	$0x11,DISKS+DRIVE	# read-in preset
	movl	$0x4c0,TAPES+DRIVE+0x24	# transport 0, at 1600 bpi
	movl	$0x09,TAPES+DRIVE	# drive clear
	movl	$4,DISKS+CONTROL	# interrupt
	movl	$4,TAPES+CONTROL
	movl	$0x60,UBA+CONTROL
	movw	$0x1e18,DZ+2		# line 0 receives eight bits
	movw	$0x28,DZ		# scan, and loop back
	movw	$1,DZ+4

	movw	$0x8080|0154/4,r0	# the UDA50's four steps
	movl	$11,r1
	bsbw	step
	movw	$rings,r0
	bsbw	step
	clrl	r0
	bsbw	step
	movw	$1,r0
	bsbw	step
	mtpr	$1,$IPL
	movb	$011,command+8		# on line
	bsbw	ra
	movw	$0xc084,packet		# the TS11's characteristics
	movl	$characteristics,packet+2
	movw	$8,packet+6
	bsbw	ts
	movl	$SOURCE,DISKS+ADDRESS
	mnegl	$STRIDE,DISKS+COUNT
	bisl2	$RP_BUSY,r11
	movl	$0x39,DISKS+DRIVE
	bsbw	wait

	clrl	r10			# 0 to write, 1 to read
	bsbb	records
	movl	$0x07,TAPES+DRIVE	# rewind
	movw	$0xc488,packet
	bisl2	$TU_BUSY,r11
	bsbw	ts
	bsbw	wait
1:	bitl	$2,TAPES+DRIVE+4	# until the load point
	beql	1b
	incl	r10
	bsbb	records
	halt

records:
	clrl	r9			# the record's number
1:	bsbb	round
	aoblss	$2,r9,1b
	rsb

round:	mull3	$RECORD,r9,r8
	addl2	$SOURCE,r8		# r8 is the buffer, and r7 the way to the next controller's
	mull3	$STRIDE,r10,r7

	subl3	r10,$0x901,r0		# the floppy: sector 1 of track 10 or 20
	bsbw	send
	movl	$0x101,r0
	bsbw	send
	mull3	$10,r9,r0
	addl2	$0x10a,r0
	bsbw	send
	blbs	r10,2f
	clrl	r2
1:	movzbl	(r8)[r2],r0
	bisl2	$0x100,r0
	bsbw	send
	aoblss	$128,r2,1b
2:	clrl	r2			# the DZ11's characters wait in its silo
1:	tstw	DZ
	bgeq	1b
	movb	(r8)[r2],DZ+6
	aoblss	$16,r2,1b

	addl2	r7,r8			# RP0: cylinder 1
	movl	$1,DISKS+DRIVE+0x28
	mull3	$RECORD/512,r9,DISKS+DRIVE+0x14
	movl	r8,DISKS+ADDRESS
	mnegl	$RECORD,DISKS+COUNT
	bisl2	$RP_BUSY|TU_BUSY,r11
	movzbl	massbus[r10],DISKS+DRIVE

	addl2	r7,r8			# TU0
	movl	r8,TAPES+ADDRESS
	mnegl	$RECORD,TAPES+COUNT
	mnegl	$RECORD,TAPES+DRIVE+0x14
	movzbl	massbus[r10],TAPES+DRIVE

	addl2	r7,r8			# RA0: block 800
	subb3	r10,$042,command+8
	movl	$RECORD,command+12
	movl	r8,command+16
	mull3	$RECORD/512,r9,r0
	addl3	$800,r0,command+28
	bsbw	ra

	addl2	r7,r8			# TS0
	movw	headers[r10],packet
	movl	r8,packet+2
	movw	$RECORD,packet+6
	bsbw	ts
started:
	bsbb	wait

	addl2	r7,r8			# the floppy's status, and its data
	bsbb	receive
	blbc	r10,2f
	clrl	r2
1:	bsbb	receive
	movb	r0,(r8)[r2]
	aoblss	$128,r2,1b
2:	mull3	$RECORD,r9,r8		# the silo
	clrl	r2
1:	movw	DZ+2,r0
	bgeq	1b
	movb	r0,SOURCE+6*STRIDE(r8)[r2]
	aoblss	$16,r2,1b
	rsb

wait:	tstl	r11
	bneq	wait
	rsb

receive:
	mfpr	$RXCS,r0
	bbc	$7,r0,receive
	mfpr	$RXDB,r0
	rsb

send:	mfpr	$TXCS,r1
	bbc	$7,r1,send
	mtpr	r0,$TXDB
	rsb

step:	movzwl	UDA+2,r2
	bbc	r1,r2,step
	movw	r0,UDA+2
	incl	r1
	rsb

ra:	bisl2	$RA_BUSY,r11
	movl	$0xc0000000+response,rings
	movl	$0x80000000+command,rings+4
	tstw	UDA
	rsb

ts:	bisl2	$TS_BUSY,r11
	movw	$packet,TS
	rsb

	.align	2
disk:	movl	DISKS+STATUS,DISKS+STATUS
	bicl2	$RP_BUSY,r11
	rei
	.align	2
tape:	movl	$0xff,TAPES+DRIVE+0x10
	movl	TAPES+STATUS,TAPES+STATUS
	bicl2	$TU_BUSY,r11
	rei
	.align	2
unibus:	movl	UBA+0x34,r6
	cmpw	r6,$0224
	bneq	1f
	bicl2	$TS_BUSY,r11
1:	cmpw	r6,$0154
	bneq	1f
	bicl2	$RA_BUSY,r11
1:	rei

massbus: .byte	0x31,0x39
headers: .word	0xc085,0xc081

	.align	2
packet:	.space	8
characteristics:
	.long	message
	.word	14,0
message: .space	16
	.space	8
rings:	.space	8
	.long	48
response: .space 64
	.long	48
command: .space	48
