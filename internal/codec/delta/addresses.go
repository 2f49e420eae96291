package delta

import (
	"cmp"
	"math"
	"slices"
)

const (
	// pageBits sets the size of the pages by which an addressMap is indexed.
	pageBits = 9
	// maxSteps bounds a search within a page, so that a hostile delta cannot make it slow.
	maxSteps = 32
	// minRun is the shortest part of a segment that is believed to show a move.
	minRun = 2 * minSegment
)

// addressMap says how far each address of the base has moved in the target.
type addressMap struct {
	// moves are in order, and each holds until the next. The first and the last are sentinels.
	moves []move
	pages []int32 // for each page of addresses, the last move at or before its start
	still bool    // nothing moved
}

// run is a stretch of the base's addresses that moved as one.
type run struct{ start, end, shift int32 }

func (r run) length() int32 { return r.end - r.start }

func newAddressMap(l *layout, segments []segment) addressMap {
	m := addressMap{moves: []move{{}}, still: true}
	var last run
	for _, r := range findRuns(l, segments) {
		if r.end <= last.end {
			continue
		}
		// Where a part of the base was used twice, the longer use is where it really went.
		if r.start < last.end && r.length() < last.length() {
			r.start = last.end
		}
		previous := m.moves[len(m.moves)-1]
		m.moves = append(m.moves, move{address: max(r.start, previous.address), shift: r.shift})
		if r.shift != 0 {
			m.still = false
		}
		last = r
	}
	m.moves = append(m.moves, move{address: math.MaxInt32})
	m.pages = indexPages(m.moves, l.span)
	return m
}

// findRuns returns what the segments and the layout show to have moved: in order, and the longer of two first.
func findRuns(l *layout, segments []segment) []run {
	maxRuns := len(segments) + maxSections
	var runs []run
	for _, s := range segments {
		for _, part := range l.base {
			low := max(int(s.from), part.offset)
			high := min(int(s.from+s.length), part.end())
			from := part.addressOf(low)
			if high-low < minRun || from < 0 || from >= l.span {
				continue
			}
			to, ok := l.targetAddress(low - int(s.offset()))
			if ok && len(runs) < maxRuns {
				runs = append(runs, run{start: int32(from), end: int32(from + high - low), shift: int32(to - from)})
			}
		}
	}
	for _, m := range l.fixed {
		runs = append(runs, run{start: m.address, end: m.address + 1, shift: m.shift})
	}
	slices.SortFunc(runs, func(a, b run) int {
		if a.start != b.start {
			return cmp.Compare(a.start, b.start)
		}
		return cmp.Or(cmp.Compare(b.end, a.end), cmp.Compare(a.shift, b.shift))
	})
	return runs
}

func indexPages(moves []move, span int) []int32 {
	pages := make([]int32, (span>>pageBits)+1)
	var i int32
	for page := range pages {
		for int(moves[i+1].address) <= page<<pageBits {
			i++
		}
		pages[page] = i
	}
	return pages
}

// shiftAt returns how far an address below the layout's span has moved.
func (m *addressMap) shiftAt(address int) int32 {
	i := m.pages[address>>pageBits]
	for step := 0; step < maxSteps && int(m.moves[i+1].address) <= address; step++ {
		i++
	}
	return m.moves[i].shift
}
