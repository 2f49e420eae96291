package relink

import (
	"math"
	"math/bits"
)

// move says that the base's addresses from start on, up to the next move, are shift further on in the target.
type move struct{ start, shift uint32 }

// maxMoves bounds the decoder's memory.
func maxMoves(baseSize int) int { return baseSize/128 + 1024 }

// addressMap says where each address of the base went.
type addressMap struct {
	moves []move // in order; the first starts at zero
	// For each page of addresses: the move in force at its start, and its shift or else mixed.
	// The last page stands for all that remain.
	firstMoves, shifts []uint32
	pageBits           uint8
}

// mixed stands for the shift of a page in which a move starts. If it is also a real shift, that is only slower.
const mixed = 1 << 31

// newAddressMap sizes its pages so that few are mixed.
func newAddressMap(moves []move) *addressMap {
	const pagesPerMoveBits, maxIndexBits = 6, 19
	last := moves[len(moves)-1].start
	indexBits := min(bits.Len(uint(len(moves)))+pagesPerMoveBits, maxIndexBits)
	pageBits := max(bits.Len32(last)-indexBits, 0)
	pages := int(last>>pageBits) + 2
	m := &addressMap{moves, make([]uint32, pages), make([]uint32, pages), uint8(pageBits)}
	i := 0
	for page := range pages {
		for i+1 < len(moves) && int(moves[i+1].start) <= page<<pageBits {
			i++
		}
		m.firstMoves[page], m.shifts[page] = uint32(i), moves[i].shift
		if i+1 < len(moves) && int(moves[i+1].start) < (page+1)<<pageBits {
			m.shifts[page] = mixed
		}
	}
	return m
}

// find returns the number of the move in force at an address.
func (m *addressMap) find(address uint32) int {
	page, last := int(address>>m.pageBits), len(m.firstMoves)-1
	low, high := m.firstMoves[min(page, last)], m.firstMoves[min(page+1, last)]
	for low < high {
		middle := (low + high + 1) / 2
		if m.moves[middle].start <= address {
			low = middle
		} else {
			high = middle - 1
		}
	}
	return int(low)
}

// shiftAt returns how far an address has moved.
func (m *addressMap) shiftAt(address uint32) uint32 { return m.moves[m.find(address)].shift }

// quickShiftAt is shiftAt, or returns mixed. The two together would be too large to be inlined.
func (m *addressMap) quickShiftAt(address uint32) uint32 {
	page := uint(address >> (m.pageBits & 31))
	if page >= uint(len(m.shifts)) {
		return m.shifts[len(m.shifts)-1]
	}
	return m.shifts[page]
}

func (m *addressMap) moveAll(references []reference) {
	for i := range references {
		r := &references[i]
		shift := m.quickShiftAt(r.address)
		if shift == mixed {
			shift = m.shiftAt(r.address)
		}
		r.address += shift
	}
}

// end returns the address at which a move stops being in force.
func (m *addressMap) end(number int) uint32 {
	if number+1 == len(m.moves) {
		return math.MaxUint32
	}
	return m.moves[number+1].start
}

// The streams of the plan.
const (
	planLayout = iota
	planGaps   // from the start of each move to that of the next
	planRecent // which recent shift the next is sent from
	planShifts // its difference from that
	planStreams
)

func (m *addressMap) write(plan []stream) {
	var shifts recent
	for i, next := range m.moves[1:] {
		from := shifts.nearest(next.shift)
		difference := next.shift - shifts[from]
		shifts.step(from, difference, 0)
		plan[planGaps].putUnsigned(uint64(next.start - m.moves[i].start))
		plan[planRecent].putSymbol(byte(from))
		plan[planShifts].putDifference(difference)
	}
}

func readAddressMap(plan []stream, baseSize int) (*addressMap, error) {
	count := len(plan[planRecent].data)
	if count > maxMoves(baseSize) {
		return nil, errDamaged
	}
	moves := make([]move, 1, 1+count)
	var shifts recent
	start := 0
	for _, from := range plan[planRecent].take(count) {
		start += plan[planGaps].upTo(math.MaxUint32 - start)
		shift := shifts.step(int(from%recentCount), plan[planShifts].difference(), 0)
		moves = append(moves, move{uint32(start), shift})
	}
	if !allFinished(plan) {
		return nil, errDamaged
	}
	return newAddressMap(moves), nil
}
