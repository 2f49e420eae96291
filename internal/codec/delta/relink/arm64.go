package relink

// Each instruction is known by the bits under its mask.
const (
	branchMask, branchBits       = 0x7C000000, 0x14000000 // B and BL
	adrpMask, adrpBits           = 0x9F000000, 0x90000000
	addMask, addBits             = 0xFFC00000, 0x91000000 // of a constant, to 64 bits
	loadStoreMask, loadStoreBits = 0x3B000000, 0x39000000 // with an unsigned offset
)

// The fields of those instructions.
const (
	// A branch has a signed count of instructions in its low bits. With linkBit it is a call.
	branchFieldBits = 26
	branchField     = 1<<branchFieldBits - 1
	linkBit         = 1 << 31

	// ADRP has a count of pages, in two parts.
	pageBits                    = 12
	adrpLowBits, adrpLowShift   = 2, 29
	adrpHighBits, adrpHighShift = 19, 5
	adrpLowField                = 1<<adrpLowBits - 1
	adrpHighField               = 1<<adrpHighBits - 1

	// The instruction after it has the offset in that page. A load or store counts it in units of its own width.
	inPageField    = 1<<pageBits - 1
	inPageShift    = 10
	loadWidthShift = 30
)

// shortBranch is the longest that is taken to stay inside its function, unless it is a call.
const shortBranch = 4 << 10

// arm64References finds calls, long branches, and each ADRP that has an ADD, load or store after it.
func (s *source) arm64References(found []reference, low, high, toBlock int) []reference {
	code := s.data[:high]
	for at := alignUp(low, wordSize); at+wordSize <= len(code); at += wordSize {
		op := le.Uint32(code[at:])
		if op&branchMask != branchBits && op&adrpMask != adrpBits {
			continue
		}
		here := s.address + uint32(at)
		address, f := loadARM64(code[at:], here)
		isShort := f == formBranch && op&linkBit == 0 && address-here+shortBranch <= 2*shortBranch
		if f != formNone && !isShort {
			found = append(found, reference{int32(at + toBlock), address, f})
		}
	}
	return found
}

// loadARM64 returns the address in the instruction that starts code and is loaded here, if it has one.
func loadARM64(code []byte, here uint32) (uint32, form) {
	op := le.Uint32(code)
	if op&branchMask == branchBits {
		const unused = 32 - branchFieldBits
		return here + uint32(int32(op<<unused)>>unused)*wordSize, formBranch
	}
	if op&adrpMask != adrpBits || len(code) < 2*wordSize {
		return 0, formNone
	}
	use := le.Uint32(code[wordSize:])
	if use&addMask != addBits && use&loadStoreMask != loadStoreBits {
		return 0, formNone
	}
	pages := ((op>>adrpHighShift)&adrpHighField)<<adrpLowBits | (op>>adrpLowShift)&adrpLowField
	inPage := ((use >> inPageShift) & inPageField) << scaleOf(use)
	return (here>>pageBits+pages)<<pageBits + inPage, formPage
}

func scaleOf(use uint32) uint32 {
	if use&loadStoreMask == loadStoreBits {
		return use >> loadWidthShift
	}
	return 0
}

func storeARM64(code []byte, start uint32, references []reference) {
	for _, r := range references {
		switch r.form {
		case formBranch:
			storeBranch(code[r.at:], start+uint32(r.at), r.address)
		case formPage:
			storePage(code[r.at:], start+uint32(r.at), r.address)
		}
	}
}

func storeBranch(field []byte, here, address uint32) {
	le.PutUint32(field, le.Uint32(field)&^branchField|((address-here)/wordSize)&branchField)
}

func storePage(field []byte, here, address uint32) {
	const pageFields = adrpLowField<<adrpLowShift | adrpHighField<<adrpHighShift
	adrp, use := le.Uint32(field), le.Uint32(field[wordSize:])
	pages := address>>pageBits - here>>pageBits
	low := pages & adrpLowField
	high := (pages >> adrpLowBits) & adrpHighField
	le.PutUint32(field, adrp&^pageFields|low<<adrpLowShift|high<<adrpHighShift)
	inPage := (address & inPageField) >> scaleOf(use)
	le.PutUint32(field[wordSize:], use&^(inPageField<<inPageShift)|inPage<<inPageShift)
}
