# The boot ROM's driver for the disks of an RL11. See start.s.

	.set	CONTROL,CSR
	.set	ADDRESS,CSR+2
	.set	SECTOR,CSR+4		# or a message to the drive
	.set	COUNT,CSR+6		# or a header that has been read
	.set	BUFFER,WINDOW+(buffer-rom)

prepare:
	movw	$0xb,*$SECTOR		# reset the drive's errors
	movw	$UNIT*0x100+4,*$CONTROL	# get its status
	brb	wait

# A seek is by a distance, so find out where the arm is.
read:	movw	$UNIT*0x100+8,*$CONTROL	# read a header
	bsbb	wait
	blbc	r0,2f
	movzwl	*$COUNT,r1
	ashl	$-7,r1,r1		# its cylinder
	clrl	r9
	ediv	$SECTORS,r8,r2,r3	# the track that is wanted, and the block in it
	ashl	$-1,r2,r0
	movl	$1,r4			# seek outward
	subl2	r0,r1
	bgeq	1f
	mnegl	r1,r1
	movl	$5,r4			# seek inward
1:	insv	r1,$7,$9,r4
	insv	r2,$4,$1,r4		# the head
	movw	r4,*$SECTOR
	movw	$UNIT*0x100+6,*$CONTROL	# seek
	bsbb	wait
	addl2	r3,r3			# a block is two sectors
	insv	r2,$6,$10,r3
	movw	r3,*$SECTOR
	movw	$BUFFER&0xffff,*$ADDRESS
	mnegw	$256,*$COUNT
	movw	$UNIT*0x100+(BUFFER>>16)*0x10+12,*$CONTROL	# read
	brb	wait
2:	rsb

wait:	clrl	r0
1:	tstb	*$CONTROL
	bgeq	1b			# still busy
	tstw	*$CONTROL
	blss	1f			# an error
	incl	r0
1:	rsb
