package relink

// In data, a marked word is an offset unless it is 0 or -1, which stand for nothing.
// Any other aligned pair of words that holds an address in the image is taken for a pointer.

func isOffset(word uint32) bool { return word+1 > 1 }

func (s *source) dataReferences(found []reference, low, high, toBlock int) []reference {
	im := s.image
	for at := alignUp(low, wordSize); at+wordSize <= high; at += wordSize {
		f := s.marks.at(at)
		if f != formNone {
			word := le.Uint32(s.data[at:])
			if isOffset(word) {
				found = append(found, reference{int32(at + toBlock), im.anchors[f] + word, f})
			}
			continue
		}
		if at%pointerSize != 0 || at+pointerSize > high || s.marks.pair(at) != 0 {
			continue
		}
		address := le.Uint64(s.data[at:]) - im.origin
		if address < uint64(im.span) {
			found = append(found, reference{int32(at + toBlock), uint32(address), formPointer})
		}
		at += wordSize
	}
	return found
}

func alignUp(at, size int) int { return (at + size - 1) &^ (size - 1) }

// moveData moves what dataReferences would find in out, which is a copy from a place in the base's region.
// It makes no list of them, since a third of the time that a delta takes to apply is spent here.
func (p *predictor) moveData(out []byte, base *source, from int) {
	first := alignUp(from, pointerSize)
	if first-from >= wordSize {
		p.moveLoneWord(out, first-wordSize-from, base.marks.at(first-wordSize))
	}
	out = out[min(first-from, len(out)):]
	whole := len(out) &^ (pointerSize - 1)
	p.movePairs(out[:whole], base.marks[min(first/pointerSize, len(base.marks)):])
	p.moveLoneWord(out, whole, base.marks.at(first+whole))
}

// moveLoneWord moves an offset whose neighbour was not copied with it.
func (p *predictor) moveLoneWord(out []byte, at int, f form) {
	if f == formNone || at+wordSize > len(out) || !isOffset(le.Uint32(out[at:])) {
		return
	}
	address := p.layout.base.anchors[f] + le.Uint32(out[at:])
	le.PutUint32(out[at:], address+p.addresses.shiftAt(address)-p.layout.target.anchors[f])
}

// movePairs spells out each look-up, since a function that held one would not be inlined.
func (p *predictor) movePairs(out []byte, marks marks) {
	from, to, addresses := &p.layout.base, &p.layout.target, p.addresses
	for at := 0; at+pointerSize <= len(out); at += pointerSize {
		pair := (*[pointerSize]byte)(out[at : at+pointerSize])
		mark := marks.pair(at)
		if mark == 0 {
			address := le.Uint64(pair[:]) - from.origin
			if address >= uint64(from.span) {
				continue
			}
			shift := addresses.quickShiftAt(uint32(address))
			if shift == mixed {
				shift = addresses.shiftAt(uint32(address))
			}
			le.PutUint64(pair[:], to.origin+uint64(uint32(address)+shift))
			continue
		}
		word, f := le.Uint32(pair[:]), form(mark&markMask)
		if f != formNone && isOffset(word) {
			address := from.anchors[f] + word
			shift := addresses.quickShiftAt(address)
			if shift == mixed {
				shift = addresses.shiftAt(address)
			}
			le.PutUint32(pair[:], address+shift-to.anchors[f])
		}
		word, f = le.Uint32(pair[wordSize:]), form(mark>>markBits)
		if f != formNone && isOffset(word) {
			address := from.anchors[f] + word
			shift := addresses.quickShiftAt(address)
			if shift == mixed {
				shift = addresses.shiftAt(address)
			}
			le.PutUint32(pair[wordSize:], address+shift-to.anchors[f])
		}
	}
}
