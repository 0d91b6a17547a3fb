//go:build linux || windows

#include "textflag.h"

// The generated code returns straight to the caller. It uses a few words of
// the stack, well within what Go leaves for functions that do not split it.
TEXT ·enter(SB), NOSPLIT|NOFRAME, $0-24
	MOVQ stub+0(FP), DX
	MOVQ state+8(FP), CX
	MOVQ code+16(FP), AX
	JMP  DX
