//go:build !purego

#include "textflag.h"

// FILL sets every byte of a vector, given by both of its names.
#define FILL(value, x, y) \
	MOVL         $value, AX \
	VMOVD        AX, x      \
	VPBROADCASTB x, y

// MATCH sets a bit in out for each of 32 places where isOpcode holds.
#define MATCH(at, out) \
	VMOVDQU   at(SI), Y0         \
	VPAND     (at+1)(SI), Y6, Y1 \
	VPCMPEQB  Y1, Y7, Y1         \
	VPAND     Y0, Y4, Y2         \
	VPCMPEQB  Y2, Y5, Y2         \
	VPAND     Y1, Y2, Y1         \
	VPCMPEQB  Y0, Y3, Y0         \
	VPOR      Y0, Y1, Y0         \
	VPMOVMSKB Y0, out

// TAKE moves the lowest bit of AX to the list. With none left it writes a number that is not counted.
#define TAKE(at) \
	TZCNTQ AX, DX     \
	ADDL   R8, DX     \
	MOVW   DX, at(DI) \
	BLSRQ  AX, AX

// func findOpcodesAVX2(found *opcodes, code []byte) int
TEXT ·findOpcodesAVX2(SB), NOSPLIT, $0-40
	MOVQ found+0(FP), R9
	MOVQ code_base+8(FP), SI
	MOVQ code_len+16(FP), CX
	DECQ CX                  // the last byte is only ever a second byte
	XORL R8, R8              // the group's place in code
	XORL BX, BX              // the count
	FILL(0xE8, X3, Y3)
	FILL(0xF0, X4, Y4)
	FILL(0x80, X5, Y5)
	FILL(0xC7, X6, Y6)
	FILL(0x05, X7, Y7)

group:
	PREFETCHT0 2048(SI)
	MATCH(0, AX)
	MATCH(32, DX)
	SHLQ    $32, DX
	ORQ     DX, AX
	LEAQ    (R9)(BX*2), DI
	POPCNTQ AX, DX
	ADDQ    DX, BX

	// Few groups have more than four, so the processor predicts this loop.
four:
	TAKE(0)
	TAKE(2)
	TAKE(4)
	TAKE(6)
	ADDQ  $8, DI
	TESTQ AX, AX
	JNZ   four

	ADDQ $64, SI
	ADDQ $64, R8
	CMPQ R8, CX
	JLT  group

	VZEROUPPER
	MOVQ BX, ret+32(FP)
	RET
