package relink

import "math/bits"

// A reference is one of these bytes, and then a 32-bit distance from its own end.
const (
	opcodeCall = 0xE8
	// callOrJumpMask leaves out the bit in which a jump's opcode differs from a call's.
	callOrJumpMask = 0xFE
	// modRMRelative is the ModRM byte of a RIP-relative operand, under modRMMask, which leaves out the register.
	modRMRelative = 0x05
	modRMMask     = 0xC7
)

const (
	functionAlignment = 16
	// beforeDuffCall ends the instruction that Go puts before a call into the middle of a function.
	beforeDuffCall = 0xF024
	// lookBehind is how many bytes before a distance are looked at.
	lookBehind = 3
)

// ripOpcodes are the opcode bytes after which compilers use RIP-relative operands.
var ripOpcodes = [256]bool{
	0x01: true, 0x03: true, 0x2B: true, // ADD and SUB
	0x10: true, 0x11: true, 0x28: true, // MOVUPS, MOVSS, MOVSD and MOVAPS
	0x2E: true, 0x58: true, 0x59: true, // UCOMISD, ADDSD and MULSD
	0x39: true, 0x3B: true, // CMP
	0x63: true,             // MOVSXD
	0x6F: true, 0x7E: true, // MOVDQA, MOVDQU and MOVQ
	0x80: true, 0x81: true, 0x83: true, // CMP and arithmetic, with a constant
	0x87: true,                         // XCHG
	0x88: true, 0x89: true, 0x8B: true, // MOV
	0x8D: true,             // LEA
	0xB6: true, 0xB7: true, // MOVZX
	0xC6: true, 0xC7: true, // MOV of a constant
	0xFF: true, // INC, DEC, and an indirect call or jump
}

// eachByte repeats a byte through a 64-bit word, when multiplied by it.
const eachByte = 0x0101010101010101

// markersIn sets a bit for each of eight bytes that a distance may follow.
func markersIn(eight uint64) uint64 {
	const (
		low    = 0x7F * eachByte
		gather = 0x0002040810204081 // brings the top bit of every byte into the top byte
	)
	call := eight ^ opcodeCall*eachByte
	operand := eight ^ modRMRelative*eachByte
	// In each of these, the top bit of a byte is set if that byte differs under the mask.
	call |= call&(callOrJumpMask*eachByte&low) + low
	operand |= operand&(modRMMask*eachByte&low) + low
	return (^(call & operand) &^ low) * gather >> 56
}

// stretch is how many bytes are searched for markers at once.
const stretch = 64

func markersInStretch(code *[stretch]byte) uint64 {
	return markersIn(le.Uint64(code[0:])) | markersIn(le.Uint64(code[8:]))<<8 |
		markersIn(le.Uint64(code[16:]))<<16 | markersIn(le.Uint64(code[24:]))<<24 |
		markersIn(le.Uint64(code[32:]))<<32 | markersIn(le.Uint64(code[40:]))<<40 |
		markersIn(le.Uint64(code[48:]))<<48 | markersIn(le.Uint64(code[56:]))<<56
}

// markersFrom sets a bit for each of the first bytes of code that is a marker, up to a stretch of them.
func markersFrom(code []byte, count int) uint64 {
	if count >= stretch {
		return markersInStretch((*[stretch]byte)(code))
	}
	var padded [stretch]byte
	copy(padded[:], code[:count])
	return markersInStretch(&padded)
}

// amd64References finds calls, jumps and RIP-relative operands. It does not disassemble: bytes that only look
// like one are put right by a patch. It is strict, since in a large program a quarter of all distances lead somewhere.
func (s *source) amd64References(found []reference, low, high, toBlock int) []reference {
	code, codeStart, span := s.data, s.address, s.image.span
	next := max(low, lookBehind) // references do not overlap
	for start := next; start+wordSize <= high; start += stretch {
		for markers := markersFrom(code[start-1:], high-wordSize+1-start); markers != 0; markers &= markers - 1 {
			at := start + bits.TrailingZeros64(markers)
			around := (*[lookBehind + wordSize]byte)(code[at-lookBehind : at+wordSize])
			marker, opcode, distance := around[lookBehind-1], around[lookBehind-2], le.Uint32(around[lookBehind:])
			place := uint32(at) + wordSize + distance
			address := codeStart + place

			isCall := one(marker >= opcodeCall)
			isEntry := one(address%functionAlignment == 0) | one(le.Uint16(around[:]) == beforeDuffCall)
			call := isCall & isEntry & one(place < uint32(len(code)))
			operand := one(ripOpcodes[opcode]) & one(address < span) &^ isCall
			if call|operand != 0 && at >= next && !isPadding(distance) {
				found = append(found, reference{int32(at + toBlock), address, formRelative})
				next = at + wordSize + 1
			}
		}
	}
	return found
}

// isPadding reports whether a distance is more likely the zeros of a small constant, and the next instruction.
func isPadding(distance uint32) bool {
	return distance&0xFFFF == 0 || distance&0xFFFF00 == 0 && distance > 0xFF
}

// one returns 1 if a condition holds, and 0 if not. It compiles to no branch, which here could not be predicted.
func one(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func storeAMD64(code []byte, start uint32, references []reference) {
	for _, r := range references {
		le.PutUint32(wordAt(code, int(r.at)), r.address-(start+uint32(r.at)+wordSize))
	}
}
