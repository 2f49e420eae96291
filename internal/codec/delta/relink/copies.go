package relink

import "github.com/planton-mirror/planton-mirror/internal/codec/delta/align"

// A block is a copy, and then any number of turns. Each is some literals, a source, and a copy from there.
// The last copy has no length: it runs to the end of the block.
//
// A source's symbol below recentCount is a recent offset, from which streamJumps has the difference. The others are:
const (
	// sourceMove is the offset of a move of the address map. streamMoveSteps counts to it from the last such.
	sourceMove = recentCount + iota
	// sourceWholeMove is the same, and the copy's end is counted from the move's.
	sourceWholeMove
)

// sources is what the copies of a block remember about those before them.
type sources struct {
	addresses *addressMap
	// The addresses of the region in the base and in the target.
	from, to uint32
	offsets  recent
	move     int
}

func (p *predictor) newSources(b block, firstOffset uint32) sources {
	s := sources{
		addresses: p.addresses,
		from:      p.layout.base.regions[b.region].address,
		to:        p.layout.target.regions[b.region].address,
	}
	s.offsets[0] = firstOffset
	s.move = s.addresses.find(s.from + uint32(b.start) + firstOffset)
	return s
}

func (s *sources) offsetOf(move int) uint32 { return s.to - s.from - s.addresses.moves[move].shift }

// follow makes a move's offset the latest.
func (s *sources) follow(move int) {
	s.move = move
	offset := s.offsetOf(move)
	nearest := 0
	for i, known := range s.offsets {
		if known == offset {
			nearest = i
			break
		}
	}
	s.offsets.step(nearest, offset-s.offsets[nearest], 0)
}

// restOfMove returns how much of the last move lies after the source of a place in the region.
func (s *sources) restOfMove(at int) uint32 {
	return s.addresses.end(s.move) - (s.from + uint32(at) + s.offsets[0])
}

// read takes the next source from a recipe, and returns its symbol. Its offset is then the latest.
func (s *sources) read(r *recipe) byte {
	symbol := r.streams[streamSources].symbol()
	if symbol < recentCount {
		s.offsets.step(int(symbol), r.streams[streamJumps].difference(), 0)
		return symbol
	}
	move := int(uint32(s.move) + r.streams[streamMoveSteps].difference())
	if symbol > sourceWholeMove || move >= len(s.addresses.moves) {
		r.streams[streamSources].fail()
		return 0
	}
	s.follow(move)
	return symbol
}

// write adds the source of a copy at a place in the region, and returns its symbol.
func (s *sources) write(r *recipe, at int, c align.Copy) byte {
	const preferMove = 3 // in bits
	offset := uint32(c.From - at)
	nearest := s.offsets.nearest(offset)
	jump := offset - s.offsets[nearest]
	move := s.addresses.find(s.from + uint32(c.From+c.Length/2))
	step := uint32(move - s.move)
	if s.offsetOf(move) != offset || bitsOf(step) > bitsOf(jump)+preferMove {
		s.offsets.step(nearest, jump, 0)
		r.streams[streamJumps].putDifference(jump)
		r.streams[streamSources].putSymbol(byte(nearest))
		return byte(nearest)
	}
	s.follow(move)
	symbol := byte(sourceMove)
	if bitsOf(uint32(c.Length)-s.restOfMove(at)) < bitsOf(uint32(c.Length)) {
		symbol = sourceWholeMove
	}
	r.streams[streamMoveSteps].putDifference(step)
	r.streams[streamSources].putSymbol(symbol)
	return symbol
}

// writeCopies starts a block's recipe. What the copies leave out of content becomes literal.
func (p *predictor) writeCopies(r *recipe, b block, copies []align.Copy, content []byte) {
	last := align.Copy{From: b.start} // an empty one, unless the block starts with a copy
	if len(copies) > 0 && copies[0].To == 0 {
		last, copies = copies[0], copies[1:]
	}
	r.offset = uint32(last.From - b.start)
	s := p.newSources(b, r.offset)
	var symbol byte
	turn := func(next align.Copy) {
		if symbol == sourceWholeMove {
			r.streams[streamMoveEnds].putDifference(uint32(last.Length) - s.restOfMove(b.start+last.To))
		} else {
			r.streams[streamCopyLengths].putCount(last.Length)
		}
		r.streams[streamLiteralLengths].putCount(next.To - last.End())
		r.streams[streamLiterals].putBytes(content[last.End():next.To])
		if next.To < b.size {
			symbol = s.write(r, b.start+next.To, next)
		}
		last = next
	}
	for _, c := range copies {
		turn(c)
	}
	if last.End() < b.size {
		turn(align.Copy{To: b.size})
	}
}

// assemble fills out with a block's literals, and with its copies as they are predicted.
func (p *predictor) assemble(out []byte, b block, r *recipe, scratch *[]reference) error {
	base := p.sources[b.region]()
	s := p.newSources(b, r.offset)
	var symbol byte
	for at := 0; at < b.size; {
		length := b.size - at
		isLast := len(r.streams[streamLiteralLengths].data) == 0
		switch {
		case isLast:
		case symbol == sourceWholeMove:
			length = int(s.restOfMove(b.start+at) + r.streams[streamMoveEnds].difference())
		default:
			length = r.streams[streamCopyLengths].upTo(length)
		}
		if length > 0 {
			from := int(uint32(b.start+at) + s.offsets[0])
			if length > b.size-at || from+length > len(base.data) {
				return errDamaged
			}
			p.copy(out[at:at+length], p.layout.addressOf(b)+uint32(at), base, from, scratch)
			at += length
		}
		if isLast {
			break
		}

		length = r.streams[streamLiteralLengths].upTo(b.size - at)
		if copy(out[at:], r.streams[streamLiterals].take(length)) < length {
			return errDamaged
		}
		at += length
		if at < b.size {
			symbol = s.read(r)
		}
	}
	return nil
}

// copy fills out, which is loaded at start, from a place in the base's region, and moves the references in it.
func (p *predictor) copy(out []byte, start uint32, base *source, from int, scratch *[]reference) {
	copy(out, base.data[from:])
	switch {
	case base.kind.isCode():
		*scratch = base.references((*scratch)[:0], from, from+len(out), 0)
		p.addresses.moveAll(*scratch)
		storeCode(base.kind, out, start, *scratch)
	case base.kind.hasReferences():
		p.moveData(out, base, from)
	}
}
