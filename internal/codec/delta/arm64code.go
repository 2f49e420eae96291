package delta

// arm64Size is the size of every instruction.
const arm64Size = 4

// Each instruction is known by the bits under its mask.
const (
	blMask, blBits               = 0xFC000000, 0x94000000
	adrpMask, adrpBits           = 0x9F000000, 0x90000000
	addMask, addBits             = 0xFFC00000, 0x91000000 // of a constant, to 64 bits
	loadStoreMask, loadStoreBits = 0x3B000000, 0x39000000 // with an unsigned offset
)

// The fields of those instructions.
const (
	// BL has a signed count of instructions in its low bits.
	blFieldBits = 26
	blField     = 1<<blFieldBits - 1

	// ADRP has a signed count of pages, in two parts.
	adrpPageBits                = 12
	adrpLowBits, adrpLowShift   = 2, 29
	adrpHighBits, adrpHighShift = 19, 5
	adrpLowField                = 1<<adrpLowBits - 1
	adrpHighField               = 1<<adrpHighBits - 1

	// The instruction after it has the offset in that page. A load or store counts it in units of its own width.
	inPageField    = 1<<adrpPageBits - 1
	inPageShift    = 10
	loadWidthShift = 30
)

// arm64 moves the targets of BL, and of ADRP with the ADD, load or store after it.
// code was at the address oldAt, and is now at newAt.
func (p *predictor) arm64(code []byte, oldAt, newAt int) {
	if oldAt%arm64Size != 0 || newAt%arm64Size != 0 {
		return
	}
	for i := 0; i+arm64Size <= len(code); i += arm64Size {
		switch op := le.Uint32(code[i:]); {
		case op&blMask == blBits:
			address := oldAt + i + signExtend(op, blFieldBits)*arm64Size
			if p.inImage(address) {
				distance := address + int(p.addresses.shiftAt(address)) - (newAt + i)
				le.PutUint32(code[i:], blBits|(uint32(distance)/arm64Size)&blField)
			}
		case op&adrpMask == adrpBits && i+2*arm64Size <= len(code):
			p.arm64Pair(code[i:i+2*arm64Size], oldAt+i, newAt+i)
		}
	}
}

// arm64Pair moves the address that an ADRP and the next instruction make up, if they do.
func (p *predictor) arm64Pair(pair []byte, oldAt, newAt int) {
	adrp, use := le.Uint32(pair), le.Uint32(pair[arm64Size:])
	var scale uint32
	switch {
	case use&loadStoreMask == loadStoreBits:
		scale = use >> loadWidthShift
	case use&addMask != addBits:
		return
	}
	page := oldAt>>adrpPageBits + adrpPages(adrp)
	inPage := ((use >> inPageShift) & inPageField) << scale
	address := page<<adrpPageBits + int(inPage)
	if !p.inImage(address) {
		return
	}
	address += int(p.addresses.shiftAt(address))
	le.PutUint32(pair, withADRPPages(adrp, address>>adrpPageBits-newAt>>adrpPageBits))
	inPage = (uint32(address) & inPageField) >> scale
	le.PutUint32(pair[arm64Size:], use&^(inPageField<<inPageShift)|inPage<<inPageShift)
}

func adrpPages(adrp uint32) int {
	low := (adrp >> adrpLowShift) & adrpLowField
	high := (adrp >> adrpHighShift) & adrpHighField
	return signExtend(high<<adrpLowBits|low, adrpHighBits+adrpLowBits)
}

func withADRPPages(adrp uint32, pages int) uint32 {
	const fields = adrpLowField<<adrpLowShift | adrpHighField<<adrpHighShift
	low := uint32(pages) & adrpLowField
	high := (uint32(pages) >> adrpLowBits) & adrpHighField
	return adrp&^fields | low<<adrpLowShift | high<<adrpHighShift
}

// signExtend reads the low bits of value as a signed number.
func signExtend(value uint32, bits int) int { return int(int32(value<<(32-bits)) >> (32 - bits)) }
