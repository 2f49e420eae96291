package relink

import "github.com/planton-mirror/planton-mirror/internal/codec/delta/align"

// A patch adds a difference to the 32-bit word at any place in a block.

// newBlockBuffer leaves room for a patch that starts at the block's last byte.
func newBlockBuffer(size int) []byte { return make([]byte, size, size+wordSize) }

// wordAt returns the word at a place in a block's buffer.
func wordAt(buffer []byte, at int) []byte { return buffer[at : at+wordSize] }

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
func patch(buffer []byte, r *recipe) error {
	gaps := &r.streams[streamPatchGaps]
	for at := 0; len(gaps.data) > 0; at += wordSize {
		at += gaps.upTo(len(buffer) - 1 - at)
		if gaps.bad {
			return errDamaged
		}
		word := wordAt(buffer, at)
		le.PutUint32(word, le.Uint32(word)+r.streams[streamPatches].difference())
	}
	return nil
}
