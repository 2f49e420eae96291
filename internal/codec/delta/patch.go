package delta

import "encoding/binary"

// wordSize is the width of what one patch corrects.
const wordSize = 4

// A patch adds a difference to one word of the prediction. Its symbol says which:
const (
	symbolValue  = 0                         // the next in streamValues, which is then remembered
	symbolAnchor = 1                         // from here on: the word is an offset from that anchor
	symbolRecent = symbolAnchor + maxAnchors // from here on: the difference that is remembered in that slot
	symbolCount  = 256
)

// recentValues remembers differences in a block. Each has one slot, so it keeps one symbol, which compresses well.
type recentValues [symbolCount]int32

func slotOf(difference int32) byte {
	const goldenRatio32 = 0x9E3779B1
	hash := (uint32(difference) * goldenRatio32) >> 16
	return byte(symbolRecent + hash%(symbolCount-symbolRecent))
}

// newBlockBuffer leaves room for a patch that starts at the block's last byte.
func newBlockBuffer(size int) []byte { return make([]byte, size+wordSize) }

// appendPatches adds the patches that turn the prediction of the block at start into the truth.
func (p *predictor) appendPatches(s *streams, predicted, actual []byte, size, start int) {
	patches, values := s[streamPatches], s[streamValues]
	var recent recentValues
	for done := 0; done < size; {
		at := done + commonPrefix(predicted[done:size], actual[done:size])
		if at == size {
			break
		}
		if !p.isUnaligned(start + at) {
			at = max(at&^(wordSize-1), done)
		}
		word := le.Uint32(predicted[at:])
		difference := int32(le.Uint32(actual[at:]) - word)
		symbol := slotOf(difference)
		switch anchor := p.anchorFor(word, difference); {
		case anchor >= 0:
			symbol = byte(symbolAnchor + anchor)
		case recent[symbol] != difference:
			recent[symbol] = difference
			values = appendSigned(values, difference)
			symbol = symbolValue
		}
		patches = appendNumbers(patches, at-done)
		patches = append(patches, symbol)
		done = at + wordSize
	}
	s[streamPlan] = appendNumbers(s[streamPlan], len(patches)-len(s[streamPatches]), len(values)-len(s[streamValues]))
	s[streamPatches], s[streamValues] = patches, values
}

// anchorFor returns the first anchor from which word, as an offset, has changed by difference. It is -1 if none has.
func (p *predictor) anchorFor(word uint32, difference int32) int {
	for i, anchor := range p.layout.anchors {
		if p.offsetShift(anchor, word) == difference {
			return i
		}
	}
	return -1
}

// isUnaligned reports whether an offset in the target is in code whose operands may start at any byte.
func (p *predictor) isUnaligned(offset int) bool {
	for _, s := range p.layout.target {
		if s.kind == amd64Code && s.holds(offset) {
			return true
		}
	}
	return false
}

// applyPatches corrects the first size bytes of a block's buffer. It reports false if the patches make no sense.
func (p *predictor) applyPatches(buffer []byte, size int, b block) bool {
	const varintContinues = 0x80
	var recent recentValues
	values := numbers{data: b.values}
	for at, patches := 0, b.patches; len(patches) > 0; at += wordSize {
		gap, width := uint64(patches[0]), 1
		if gap >= varintContinues {
			gap, width = binary.Uvarint(patches)
		}
		if width <= 0 || width >= len(patches) || gap >= blockSize || at+int(gap) >= size {
			return false
		}
		at += int(gap)
		symbol := int(patches[width])
		patches = patches[width+1:]

		word := le.Uint32(buffer[at:])
		difference := recent[symbol]
		switch {
		case symbol == symbolValue:
			difference = values.signed()
			recent[slotOf(difference)] = difference
		case symbol < symbolRecent && symbol-symbolAnchor < len(p.layout.anchors):
			difference = p.offsetShift(p.layout.anchors[symbol-symbolAnchor], word)
		}
		le.PutUint32(buffer[at:], word+uint32(difference))
	}
	return true
}
