# The first /etc/init of a 32V disk that has only the compiler. It compiles the
# shell, and then becomes it.
	.set	fork,2
	.set	open,5
	.set	wait,7
	.set	exece,59

	.word	0
	movab	console,ap
	chmk	$open			# standard input,
	chmk	$open			# output
	chmk	$open			# and error
	chmk	$fork
	movab	compile,ap
	tstl	r1			# it is not zero in the child
	bneq	run
	chmk	$wait
	movab	shell,ap
run:	chmk	$exece
	halt

# The calls' arguments, each list with its length first.
	.align	2
console: .long	2,tty,2
compile: .long	3,cc,ccargs,none
shell:	.long	3,sh,shargs,none

ccargs:	.long	cc,dasho,sh,source,0
shargs:	.long	sh
none:	.long	0

tty:	.asciz	"/dev/console"
cc:	.asciz	"/bin/cc"
dasho:	.asciz	"-o"
sh:	.asciz	"/bin/sh"
source:	.asciz	"/src/sh.c"
