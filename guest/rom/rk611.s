# The boot ROM's driver for the disks of an RK611. See start.s.

	.set	CONTROL,CSR
	.set	COUNT,CSR+2
	.set	ADDRESS,CSR+4
	.set	SECTOR,CSR+6
	.set	CONTROL2,CSR+8
	.set	CYLINDER,CSR+16
	.set	TYPE,BLOCKS/53790*0x400	# this bit says that the drive is an RK07
	.set	BUFFER,WINDOW+(buffer-rom)

prepare:
	movw	$0x20,*$CONTROL2	# clear the controller and the drives
	movw	$UNIT,*$CONTROL2
	movw	$TYPE+3,*$CONTROL	# acknowledge the pack
	brb	wait

read:	movw	$0x8000,*$CONTROL	# clear what the last transfer left
	movw	$UNIT,*$CONTROL2
	clrl	r9
	ediv	$TRACKS*SECTORS,r8,r0,r8
	movw	r0,*$CYLINDER
	ediv	$SECTORS,r8,r0,r1
	insv	r0,$8,$8,r1		# the track
	movw	r1,*$SECTOR
	movw	$BUFFER&0xffff,*$ADDRESS
	mnegw	$256,*$COUNT
	movw	$TYPE+(BUFFER>>16)*0x100+0x11,*$CONTROL	# read
wait:	clrl	r0
1:	tstb	*$CONTROL
	bgeq	1b			# still busy
	tstw	*$CONTROL
	blss	1f			# an error
	incl	r0
1:	rsb
