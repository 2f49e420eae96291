package delta

import "math/bits"

// A reference is one of these bytes, and then a 32-bit distance from its own end.
const (
	opcodeCall = 0xE8
	opcodeJump = 0xE9
	// modRMRelative is the ModRM byte of a RIP-relative operand, under modRMMask, which leaves out the register.
	modRMRelative = 0x05
	modRMMask     = 0xC7
	// callOrJumpMask leaves out the bit in which the two opcodes differ.
	callOrJumpMask = 0xFE

	referenceSize = 5
	// shortJump is the longest that is taken to stay inside its function, which moved as one.
	shortJump = 4 << 10
)

// ripOpcodes are the opcode bytes after which Go's compiler uses RIP-relative operands.
var ripOpcodes = [256]bool{
	0x03: true,             // ADD
	0x2B: true,             // SUB
	0x10: true, 0x11: true, // MOVUPS, MOVSS and MOVSD
	0x39: true, 0x3B: true, // CMP
	0x63: true,                         // MOVSXD
	0x6F: true,                         // MOVDQA and MOVDQU
	0x80: true, 0x81: true, 0x83: true, // CMP and arithmetic, with a constant
	0x87: true,                         // XCHG
	0x88: true, 0x89: true, 0x8B: true, // MOV
	0x8D: true,             // LEA
	0xB6: true, 0xB7: true, // MOVZX
	0xC6: true, 0xC7: true, // MOV of a constant
}

// referenceStarts sets the top bit of each of eight bytes that may start a reference.
func referenceStarts(eight uint64) uint64 {
	callsAndJumps := zeroBytes((eight & (callOrJumpMask * eachByte)) ^ (opcodeCall * eachByte))
	operands := zeroBytes((eight & (modRMMask * eachByte)) ^ (modRMRelative * eachByte))
	return callsAndJumps | operands
}

// amd64 moves the targets of calls, jumps and RIP-relative operands. It does not
// disassemble: bytes that only look like one are put right by a patch.
// out is a copy of old, which was at the address oldAt and has itself moved by ownShift.
func (p *predictor) amd64(out, old []byte, oldAt int, ownShift int32) {
	next := 1 // references do not overlap, and an operand has an opcode before it
	for word := 0; word+8 <= len(old); word += 8 {
		for starts := referenceStarts(le.Uint64(old[word:])); starts != 0; starts &= starts - 1 {
			i := word + bits.TrailingZeros64(starts)/8
			if i < next || i+referenceSize > len(old) {
				continue
			}
			if isOperand := old[i] < opcodeCall; isOperand && !ripOpcodes[old[i-1]] {
				continue
			}
			distance := int32(le.Uint32(old[i+1:]))
			address := oldAt + i + referenceSize + int(distance)
			if !p.inImage(address) {
				continue
			}
			next = i + referenceSize
			if old[i] == opcodeJump && -shortJump <= distance && distance <= shortJump {
				continue
			}
			le.PutUint32(out[i+1:], uint32(distance+p.addresses.shiftAt(address)-ownShift))
		}
	}
}
