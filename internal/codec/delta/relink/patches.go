package relink

import (
	"slices"

	"github.com/planton-mirror/planton-mirror/internal/codec/delta/align"
)

// A patch adds a difference to the 32-bit word at any place in a block.

// buffer is memory for one block after another. It has room for a patch that starts at the last byte.
type buffer []byte

func (b *buffer) resize(size int) []byte {
	*b = slices.Grow((*b)[:0], size+wordSize)[:size]
	return *b
}

func (b *buffer) fill(content []byte) []byte {
	copy(b.resize(len(content)), content)
	return *b
}

// wordAt returns the word at a place in a block's buffer.
func wordAt(data []byte, at int) []byte { return data[at : at+wordSize] }

// writePatches adds the patches that turn one block's buffer into another.
func writePatches(r *recipe, predicted, actual []byte) {
	size := len(actual)
	clear(wordAt(predicted, size))
	clear(wordAt(actual, size))
	for done := 0; done < size; {
		at := done + align.CommonPrefix(predicted[done:], actual[done:])
		if at == size {
			return
		}
		r.streams[streamPatchGaps].putCount(at - done)
		r.streams[streamPatches].putDifference(le.Uint32(wordAt(actual, at)) - le.Uint32(wordAt(predicted, at)))
		done = at + wordSize
	}
}

// patch applies a recipe's patches to the buffer of its block.
func patch(data []byte, r *recipe) error {
	gaps := &r.streams[streamPatchGaps]
	for at := 0; len(gaps.data) > 0; at += wordSize {
		at += gaps.upTo(len(data) - 1 - at)
		if gaps.bad {
			return errDamaged
		}
		word := wordAt(data, at)
		le.PutUint32(word, le.Uint32(word)+r.streams[streamPatches].difference())
	}
	return nil
}
