#include "go_asm.h"
#include "textflag.h"

#define SYS_clone 220
#define SYS_exit 93

// The child shares the caller's stack, so nothing here may touch it.
// R9 is the current step and R10 the first.

// func runSteps(steps *step)
TEXT ·runSteps(SB), NOSPLIT|NOFRAME, $0-8
	MOVD steps+0(FP), R9
	MOVD R9, R10

call:
	MOVD step_trap(R9), R8
	MOVD step_args+0(R9), R0
	MOVD step_args+8(R9), R1
	MOVD step_args+16(R9), R2
	MOVD step_args+24(R9), R3
	MOVD step_args+32(R9), R4
	MOVD step_args+40(R9), R5
	SVC
	MOVD  R0, step_result(R9)
	CBZ   R0, next
	CMP   R9, R10
	BEQ   parent
	CMP   $SYS_clone, R8
	BEQ   exit
	CMP   $0, R0
	BGT   next
	MOVBU step_optional(R9), R0
	CBZ   R0, exit

next:
	ADD $step__size, R9
	B   call

exit:
	MOVD $SYS_exit, R8
	MOVD $127, R0
	SVC
	B    exit

parent:
	RET
