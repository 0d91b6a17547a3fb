#include "funcdata.h"
#include "go_asm.h"
#include "textflag.h"

// The generated code comes back by jumping to left, with the link register as it was.
TEXT ·enter(SB), NOSPLIT|NOFRAME, $0-8
	MOVD m+0(FP), R3
	MOVD Memory_state(R3), R1
	MOVD Memory_next(R3), R0
	MOVD Memory_entrance(R3), R3
	MOVD $·left(SB), R2
	ISB  $15 // the goroutine may have moved to another core since it flushed
	JMP  (R3)

// This takes the place of enter on Go's stack.
TEXT ·left(SB), NOSPLIT, $16-8
	NO_LOCAL_POINTERS
	MOVD  m+0(FP), R0
	MOVD  R0, 8(RSP)
	CALL  ·goOn(SB)
	MOVBU 16(RSP), R0
	CBZ   R0, done
	RET   ·enter(SB)

done:
	RET

// This cleans the data cache and then invalidates the instruction cache. It goes 16 bytes at a
// time, which no core's line is shorter than, since macOS does not let a program ask.
TEXT ·flush(SB), NOSPLIT|NOFRAME, $0-16
	MOVD code+0(FP), R0
	MOVD size+8(FP), R1
	ADD  R0, R1
	AND  $~15, R0
	MOVD R0, R2

clean:
	DC   CVAU, R2
	ADD  $16, R2
	CMP  R1, R2
	BLO  clean
	DSB  $11

invalidate:
	WORD $0xD50B7520 // IC IVAU, R0
	ADD  $16, R0
	CMP  R1, R0
	BLO  invalidate
	DSB  $11
	RET
