# The part of the boot ROM that every kind of drive shares. It runs at any page
# boundary. The drive's own file follows it, and supplies two routines:
#
#	prepare		makes the drive ready, whatever state it was left in
#	read		reads block r8 into buffer, and sets the low bit of r0 if it could
#
# Both may change any register. Besides its geometry, they are told:
#
#	ADAPTOR		the address of the drive's MASSBUS or UNIBUS adaptor
#	CSR		the physical address of its controller, on a UNIBUS
#	UNIT		its number
#	MAPS		how many map registers the adaptor has

	.set	MAP,ADAPTOR+0x800
	.set	VALID,0x80000000
	.set	ROM_PAGES,4
	# The last map registers are kept for the ROM itself. A device reaches
	# the ROM's byte at x through the address WINDOW+x.
	.set	WINDOW,(MAPS-ROM_PAGES)*512

# The routine in r6: jsb (r6) reads block r8 to the address in r5. It changes
# only r0. The caller's stack may lie inside its code, so the ROM has its own.
rom:	brb	driver

# The machine starts here, to read block 0 and enter it with the drive ready.
	.org	rom+4
	movab	outer,sp
	pushr	$0x121			# r0, r5 and r8
	clrl	r5
	clrl	r8
	bsbb	driver
	blbs	r0,1f
	halt
1:	popr	$0x121
	movzwl	$0x200,sp
	jmp	*$0xc

driver:	movl	sp,caller
	movab	stack,sp
	pushr	$0x3ffe
	bsbb	fetch
	popr	$0x3ffe
	movl	caller,sp
	rsb

fetch:	movl	r5,target
	clrl	r0
	cmpl	r8,$BLOCKS
	bgequ	2f
	blbs	ready,1f
	pushl	r8
	bsbb	mapmemory
	bsbb	maprom
	jbsb	prepare
	movl	(sp)+,r8
1:	bsbb	maprom			# the caller may have used the map
	jbsb	read
	movl	r0,ready		# after an error, start afresh
	blbc	r0,2f
	movc3	$512,buffer,*target
	movl	$1,r0
2:	rsb

# Programs that drive the device themselves count on low memory being mapped to itself.
mapmemory:
	clrl	r0
1:	bisl3	$VALID,r0,*$MAP[r0]
	aoblss	$MAPS-ROM_PAGES,r0,1b
	rsb

maprom:	movab	rom,r1
	ashl	$-9,r1,r1
	movzwl	$MAPS-ROM_PAGES,r0
1:	bisl3	$VALID,r1,*$MAP[r0]
	incl	r1
	aoblss	$MAPS,r0,1b
	rsb

	.data
	.align	9
buffer:	.space	512
	.space	128
stack:
	.space	16
outer:
caller:	.long	0
target:	.long	0
ready:	.long	0
	.text
