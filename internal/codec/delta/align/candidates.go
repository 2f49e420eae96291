package align

import (
	"bytes"
	"math"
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
	worst, worstPromise := 0, math.MaxInt
	for i := range m.candidates {
		c := &m.candidates[i]
		promise := max(c.lastUseful, c.equalUntil)
		if promise < worstPromise && c.offset != m.home && c.offset != m.cheapest[at].offset {
			worst, worstPromise = i, promise
		}
	}
	m.remove(worst)
}

// follow adds a candidate at a place.
func (m *Matcher) follow(at, offset int, turn Cost) {
	if at+offset < 0 || at+offset >= len(m.base) {
		return
	}
	known := m.candidate(offset)
	if known != nil {
		known.turn = min(known.turn, turn)
		return
	}
	c := candidate{path: path{m.cheapest[at].cost + turn, int32(at), offset}, turn: turn, lastUseful: at}
	c.equalUntil = at + CommonPrefix(m.target.Data[at:], m.base[at+offset:])
	m.reachBack(&c, at)
	if len(m.candidates) == maxCandidates {
		m.makeRoom(at)
	}
	m.candidates = append(m.candidates, c)
}

// reachBack starts a new candidate as far back as pays, since it was probably found late.
func (m *Matcher) reachBack(c *candidate, at int) {
	const maxSetback = 3 * costPatch
	var wrong Cost
	differs := false
	for start := at - 1; start >= max(m.floor, at-maxReach, -c.offset); start-- {
		differs = differs || m.target.Data[start] != m.base[start+c.offset]
		if m.target.Widths[start] == 0 {
			continue
		}
		if differs {
			wrong += costPatch
			differs = false
		}
		cost := m.cheapest[start].cost + c.turn + wrong
		if cost > c.cost+maxSetback {
			return
		}
		if cost <= c.cost {
			c.cost, c.start = cost, int32(start)
		}
	}
}
