# What VMB and /ultrixboot leave at the end of memory for the kernel of Ultrix 2 or later,
# for a disk that lacks one of them. It starts with VMB's registers, and is told:
#
#	KERNEL		the kernel's entry point
#	ADAPTOR		the address of the disk's MASSBUS or UNIBUS adaptor
#	CSR		the physical address of its controller, on a UNIBUS
#
# The kernel takes all the memory below this for its own, in pages of 1 KB.

# The kernel's struct vmb_info. A size comes before each address.
info:	.long	0			# VMB's version
memory:	.long	0
	.long	start-driver
driverat:
	.long	0
	.long	512
rpbat:	.long	0
	.long	4
argsat:	.long	0

# The restart parameter block, from which the kernel learns where its root is.
	.org	info+0x200
rpb:	.org	rpb+28
registers:
	.org	rpb+52
iovec:	.org	rpb+76
pages:	.org	rpb+84
	.long	CSR,0,ADAPTOR,0
unit:	.word	0
type:	.byte	0

# VMB's disk driver, which the kernel calls only to dump a crash. This one fails.
	.org	info+0x400
driver:	.long	transfer-driver
	.org	driver+0x80		# it has no other routines
transfer:
	.word	0
	clrl	r0
	ret
args:	.long	0

	.org	info+0x600
start:	movab	end,sp
	movl	sp,memory
	ashl	$-9,sp,pages
	movab	driver,driverat
	movab	driver,iovec
	movab	rpb,rpbat
	movab	args,argsat
	movq	r0,registers
	movq	r2,registers+8
	movq	r4,registers+16
	movw	r3,unit
	movb	r0,type
	movl	r5,r11			# the operator's choices
	pushab	info
	calls	$1,*$KERNEL
	halt

	.org	info+0x7fc
	.long	0
end:
