package delta

import (
	"encoding/binary"
	"math"
	"slices"
)

// sectionKind is what a section holds, which says how to find the addresses in it.
type sectionKind int

const (
	plainData sectionKind = iota // and the code of any other processor
	pointerData
	amd64Code
	arm64Code
	lastKind = arm64Code
)

const (
	maxSections = 64
	maxAnchors  = 31
	// maxSpan bounds the addresses that are predicted, counted from the image's base.
	maxSpan = 1 << 30
	// A section below smallSection is not worth describing. One above largeSection is also an anchor.
	smallSection = 256
	largeSection = 1 << 20
)

// section is a part of a file that is loaded at an address. One with no bytes in the file has size zero.
type section struct {
	name                  string // known to the encoder only
	offset, size, address int
	kind                  sectionKind
}

// end returns the file offset at which the section ends.
func (s section) end() int { return s.offset + s.size }

// holds reports whether a file offset is in the section.
func (s section) holds(offset int) bool { return s.offset <= offset && offset < s.end() }

// addressOf returns the address at which a file offset in the section is loaded.
func (s section) addressOf(offset int) int { return s.address + offset - s.offset }

// layout is all that the decoder is told about the two executables. It parses
// neither, and a wrong layout costs only size.
type layout struct {
	// origin is the base's load address, and span how far its addresses reach.
	origin       uint64
	span         int
	base, target []section
	// fixed are moves that no match shows: those of zeroed memory.
	fixed []move
	// anchors are the starts of tables that 32-bit offsets count from, with their own moves.
	anchors []move
}

// move says that what the base had at an address is shift further on in the target.
type move struct{ address, shift int32 }

func moveBetween(from, to int) move { return move{address: int32(from), shift: int32(to - from)} }

func newLayout(base, target []byte) layout {
	from, to := readImage(base), readImage(target)
	if len(from.sections) == 0 || len(to.sections) == 0 {
		return layout{}
	}
	l := layout{origin: from.origin, span: from.span}
	for i := range min(len(from.tables), len(to.tables)) {
		l.anchors = append(l.anchors, moveBetween(from.tables[i], to.tables[i]))
	}
	for _, s := range from.sections {
		i := slices.IndexFunc(to.sections, func(other section) bool { return other.name == s.name })
		if i < 0 {
			continue
		}
		moved := moveBetween(s.address, to.sections[i].address)
		switch {
		case s.size == 0:
			l.fixed = append(l.fixed, moved)
		case s.size > largeSection && len(l.anchors) < maxAnchors:
			l.anchors = append(l.anchors, moved)
		}
	}
	isSmall := func(s section) bool { return s.size < smallSection }
	l.base = slices.DeleteFunc(from.sections, isSmall)
	l.target = slices.DeleteFunc(to.sections, isSmall)
	return l
}

// targetAddress returns the address at which an offset in the target's file is loaded.
func (l *layout) targetAddress(offset int) (int, bool) {
	for _, s := range l.target {
		if s.holds(offset) {
			return s.addressOf(offset), true
		}
	}
	return 0, false
}

func (l layout) appendTo(out []byte) []byte {
	out = binary.AppendUvarint(out, l.origin&math.MaxInt64)
	out = appendNumbers(out, l.span)
	out = appendSections(out, l.base)
	out = appendSections(out, l.target)
	out = appendMoves(out, l.fixed)
	return appendMoves(out, l.anchors)
}

func readLayout(n *numbers) (l layout) {
	l.origin = uint64(n.upTo(math.MaxInt64))
	l.span = n.upTo(maxSpan)
	l.base = readSections(n)
	l.target = readSections(n)
	l.fixed = readMoves(n)
	l.anchors = readMoves(n)
	return l
}

func appendSections(out []byte, sections []section) []byte {
	out = appendNumbers(out, len(sections))
	for _, s := range sections {
		out = appendNumbers(out, s.offset, s.size, int(s.kind))
		out = appendSigned(out, int32(s.address-s.offset))
	}
	return out
}

func readSections(n *numbers) (sections []section) {
	for range n.upTo(maxSections) {
		var s section
		s.offset = n.upTo(MaxSize)
		s.size = n.upTo(MaxSize)
		s.kind = sectionKind(n.upTo(int(lastKind)))
		s.address = s.offset + int(n.signed())
		sections = append(sections, s)
	}
	return sections
}

func appendMoves(out []byte, moves []move) []byte {
	out = appendNumbers(out, len(moves))
	for _, m := range moves {
		out = appendNumbers(out, m.address)
		out = appendSigned(out, m.shift)
	}
	return out
}

func readMoves(n *numbers) (moves []move) {
	for range n.upTo(maxSections) {
		var m move
		m.address = int32(n.upTo(maxSpan))
		m.shift = n.signed()
		moves = append(moves, m)
	}
	return moves
}
