# G_floating: a sum of square roots, each by Newton's method.
	.text
	.globl	_main
_main:	.word	0xfc0
	clrq	r8
	cvtlg	$2,r10
	movl	$1000000,r6
next:	cvtlg	r6,r0
	cvtlg	$700,r2
	movl	$6,r7
step:	divg3	r2,r0,r4
	addg2	r4,r2
	divg2	r10,r2
	sobgtr	r7,step
	mulg3	r2,r2,r4
	cmpg	r4,r0
	blss	under
	subg2	r0,r4
	addg2	r4,r8
under:	addg2	r2,r8
	sobgtr	r6,next
	movq	r8,-(sp)
	pushab	format
	calls	$3,_printf
	pushl	$0
	calls	$1,_exit

	.data
format:	.ascii	"gfloat %x %x\12\0"
