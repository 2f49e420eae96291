package delta

import "sort"

const pointerSize = 8

// predictor rebuilds the target from the base as well as the segments allow.
// Encoder and decoder run the same one, so any change to it, or to its addressMap, is a new format.
type predictor struct {
	layout    layout
	base      []byte
	segments  []segment
	size      int // the target's
	addresses addressMap
}

func newPredictor(l layout, base []byte, segments []segment, size int) *predictor {
	return &predictor{layout: l, base: base, segments: segments, size: size, addresses: newAddressMap(&l, segments)}
}

// inImage reports whether an address, counted from the origin, is one of the base's.
func (p *predictor) inImage(address int) bool { return uint(address) < uint(p.layout.span) }

// offsetShift returns how a 32-bit offset from an anchor has changed.
func (p *predictor) offsetShift(anchor move, offset uint32) int32 {
	address := int(anchor.address) + int(offset)
	if address >= p.layout.span {
		return 0
	}
	return p.addresses.shiftAt(address) - anchor.shift
}

// block fills out with the prediction of the target from start on. literal fills the gaps between segments.
func (p *predictor) block(out []byte, start int, literal func(gap []byte, at int)) {
	first := sort.Search(len(p.segments), func(i int) bool { return int(p.segments[i].end()) > start })
	at, end := start, start+len(out)
	for _, s := range p.segments[first:] {
		if int(s.to) >= end {
			break
		}
		low := max(int(s.to), start)
		high := min(int(s.end()), end)
		literal(out[at-start:low-start], at)
		p.copy(out[low-start:high-start], low, low+int(s.offset()))
		at = high
	}
	literal(out[at-start:], at)
}

// copy fills out, which is at to in the target, with what is at from in the base, and moves the addresses in it.
func (p *predictor) copy(out []byte, to, from int) {
	copy(out, p.base[from:])
	if p.addresses.still {
		return
	}
	done := from
	for _, part := range p.layout.base {
		low := max(done, part.offset)
		high := min(from+len(out), part.end())
		if low >= high {
			continue
		}
		done = high
		oldAt := part.addressOf(low)
		newAt, ok := p.layout.targetAddress(to + low - from)
		if !ok {
			continue
		}
		piece := out[low-from : high-from]
		switch part.kind {
		case pointerData:
			p.pointers(piece, oldAt)
		case amd64Code:
			p.amd64(piece, p.base[low:high], oldAt, int32(newAt-oldAt))
		case arm64Code:
			p.arm64(piece, oldAt, newAt)
		}
	}
}

// pointers moves every aligned word that is an address in the image. data was at the address oldAt.
func (p *predictor) pointers(data []byte, oldAt int) {
	toAlignment := -oldAt & (pointerSize - 1)
	data = data[min(toAlignment, len(data)):]
	origin, span := p.layout.origin, uint64(p.layout.span)
	for ; len(data) >= pointerSize; data = data[pointerSize:] {
		word := le.Uint64(data)
		if address := word - origin; address < span {
			le.PutUint64(data, word+uint64(p.addresses.shiftAt(int(address))))
		}
	}
}
