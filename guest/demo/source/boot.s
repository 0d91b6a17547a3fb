# Block 0 of the demo's disk. The console loads it at 0 and starts it at 2, with
# the address of the MASSBUS adaptor in r1 and the drive's number in r3.
# It reads the a.out file that follows it on the disk, and jumps to its entry.

	.set	HEADER,0x400-32		# so that the text lands at 400
	.set	ENTRY,20		# in the header
	.set	BLOCKS,32

	.set	MBA_CONTROL,4
	.set	MBA_STATUS,8
	.set	MBA_ADDRESS,12
	.set	MBA_COUNT,16
	.set	MBA_DRIVES,0x400
	.set	MBA_MAP,0x800
	.set	RP_SECTOR,0x14

	.word	0
	movl	$1,MBA_CONTROL(r1)	# initialise the adaptor
	ashl	$7,r3,r2
	movab	MBA_DRIVES(r1)[r2],r2	# the drive's registers
	movl	$0x11,(r2)		# read-in preset: cylinder 0, volume valid
	movl	$1,RP_SECTOR(r2)

	clrl	r0			# map each page to itself
1:	bisl3	$0x80000000,r0,MBA_MAP(r1)[r0]
	aobleq	$BLOCKS+2,r0,1b

	movl	$HEADER,MBA_ADDRESS(r1)
	mnegl	$BLOCKS*512,MBA_COUNT(r1)
	movl	$0x39,(r2)		# read
1:	movl	MBA_STATUS(r1),r0
	blss	1b			# still busy
	bbs	$12,r0,1f		# aborted
	jmp	*HEADER+ENTRY
1:	halt
