package align

import (
	"bytes"
	"math/bits"
)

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
	m.searchBetween(at, middle, middle+after)
	m.searchBetween(at, max(middle-before, 0), middle+shortSeed)
}

func (m *Matcher) searchBetween(at, low, high int) {
	found := bytes.Index(m.base[low:min(high, len(m.base))], m.target.Data[at:at+shortSeed])
	if found >= 0 {
		m.try(at, at, low+found)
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
