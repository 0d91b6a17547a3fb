# The boot ROM's driver for RP and RM disks. See start.s.

	.set	CONTROL,ADAPTOR+4
	.set	STATUS,ADAPTOR+8
	.set	ADDRESS,ADAPTOR+12
	.set	COUNT,ADAPTOR+16
	.set	COMMAND,ADAPTOR+0x400+UNIT*0x80
	.set	SECTOR,COMMAND+0x14
	.set	OFFSET,COMMAND+0x24
	.set	CYLINDER,COMMAND+0x28

prepare:
	movl	$1,*$CONTROL		# initialise the adaptor
	movl	$0x11,*$COMMAND		# read-in preset, which makes the volume valid
	movl	$0x1000,*$OFFSET	# 16-bit format
	rsb

read:	clrl	r9
	ediv	$TRACKS*SECTORS,r8,r0,r8
	movl	r0,*$CYLINDER
	ediv	$SECTORS,r8,r0,r1
	insv	r0,$8,$8,r1		# the track
	movl	r1,*$SECTOR
	mnegl	$1,*$STATUS		# clear what the last transfer left
	movl	$WINDOW+(buffer-rom),*$ADDRESS
	mnegl	$512,*$COUNT
	movl	$0x39,*$COMMAND		# read
1:	movl	*$STATUS,r1
	blss	1b			# still busy
	clrl	r0
	bbs	$12,r1,1f		# aborted
	incl	r0
1:	rsb
