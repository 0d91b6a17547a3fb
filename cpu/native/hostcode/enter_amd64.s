#include "textflag.h"

// The generated code moves to a stack of its own, and returns straight to the caller.
TEXT ·enter(SB), NOSPLIT|NOFRAME, $0-24
	MOVQ entrance+0(FP), DX
	MOVQ state+8(FP), CX
	MOVQ code+16(FP), AX
	JMP  DX

// The processor keeps its own caches coherent.
TEXT ·flush(SB), NOSPLIT|NOFRAME, $0-16
	RET
