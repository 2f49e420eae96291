package filter

const (
	// group is how many bytes are searched for opcodes in one step.
	group = 64
	// stretch is how many are searched before their operands are moved. It fits the nearest cache.
	stretch = 64 * group
	// reach is how far an operand can end beyond its opcode's first byte.
	reach = 5
)

// opcodes has room for every place in a stretch, and for the few more that findOpcodes may scribble on.
type opcodes [stretch + 8]uint16

// isOpcode reports whether two bytes look like the start of a call, or of an
// instruction that has an operand relative to RIP (LEA, MOV, CMP and their neighbours).
// A wrong guess costs a few bytes and does no other harm.
func isOpcode(first, second byte) bool {
	return first == 0xE8 || first&0xF0 == 0x80 && second&0xC7 == 0x05
}

// moveAMD64 turns the distances in calls and RIP-relative operands into
// places, or back, so that all uses of one target look alike.
//
// Both directions find the same operands: what looks like an opcode inside
// an operand is passed over, and no other byte changes.
func moveAMD64(code []byte, offset uint32, way direction) {
	var found opcodes
	searched := max(len(code)-reach, 0) &^ (group - 1)
	next := 0 // the end of the last operand
	for start := 0; start < searched; start += stretch {
		count := findOpcodes(&found, code[start:min(start+stretch, searched)+1])
		next = moveOperands(code[start:], found[:count], next, way*(offset+uint32(start)), way) - stretch
	}
}

// moveOperands adds to the operand of each opcode from next on. It returns where the last one ends.
func moveOperands(code []byte, found []uint16, next int, base uint32, way direction) int {
	for _, place := range found {
		at := int(place)
		if at < next {
			continue
		}
		// Bit 6 is set in a call, which has no second byte before its operand.
		next = at + 6 - int(code[at]>>6&1)
		operand := code[next-4 : next : next]
		store(operand, load(operand)+base+way*uint32(next))
	}
	return next
}

// findOpcodesPlainly lists where isOpcode holds in code, which is whole groups and one more byte, and counts them.
func findOpcodesPlainly(found *opcodes, code []byte) int {
	count := 0
	for at := range len(code) - 1 {
		if isOpcode(code[at], code[at+1]) {
			found[count] = uint16(at)
			count++
		}
	}
	return count
}
