# Packed decimal: compound interest on many balances, kept to the cent.
	.text
	.globl	_main
_main:	.word	0xc0
	cvtlp	$10575,$5,rate
	cvtlp	$12,$2,months
	cvtlp	$0,$25,total
	movl	$1000000,r6
	clrl	r7
next:	cvtlp	r6,$15,balance
	mulp	$5,rate,$15,balance,$21,product
	ashp	$-4,$21,product,$5,$15,balance
	divp	$2,months,$15,balance,$15,payment
	addp4	$15,payment,$25,total
	subp4	$15,payment,$15,balance
	cmpp3	$15,payment,balance
	cvtpl	$15,balance,r0
	addl2	r0,r7
	sobgtr	r6,next
	cvtps	$25,total,$13,digits
	pushl	r7
	pushab	digits
	pushab	format
	calls	$3,_printf
	pushl	$0
	calls	$1,_exit

	.data
format:	.ascii	"decimal %s %x\12\0"
rate:	.space	3
months:	.space	2
balance: .space	8
payment: .space	8
product: .space	11
total:	.space	13
digits:	.space	15
