# The demo's shell, which every process runs in user mode. Its text is shared;
# its stack is in P1 space and its data are in P0. As in C, a procedure's name
# starts with an underscore, and it may change r0 to r5.

	.set	line,0x200
	.set	MAXLINE,70

	.text
	.align	9
usertext:
shell:	cmpl	r0,$CANCEL
	blss	1f
	beql	2f
	pushl	r1
	pushab	t_violation
	brb	3f
1:	pushab	t_hello
	brb	3f
2:	pushab	t_cancel
3:	calls	$0,_printf

# A command is called with a pointer to the rest of its line.
prompt:	pushab	t_prompt
	calls	$1,_printf
	calls	$0,_readline
	skpc	$' ',r0,*$line
	beql	prompt
	movl	r1,r6
	locc	$' ',r0,(r6)
	subl3	r6,r1,r7		# the length of the first word
	skpc	$' ',r0,(r1)
	pushl	r1
	movab	commands,r8
1:	cmpc5	r7,(r6),$' ',$8,(r8)
	beql	2f
	addl2	$16,r8
	tstb	(r8)
	bneq	1b
2:	calls	$1,*8(r8)
	brb	prompt

# Reads a line, and returns its length.
_readline: .word	0x40
	clrl	r6
1:	chmk	$GETC
	cmpb	r0,$'\r
	beql	4f
	cmpb	r0,$'\n
	beql	4f
	cmpb	r0,$'\b
	beql	2f
	cmpb	r0,$0x7f
	beql	2f
	cmpb	r0,$' '
	blss	1b
	cmpl	r6,$MAXLINE
	beql	1b
	movb	r0,line(r6)
	incl	r6
	chmk	$PUTC
	brb	1b
2:	tstl	r6
	beql	1b
	decl	r6
	pushab	t_erase
	calls	$1,_printf
	brb	1b
4:	clrb	line(r6)
	pushab	t_newline
	calls	$1,_printf
	movl	r6,r0
	ret

# printf(format, ...) knows %d, %x and %s.
_printf: .word	0xc0
	movl	4(ap),r6
	moval	8(ap),r7
1:	movzbl	(r6)+,r0
	beql	5f
	cmpb	r0,$'%
	beql	3f
	cmpb	r0,$'\n
	bneq	2f
	movl	$'\r,r0
	chmk	$PUTC
	movl	$'\n,r0
2:	chmk	$PUTC
	brb	1b
3:	pushl	(r7)+
	movzbl	(r6)+,r0
	cmpb	r0,$'s
	bneq	4f
	calls	$1,_printf
	brb	1b
4:	pushl	$10
	cmpb	r0,$'d
	beql	4f
	movl	$16,(sp)
4:	calls	$2,_digits
	brb	1b
5:	ret

# digits(base, n)
_digits: .word	0x40
	movl	8(ap),r0
	clrl	r1
	ediv	4(ap),r0,r0,r6
	beql	1f
	pushl	r0
	pushl	4(ap)
	calls	$2,_digits
1:	movzbl	t_digits[r6],r0
	chmk	$PUTC
	ret

# Returns a command's number, in base r0, or complains and ends the command.
number:	movl	r0,r4
	movl	4(ap),r2
	clrq	-(sp)
1:	movzbl	(r2)+,r3
	cmpb	r3,$'a
	blss	2f
	subl2	$'a-'A,r3
2:	locc	r3,r4,t_digits
	beql	3f
	subl3	r0,r4,r0
	emul	r4,(sp),r0,(sp)
	tstl	4(sp)			# more than 32 bits?
	bneq	3f
	cmpb	(r2),$' '
	bgtr	1b
	movq	(sp)+,r0
	rsb
3:	pushab	t_number
	calls	$1,_printf
	ret

_unknown: .word	0
	pushab	t_unknown
	calls	$1,_printf
	ret

_help:	.word	0x40
	movab	commands,r6
1:	pushl	12(r6)
	calls	$1,_printf
	addl2	$16,r6
	tstb	(r6)
	bneq	1b
	ret

_who:	.word	0x40
	chmk	$TIME
	divl3	$HZ,r0,-(sp)
	pushab	t_up
	calls	$2,_printf
	clrl	r6
1:	movl	r6,r0
	chmk	$USAGE
	mull3	$1000/HZ,r0,-(sp)
	blss	3f
	subl3	$1,r6,-(sp)
	blss	2f
	pushab	t_line
	calls	$3,_printf
	brb	3f
2:	movab	t_console,(sp)
	calls	$2,_printf
3:	aoblss	$NPROC,r6,1b
	ret

_primes: .word	0x1c0
	movl	$10,r0
	bsbw	number
	movl	r0,r8
	clrl	r7
	movl	$2,r6
	brb	2f
1:	pushl	r6
	calls	$1,_isprime
	addl2	r0,r7
	incl	r6
2:	cmpl	r6,r8
	blssu	1b
	movq	r7,-(sp)
	pushab	t_primes
	calls	$3,_printf
	ret

# isprime(n) tries each divisor up to the square root.
_isprime: .word	0
	movl	4(ap),r4
	clrl	r5
	movl	$1,r1
1:	incl	r1
	movl	$1,r0
	ediv	r1,r4,r2,r3
	cmpl	r2,r1
	blssu	2f
	clrl	r0
	tstl	r3
	bneq	1b
2:	ret

# Draws the Mandelbrot set: r6 and r7 are the point, and r2 and r3 its orbit.
_mandel: .word	0x1c0
	movf	$0f-1.125,r7
1:	movf	$0f-2.125,r6
2:	clrq	r2
	clrl	r8
3:	mulf3	r2,r2,r4
	mulf3	r3,r3,r5
	addf3	r4,r5,r0
	cmpf	r0,$0f4
	bgtr	4f
	mulf2	r2,r3
	addf2	r3,r3
	addf2	r7,r3
	subf3	r5,r4,r2
	addf2	r6,r2
	aoblss	$63,r8,3b
4:	cvtlf	r8,r0			# a shade for each power of two
	extzv	$7,$3,r0,r0
	cmpl	r8,$63
	bneq	5f
	incl	r0
5:	movzbl	t_shades[r0],r0
	chmk	$PUTC
	acbf	$0f0.625,$0f0.0390625,r6,2b
	pushab	t_newline
	calls	$1,_printf
	acbf	$0f1.125,$0f0.125,r7,1b
	ret

_peek:	.word	0
	movl	$16,r0
	bsbw	number
	pushl	(r0)
	pushab	t_peek
	calls	$2,_printf
	ret

_nap:	.word	0
	movl	$10,r0
	bsbw	number
	mull2	$HZ,r0
	chmk	$SLEEP
	ret

_logout: .word	0
	clrl	r0
	chmk	$LEAVE
	pushab	t_stay
	calls	$1,_printf
	ret

_stop:	.word	0
	movl	$1,r0
	chmk	$LEAVE
	blbc	r0,1f
	pushab	t_operator
	calls	$1,_printf
1:	ret

commands:
	.ascii	"help    "; .long _help,1f
	.ascii	"who     "; .long _who,2f
	.ascii	"primes  "; .long _primes,3f
	.ascii	"mandel  "; .long _mandel,4f
	.ascii	"peek    "; .long _peek,5f
	.ascii	"sleep   "; .long _nap,6f
	.ascii	"logout  "; .long _logout,7f
	.ascii	"halt    "; .long _stop,8f
	.quad	0;	    .long _unknown

1:	.asciz	"help         this list; control-C stops a command\n"
2:	.asciz	"who          the terminals in use, and their processor time\n"
3:	.asciz	"primes N     count the primes below N\n"
4:	.asciz	"mandel       draw the Mandelbrot set, in F floating\n"
5:	.asciz	"peek ADDR    read a longword, if user mode may\n"
6:	.asciz	"sleep N      wait N seconds\n"
7:	.asciz	"logout       hang up a line\n"
8:	.asciz	"halt         halt the processor, from the console\n"

t_hello:	.asciz	"\nVAX-11/780 timesharing demonstration. Type help.\n"
t_prompt:	.asciz	"demo> "
t_cancel:	.asciz	"^C\n"
t_violation:	.asciz	"access violation at %x\n"
t_unknown:	.asciz	"no such command; try help\n"
t_number:	.asciz	"that needs a number\n"
t_up:		.asciz	"up %d s\n"
t_console:	.asciz	"console  %d ms\n"
t_line:		.asciz	"line %d   %d ms\n"
t_primes:	.asciz	"%d primes below %d\n"
t_peek:		.asciz	"%x\n"
t_stay:		.asciz	"the console cannot hang up; try halt\n"
t_operator:	.asciz	"only the console may halt; try logout\n"
t_erase:	.asciz	"\b \b"
t_newline:	.asciz	"\n"
t_digits:	.ascii	"0123456789ABCDEF"
t_shades:	.ascii	"  .:-+*#"
	.align	9
userend:
