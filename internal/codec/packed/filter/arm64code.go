package filter

// The bits that tell an instruction, and their values.
const (
	blMask, blBits     = 0xFC000000, 0x94000000
	adrpMask, adrpBits = 0x9F000000, 0x90000000
	pageShift          = 12
)

// moveARM64 turns the distances in BL and ADRP into places, or back, so that all uses of one target look alike.
func moveARM64(code []byte, offset uint32, way direction) {
	for ; len(code) >= 4; code, offset = code[4:], offset+4 {
		word := load(code)
		switch {
		case word&blMask == blBits:
			target := word + way*(offset/4)
			store(code, blBits|target&^blMask)
		case word&adrpMask == adrpBits:
			store(code, withPage(word, pageOf(word)+way*(offset>>pageShift)))
		}
	}
}

// ADRP has the low 2 bits of its page at bit 29, and the other 19 at bit 5.
const (
	lowPageAt, lowPageMask   = 29, 1<<2 - 1
	highPageAt, highPageMask = 5, 1<<19 - 1
)

func pageOf(word uint32) uint32 {
	return word>>lowPageAt&lowPageMask | word>>highPageAt&highPageMask<<2
}

func withPage(word, page uint32) uint32 {
	word &^= lowPageMask<<lowPageAt | highPageMask<<highPageAt
	return word | page&lowPageMask<<lowPageAt | page>>2&highPageMask<<highPageAt
}
