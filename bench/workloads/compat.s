# PDP-11 compatibility mode: a sieve and a checksum, entered by REI. Its HALT
# comes back as SIGILL.
	.text
	.globl	_main
_main:	.word	0
	pushab	done
	pushl	$4
	calls	$2,_signal
	movab	flags,r5
	movzwl	$2000,r4
	clrl	r3
	pushl	$0x83c00000
	pushab	pdp
	rei

done:	.word	0
	movzwl	flags+4096,-(sp)
	pushab	format
	calls	$2,_printf
	pushl	$0
	calls	$1,_exit

	.data
	.align	1
pdp:	.word	010500		# 0:	mov r5,r0
	.word	012701,010000	#	mov $4096.,r1
	.word	0110420		# 1:	movb r4,(r0)+
	.word	077102		#	sob r1,1b
	.word	012701,2	#	mov $2,r1
	.word	010100		# 2:	mov r1,r0
	.word	060100		# 3:	add r1,r0
	.word	020027,010000	#	cmp r0,$4096.
	.word	0103004		#	bhis 4f
	.word	010002		#	mov r0,r2
	.word	060502		#	add r5,r2
	.word	0105012		#	clrb (r2)
	.word	0770		#	br 3b
	.word	005201		# 4:	inc r1
	.word	020127,10	#	cmp r1,$10.
	.word	002763		#	blt 2b
	.word	010500		#	mov r5,r0
	.word	012701,04000	#	mov $2048.,r1
	.word	062003		# 5:	add (r0)+,r3
	.word	006103		#	rol r3
	.word	005503		#	adc r3
	.word	077104		#	sob r1,5b
	.word	077434		#	sob r4,0b
	.word	010310		#	mov r3,(r0)
	.word	0		#	halt
format:	.ascii	"compat %o\12\0"
	.align	1
flags:	.space	4098
