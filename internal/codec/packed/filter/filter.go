// Package filter rewrites parts of a program, in place, so that they compress better.
//
// A filter keeps the length of its input, and can be undone whatever that input is.
// The filters are part of the packed format: a change to one is a new filter.
package filter

import "encoding/binary"

// Kind names a filter in a stream.
type Kind byte

// The filters, by their numbers in the format.
const (
	None        Kind = iota
	AMD64            // machine code
	ARM64            // machine code
	FuncIndex        // the index of Go's function table
	Funcs            // the records of Go's function table, from the start of one
	Relocations      // 64-bit ELF relocations with addends
	kinds
)

const (
	funcIndexRow  = 8
	relocationRow = 24
)

// Known reports whether k is one of the filters.
func (k Kind) Known() bool { return k < kinds }

// Apply filters data, which is at an offset in its file.
func (k Kind) Apply(data []byte, offset int64) {
	switch k {
	case AMD64:
		moveAMD64(data, uint32(offset), forward)
	case ARM64:
		moveARM64(data, uint32(offset), forward)
	case FuncIndex:
		subtractRows(data, funcIndexRow)
	case Funcs:
		walkFuncs(data, forward)
	case Relocations:
		subtractRows(data, relocationRow)
	}
}

// Undo restores what [Kind.Apply] was given.
func (k Kind) Undo(data []byte, offset int64) {
	switch k {
	case AMD64:
		moveAMD64(data, uint32(offset), backward)
	case ARM64:
		moveARM64(data, uint32(offset), backward)
	case FuncIndex:
		addRows(data, funcIndexRow)
	case Funcs:
		walkFuncs(data, backward)
	case Relocations:
		addRows(data, relocationRow)
	}
}

// direction is 1 or -1, so that one multiplication serves both ways without a branch.
type direction = uint32

const (
	forward  direction = 1
	backward direction = 1<<32 - 1
)

func load(b []byte) uint32 { return binary.LittleEndian.Uint32(b) }

func store(b []byte, word uint32) { binary.LittleEndian.PutUint32(b, word) }
