package align

import (
	"bytes"
	"math/bits"
)

const (
	maxCandidates = 8
	// patience is how long a candidate is followed after it was last on the cheapest path.
	patience = 256
	// longCopy is the length at which a copy's offset becomes home.
	longCopy = 64
	// nearbyFor is how long after such a copy the base around it is searched.
	nearbyFor = 512
	// maxReach is how far back a new candidate may start.
	maxReach = 128
)

// candidate is an alignment that is being followed, with the cheapest path that ends with it.
type candidate struct {
	path
	turn       Cost // to begin a copy with it
	equalUntil int  // the bytes before this place are known to agree
	lastUseful int

	patchEnd       int
	lastDifference uint32
}

func (m *Matcher) candidate(offset int) *candidate {
	for i := range m.candidates {
		if m.candidates[i].offset == offset {
			return &m.candidates[i]
		}
	}
	return nil
}

// compare charges a candidate for a field that is not known to agree, and sees how far those after it do.
func (m *Matcher) compare(c *candidate, at, width int) {
	data, base := m.target.Data[at:], m.base[at+c.offset:]
	if !bytes.Equal(data[:width], base[:width]) {
		difference := uint32(data[0] - base[0])
		cost := costPatch
		if width > 1 {
			difference = le.Uint32(data) - le.Uint32(base)
			cost = costWrongAddress
		}
		switch {
		case width == 1 && at < c.patchEnd:
			c.cost += costPatchByte
		case difference == c.lastDifference:
			c.cost += costRepeat
			c.patchEnd = at + patchWidth
		default:
			c.cost += cost
			c.patchEnd = at + patchWidth
			c.lastDifference = difference
		}
	}
	c.equalUntil = at + width + CommonPrefix(data[width:], base[width:])
}

// won notes that the cheapest path to a place ends with a candidate.
func (m *Matcher) won(c *candidate, at int) {
	c.lastUseful = at
	m.lastCopied = at
	if at-int(c.start) >= longCopy {
		m.home, m.lastHome = c.offset, at
		c.turn = min(c.turn, costRecentTurn)
	}
}

// dropCandidates forgets those that have reached the end of the base, or have long been of no use.
func (m *Matcher) dropCandidates(at, width int) {
	for i := len(m.candidates) - 1; i >= 0; i-- {
		c := &m.candidates[i]
		isStale := at > max(c.lastUseful, c.equalUntil)+patience && c.offset != m.home
		if isStale || at+c.offset+width > len(m.base) {
			m.remove(i)
		}
	}
}

func (m *Matcher) remove(i int) {
	last := len(m.candidates) - 1
	m.candidates[i] = m.candidates[last]
	m.candidates = m.candidates[:last]
}

// makeRoom removes the candidate that shows the least promise.
func (m *Matcher) makeRoom(at int) {
	worst, worstPromise := 0, literal
	for i := range m.candidates {
		c := &m.candidates[i]
		promise := max(c.lastUseful, c.equalUntil)
		if promise < worstPromise && c.offset != m.home && c.offset != m.cheapest[at].offset {
			worst, worstPromise = i, promise
		}
	}
	m.remove(worst)
}

// follow adds a candidate at a place. It was probably found late, so it starts as far back as pays.
func (m *Matcher) follow(at, offset int, turn Cost) {
	if at+offset < 0 || at+offset >= len(m.base) {
		return
	}
	if known := m.candidate(offset); known != nil {
		known.turn = min(known.turn, turn)
		return
	}
	data := m.target.Data
	c := candidate{path: path{m.cheapest[at].cost + turn, int32(at), offset}, turn: turn, lastUseful: at}
	c.equalUntil = at + CommonPrefix(data[at:], m.base[at+offset:])

	var wrong Cost
	differs := false
	for start := at - 1; start >= max(m.floor, at-maxReach, -offset); start-- {
		differs = differs || data[start] != m.base[start+offset]
		if m.target.Widths[start] == 0 {
			continue
		}
		if differs {
			wrong += costPatch
			differs = false
		}
		cost := m.cheapest[start].cost + turn + wrong
		if cost > c.cost+3*costPatch {
			break
		}
		if cost <= c.cost {
			c.cost, c.start = cost, int32(start)
		}
	}
	if len(m.candidates) == maxCandidates {
		m.makeRoom(at)
	}
	m.candidates = append(m.candidates, c)
}

// takeHints follows those that are due at a place. After a skip, only the last few can still hold.
func (m *Matcher) takeHints(at int) {
	const maxAtOnce = 3
	hints := m.target.Hints
	due := 0
	for due < len(hints) && hints[due].At <= at {
		due++
	}
	for _, hint := range hints[max(due-maxAtOnce, 0):due] {
		m.follow(at, hint.Offset, costHintedTurn)
	}
	m.target.Hints = hints[due:]
}

// search looks for new candidates at a place, unless one is about to do well.
func (m *Matcher) search(at int) {
	// Where nothing has matched for long, only bursts of places are tried.
	const barren, burst, period = 4 << 10, 128, 1 << 10
	if at-m.lastCopied > barren && at%period >= burst {
		return
	}
	equal := 0
	for i := range m.candidates {
		equal = max(equal, m.candidates[i].equalUntil-at)
	}
	if equal >= longSeed || at+longSeed+int(m.target.Widths[at]) > len(m.target.Data) {
		return
	}
	for seed := at; seed < at+int(m.target.Widths[at]); seed++ {
		long, short := m.seeds.lookUp(m.index, m.target.Data, seed)
		m.try(at, seed, long)
		if equal < shortSeed {
			m.try(at, seed, short)
		}
	}
	if equal < shortSeed && at >= m.nextNearby && at < m.lastHome+nearbyFor {
		m.searchNearby(at)
	}
}

// searchNearby looks around home, since after a small edit the index would as likely give a look-alike far away.
func (m *Matcher) searchNearby(at int) {
	const before, after, interval = 256, 1024, 4
	m.nextNearby = at + interval
	middle := min(max(at+m.home, 0), len(m.base))
	seed := m.target.Data[at : at+shortSeed]
	for _, low := range []int{middle, max(middle-before, 0)} {
		high := middle + after
		if low < middle {
			high = middle + shortSeed
		}
		found := bytes.Index(m.base[low:min(high, len(m.base))], seed)
		if found >= 0 {
			m.try(at, at, low+found)
		}
	}
}

// try follows the alignment of a seed in the target with a place in the base, if they do agree.
func (m *Matcher) try(at, seed, from int) {
	if from < 0 || le.Uint64(m.base[from:]) != le.Uint64(m.target.Data[seed:]) {
		return
	}
	offset := from - seed
	distance := max(offset-m.home, m.home-offset)
	m.follow(at, offset, costNewTurn+Cost(bits.Len(uint(distance)))*Bit)
}
