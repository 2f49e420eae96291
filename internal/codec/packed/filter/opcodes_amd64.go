//go:build !purego

package filter

import "golang.org/x/sys/cpu"

func findOpcodes(found *opcodes, code []byte) int {
	if cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasPOPCNT {
		return findOpcodesAVX2(found, code)
	}
	return findOpcodesPlainly(found, code)
}

// findOpcodesAVX2 is findOpcodesPlainly, a group at a time. code must hold at least one group.
//
//go:noescape
func findOpcodesAVX2(found *opcodes, code []byte) int
