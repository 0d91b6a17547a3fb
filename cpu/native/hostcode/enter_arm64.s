#include "textflag.h"

// The generated code returns straight to the caller.
TEXT ·enter(SB), NOSPLIT|NOFRAME, $0-24
	MOVD entrance+0(FP), R2
	MOVD state+8(FP), R1
	MOVD code+16(FP), R0
	ISB  $15 // the goroutine may have moved to another core since it flushed
	JMP  (R2)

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
