# The demo's kernel: a process for the console and for each line of a DZ11,
# which take turns under the interval timer. It is linked at 80000400.

# Processor registers
	.set	USP,3;	  .set	SBR,12;	   .set	SLR,13;	  .set	PCBB,16
	.set	SCBB,17;  .set	IPL,18;	   .set	ASTLVL,19; .set	SIRR,20
	.set	ICCS,24;  .set	NICR,25;   .set	MAPEN,56; .set	TBIA,57
	.set	RXCS,32;  .set	RXDB,33;   .set	TXCS,34;  .set	TXDB,35

# System space is memory as it stands, and then a page for each device.
	.set	SYSTEM,0x80000000
	.set	PAGES,128
	.set	UBA,SYSTEM+PAGES*512
	.set	DZ,UBA+512+0x40
	.set	KW,0x90000000		# a valid page that the kernel may write
	.set	UW,0xa0000000		# that anyone may write
	.set	UR,0xf8000000		# that anyone may read

# The DZ11's registers
	.set	DZ_CSR,DZ;     .set DZ_RBUF,DZ+2; .set DZ_LPR,DZ+2
	.set	DZ_TCR,DZ+4;   .set DZ_DTR,DZ+5
	.set	DZ_TDR,DZ+6;   .set DZ_CARRIER,DZ+7

# A process is eight pages. The first starts with the hardware's control block.
	.set	P_PC,72;   .set	P_P0BR,80; .set	P_P0LR,84; .set	P_AST,87
	.set	P_P1BR,88; .set	P_P1LR,92
	.set	P_NUMBER,96		# 0 for the console, then the lines
	.set	P_CPU,100		# ticks used
	.set	P_REASON,104		# why its shell is to start again
	.set	P_OUT,108		# the character to send, or -1
	.set	P_HEAD,112; .set P_TAIL,113
	.set	P_P1PT,124		# one page of stack,
	.set	P_P0PT,128		# and five of data after a page 0 that faults
	.set	P_QUEUE,256		# characters typed ahead
	.set	P_KSTACK,1024
	.set	P_SIZE,4096
	.set	NPROC,9

	.set	HZ,100
	.set	HIGH,0x18		# an IPL that keeps out every device
	.set	USER_PSL,0x03c00000
	.set	HELLO,0; .set CANCEL,1	# reasons; any other is an exception's vector

	.text
scb:	.fill	128,4,3			# a vector that is not filled in halts

	.globl	start
start:	movab	istack,sp
	movc5	$0,(sp),$0,$bssend-bss,bss
	movab	vectors,r0
1:	movl	(r0)+,r1
	movl	(r0)+,scb(r1)
	tstl	(r0)
	bneq	1b
	mtpr	$scb-SYSTEM,$SCBB

# With mapping off the top bits of an address are ignored, so the kernel is
# already running at the addresses that it will have.
	clrl	r0
1:	bisl3	$KW,r0,spt[r0]
	aoblss	$PAGES,r0,1b
	movl	$(usertext-SYSTEM)/512,r0
1:	bisl3	$UR,r0,spt[r0]
	aoblss	$(userend-SYSTEM)/512,r0,1b
	movl	$KW|0x20006000/512,spt+4*PAGES
	movl	$KW|0x2013e000/512,spt+4*PAGES+4
	mtpr	$spt-SYSTEM,$SBR
	mtpr	$PAGES+2,$SLR
	mtpr	$0,$TBIA
	mtpr	$1,$MAPEN

	clrl	r2
1:	bsbb	create
	aoblss	$NPROC,r2,1b
	mnegl	$1,ready
	mnegl	$2,offline

	movl	$0x60,UBA+4		# pass interrupts on
	clrl	r0
1:	bisw3	$0x1e18,r0,DZ_LPR	# receive eight bits at 9600 baud
	aoblss	$8,r0,1b
	movw	$0x4060,DZ_CSR		# scan, and interrupt both ways
	mtpr	$0x40,$RXCS
	mtpr	$-1000000/HZ,$NICR
	mtpr	$0x51,$ICCS		# load the timer, run it, and interrupt
	mtpr	$3,$IPL
	jbr	idle

# Makes process r2.
create:	movl	r2,r0
	bsbw	find
	movl	r2,P_NUMBER(r0)
	mnegl	$1,P_OUT(r0)
	movab	P_KSTACK(r0),(r0)
	movab	restart,P_PC(r0)
	movab	P_P0PT(r0),P_P0BR(r0)
	movl	$4<<24|6,P_P0LR(r0)
	movab	P_P1PT-4*0x1fffff(r0),P_P1BR(r0)
	movl	$0x1fffff,P_P1LR(r0)
	extzv	$9,$21,r0,r1		# its first frame
	addl2	$UW+2,r1
	clrl	r3
	movl	r1,P_P1PT(r0)
1:	addl3	r3,r1,P_P0PT(r0)[r3]
	aobleq	$5,r3,1b
	clrl	P_P0PT(r0)
	rsb

# Turns the process number in r0 into its address.
find:	mull2	$P_SIZE,r0
	addl2	$processes,r0
	rsb

# The scheduler is the software interrupt at IPL 3.
	.align	2
resched: svpctx
	clrl	current
idle:	bicl3	offline,ready,r1
	beql	idle
	movl	turn,r0
1:	aoblss	$NPROC,r0,2f
	clrl	r0
2:	bbc	r0,r1,1b
	movl	r0,turn
	bsbb	find
	movl	r0,current
	subl2	$SYSTEM,r0
	mtpr	r0,$PCBB
	ldpctx
	rei

# Has process r0 drop what it is doing, for the reason in r1. The hardware asks
# for an AST as soon as that process returns to user mode.
post:	movl	r1,P_REASON(r0)
	movb	P_HEAD(r0),P_TAIL(r0)
	movb	$3,P_AST(r0)

# Lets process r0 run.
wake:	bbss	P_NUMBER(r0),ready,1f
1:	mtpr	$3,$SIRR
	rsb

# Lets the others run until the current process, r1, is woken. Called at HIGH.
block:	bbcc	P_NUMBER(r1),ready,1f
1:	cmpb	P_AST(r1),$4
	bneq	restart
	mtpr	$3,$SIRR
	mtpr	$0,$IPL
	mtpr	$HIGH,$IPL
	cmpb	P_AST(r1),$4
	bneq	restart
	rsb

# Starts the current process's shell, with the reason in r0. It also takes ASTs.
	.align	2
restart: mtpr	$HIGH,$IPL
	movl	current,r2
	movl	P_REASON(r2),r0
	movb	$4,P_AST(r2)
	mtpr	$4,$ASTLVL
	bbss	P_NUMBER(r2),ready,1f
1:	bbcc	P_NUMBER(r2),sleeping,1f
1:	movab	P_KSTACK(r2),sp
	mtpr	$SYSTEM,$USP
	clrq	ap
	pushl	$USER_PSL
	pushab	shell
	rei

# An access violation gives the shell the address in r1.
	.align	2
violation: movl	4(sp),r1
	bbs	$25,12(sp),1f		# from user mode
	halt
1:	movl	current,r2
	movl	$0x20,P_REASON(r2)
	brb	restart

	.align	2
clock:	pushr	$0xf
	mtpr	$0xc1,$ICCS
	incl	ticks
	bisl2	sleeping,ready
	movl	current,r0
	beql	1f
	incl	P_CPU(r0)
	mtpr	$3,$SIRR		# its turn is over
1:	bsbb	modems
	popr	$0xf
	rei

# A line whose carrier comes or goes gets a new shell, which runs only while
# there is a caller. Dropping DTR hangs up.
modems:	movzbl	DZ_CARRIER,r0
	addl2	r0,r0
	xorl2	$-2,r0			# the processes that have no terminal
	xorl3	r0,offline,r2
	movl	r0,offline
	bicl2	r0,hangup
	mcoml	r2,r1
	bicl3	r1,r0,r1		# callers who have just gone
	bisl2	hangup,r1
	ashl	$-1,r1,r1
	mcomb	r1,DZ_DTR
1:	ffs	$0,$NPROC,r2,r0
	beql	3f
	bbcc	r0,r2,2f
2:	bsbw	find
	movl	$HELLO,r1
	bsbw	post
	brb	1b
3:	rsb

# Gives process r0 the character in r1.
receive: bsbw	find
	bicb2	$0x80,r1
	cmpb	r1,$3			# control-C
	bneq	1f
	movl	$CANCEL,r1
	brw	post
1:	movzbl	P_HEAD(r0),r2
	movb	r1,P_QUEUE(r0)[r2]
	incb	r2
	cmpb	r2,P_TAIL(r0)		# full?
	beql	2f
	movb	r2,P_HEAD(r0)
2:	brw	wake

# Takes into r1 the character that process r0 has to send.
transmit: bsbw	find
	movl	P_OUT(r0),r1
	mnegl	$1,P_OUT(r0)
	brw	wake

	.align	2
conrx:	pushr	$7
	mfpr	$RXDB,r1
	clrl	r0
	bsbb	receive
	popr	$7
	rei

	.align	2
contx:	pushr	$3
	mtpr	$0,$TXCS
	clrl	r0
	bsbb	transmit
	movzbl	r1,r1
	mtpr	r1,$TXDB
	popr	$3
	rei

	.align	2
dzint:	pushr	$7
	tstl	UBA+0x34		# reading the vector acknowledges it
1:	movw	DZ_RBUF,r1
	bgeq	2f			# the silo is empty
	extzv	$8,$3,r1,r0
	incl	r0
	bsbw	receive
	brb	1b
2:	movw	DZ_CSR,r1
	bgeq	3f			# no line is ready to send
	extzv	$8,$3,r1,r2
	addl3	$1,r2,r0
	bsbb	transmit
	movb	r1,DZ_TDR
	ashl	r2,$1,r2
	bicb2	r2,DZ_TCR
	brb	2b
3:	popr	$7
	rei

# System calls take an argument in r0, answer in r0, and change r1.
	.set	GETC,0; .set PUTC,1; .set SLEEP,2; .set TIME,3; .set USAGE,4; .set LEAVE,5

	.align	2
syscall: mtpr	$HIGH,$IPL
	movl	current,r1
	casel	(sp)+,$0,$LEAVE
0:	.word	getc-0b,putc-0b,sleep-0b,time-0b,usage-0b,leave-0b
	rei

1:	bsbw	block
getc:	movzbl	P_TAIL(r1),r0
	cmpb	r0,P_HEAD(r1)
	beql	1b
	incb	P_TAIL(r1)
	movzbl	P_QUEUE(r1)[r0],r0
	rei

putc:	bsbb	drain
	movzbl	r0,P_OUT(r1)
	subl3	$1,P_NUMBER(r1),r0
	bgeq	1f
	mtpr	$0x40,$TXCS
	rei
1:	ashl	r0,$1,r0
	bisb2	r0,DZ_TCR
	rei

1:	bsbw	block
drain:	tstl	P_OUT(r1)
	bgeq	1b
	rsb

sleep:	addl2	ticks,r0
	bbss	P_NUMBER(r1),sleeping,1f
1:	bsbw	block
	cmpl	ticks,r0
	blssu	1b
	bbcc	P_NUMBER(r1),sleeping,1f
1:	rei

time:	movl	ticks,r0
	rei

# Answers with the ticks that process r0 has used, or -1 if it has no terminal.
usage:	movl	r0,r1
	mnegl	$1,r0
	cmpl	r1,$NPROC
	bgequ	1f
	bbs	r1,offline,1f
	movl	r1,r0
	bsbw	find
	movl	P_CPU(r0),r0
1:	rei

# Hangs up a line. On the console it halts, if r0 says so.
leave:	bsbb	drain
	tstl	P_NUMBER(r1)
	beql	2f
	blbs	r0,3f
	bbss	P_NUMBER(r1),hangup,1f
1:	bsbw	block
	brb	1b
2:	blbc	r0,3f
	halt
	clrl	r0
3:	rei

	.data
vectors: .long	0x20,violation, 0x40,syscall, 0x88,restart, 0x8c,resched
	.long	0xc0,clock+1, 0xf8,conrx+1, 0xfc,contx+1, 0x14c,dzint+1	# +1: on the interrupt stack
	.long	0

	.bss
	.align	9
bss:
processes: .space NPROC*P_SIZE
spt:	.space	4*(PAGES+2)
ticks:	.space	4
current: .space	4			# the process that is running, or 0
turn:	.space	4			# the number of the last that ran

# A bit for each process
ready:	.space	4
sleeping: .space 4
offline: .space	4
hangup:	.space	4
bssend:	.space	512
istack:
