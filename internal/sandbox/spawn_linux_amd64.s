#include "go_asm.h"
#include "textflag.h"

#define SYS_clone 56
#define SYS_exit 60

// The child shares the caller's stack, so nothing here may touch it.
// R12 is the current step and R13 the first.

// func runSteps(steps *step)
TEXT ·runSteps(SB), NOSPLIT|NOFRAME, $0-8
	MOVQ steps+0(FP), R12
	MOVQ R12, R13

call:
	MOVQ step_trap(R12), AX
	MOVQ step_args+0(R12), DI
	MOVQ step_args+8(R12), SI
	MOVQ step_args+16(R12), DX
	MOVQ step_args+24(R12), R10
	MOVQ step_args+32(R12), R8
	MOVQ step_args+40(R12), R9
	SYSCALL
	MOVQ  AX, step_result(R12)
	TESTQ AX, AX
	JZ    next
	CMPQ  R12, R13
	JEQ   parent
	CMPQ  step_trap(R12), $SYS_clone
	JEQ   exit
	TESTQ AX, AX
	JGT   next
	CMPB  step_optional(R12), $0
	JEQ   exit

next:
	ADDQ $step__size, R12
	JMP  call

exit:
	MOVQ $SYS_exit, AX
	MOVQ $127, DI
	SYSCALL
	JMP  exit

parent:
	RET
