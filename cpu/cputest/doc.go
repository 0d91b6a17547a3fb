// Package cputest runs the processor's test cases, which are text files in
// cpu/testdata. Each case runs on every engine and, when SIMH is set, on Open
// SIMH, so that the expected values are not merely our own.
//
//	case addl2
//		addl2	r0,(r1)+
//	given r1=2000
//	want r1=2004
//	try r0=1 @2000=2         -> @2000=3
//	try r0=7fffffff @2000=1  -> @2000=80000000 cc=NV
//
// A line that starts with none of these words is assembly:
//
//	case NAME         starts a case
//	given ITEM...     sets up the machine; before the first case, for the whole file
//	want ITEM...      says what changes; any other change fails the case
//	try ITEM... -> ITEM...   one run, with more of both
//	unlike-simh WHY   keeps the case, or the try lines after it, from the peer
//
// # Items
//
// A value is a sum of hexadecimal numbers and the case's labels. In a want, ?
// is any value.
//
//	r0 to r11, ap, fp, sp, pc
//	psl, or its parts: cc=NZVC (or -), ipl, t, iv, fu, dv, is, fpd, tp, cm,
//	    mode=user (the current and previous modes), prev=kernel
//	ksp esp ssp usp isp p0br p0lr p1br p1lr sbr slr pcbb scbb astlvl sisr mapen pme
//	@2000=1,2,3       longwords of physical memory; @2000.b, .w and .q give other sizes
//	@2000.b=aa*10     sixteen of a value
//	@2000="text"      a Go string
//	pte(2000)=VALUE   the entry that maps a virtual address
//	vector(24)=VALUE  an entry in the system control block
//
// # The machine
//
// There are 128 KB of memory, all zero below 10000. The code is at 1000, and
// the label end follows it. The processor starts in kernel mode at IPL 0, with
// a0a0a0a0 in R0, a1a1a1a1 in R1 and so on. The user, supervisor, executive,
// kernel and interrupt stacks start at 5000, 6000, 7000, 8000 and 9000.
//
// With mapen=1 the same memory is seen at 0, at 7ffe0000 and at 80000000. Each
// entry is a4000000 (valid, user-writable, modified) plus its frame number.
//
// # How a case ends
//
// It ends at a HALT in any mode, which any zero byte is. The pc is then that
// HALT's address, and is wanted to be end unless the case says otherwise.
//
// It also ends at an exception or interrupt whose vector it has not set. The
// frame is then taken off the stack, so that pc, psl and sp are those of the
// code that was interrupted.
//
//	took=arithmetic,1   the vector, by name or number, and the parameters
//	handler=041f0000    the PSL with which the handler started; checked only if named
//	halt=7              the console's code, if the processor halted on an error
//
// The assembly may use the names of the processor registers, in upper case, and
// of the tables: SCB, SPT, P0PT and P1PT.
package cputest
