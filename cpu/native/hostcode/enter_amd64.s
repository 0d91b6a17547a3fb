#include "funcdata.h"
#include "go_asm.h"
#include "textflag.h"

// The generated code moves to a stack of its own, and comes back by jumping to left.
TEXT ·enter(SB), NOSPLIT|NOFRAME, $0-8
	MOVQ m+0(FP), DX
	MOVQ Memory_state(DX), CX
	MOVQ Memory_next(DX), AX
	LEAQ ·left(SB), BX
	JMP  Memory_entrance(DX)

// This takes the place of enter on Go's stack.
TEXT ·left(SB), NOSPLIT, $16-8
	NO_LOCAL_POINTERS
	MOVQ m+0(FP), AX
	MOVQ AX, 0(SP)
	CALL ·goOn(SB)
	CMPB 8(SP), $0
	JEQ  done
	RET  ·enter(SB)

done:
	RET

// The processor keeps its own caches coherent.
TEXT ·flush(SB), NOSPLIT|NOFRAME, $0-16
	RET
