# The boot ROM's driver for the disks of a UDA50. See start.s.

	.set	IP,CSR
	.set	SA,CSR+2
	.set	OWNED,0x80000000	# by the controller
	.set	RINGS,WINDOW+(responses-rom)
	# Opcodes, and the fields of a packet.
	.set	ONLINE,9
	.set	READ,33
	.set	P_UNIT,4
	.set	P_OPCODE,8
	.set	P_STATUS,10
	.set	P_COUNT,12
	.set	P_BUFFER,16
	.set	P_BLOCK,28
	.set	P_SIZE,60

prepare:
	clrw	*$IP			# reset the port, and answer its four steps
	movzwl	$0x800,r1
	movzwl	$0x8000,r2		# rings of one entry, and no interrupts
	bsbb	step
	movzwl	$RINGS&0xffff,r2
	bsbb	step
	movzwl	$RINGS>>16,r2
	bsbb	step
	movzwl	$1,r2			# go
	bsbb	step
	movc5	$0,(sp),$0,$P_SIZE,command
	movb	$ONLINE,command+P_OPCODE
	brb	send			# if that fails, so does the read

step:	movw	*$SA,r0
	blss	1f			# the port has failed
	bitw	r1,r0
	beql	step
	movw	r2,*$SA
	addl2	r1,r1
1:	rsb

read:	movb	$READ,command+P_OPCODE
	movl	$512,command+P_COUNT
	movl	$WINDOW+(buffer-rom),command+P_BUFFER
	movl	r8,command+P_BLOCK

send:	movw	$UNIT,command+P_UNIT
	movl	$P_SIZE,command-4
	movl	$P_SIZE,response-4
	movl	$OWNED+WINDOW+(response-rom),responses
	movl	$OWNED+WINDOW+(command-rom),commands
	clrl	r0
	tstw	*$IP			# have the controller look at the ring
1:	tstw	*$SA
	bneq	2f			# the port has failed, or has been reset
	tstl	responses
	blss	1b
	bitw	$0x1f,response+P_STATUS
	bneq	2f
	incl	r0
2:	rsb

	.data
	.long	0,0			# the controller's flags
responses:
	.long	0
commands:
	.long	0
	.long	0			# each packet follows its length
command:
	.space	P_SIZE
	.long	0
response:
	.space	P_SIZE
