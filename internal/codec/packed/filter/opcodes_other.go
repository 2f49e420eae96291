//go:build !amd64 || purego

package filter

func findOpcodes(found *opcodes, code []byte) int { return findOpcodesPlainly(found, code) }
