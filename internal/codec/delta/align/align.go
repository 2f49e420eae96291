// Package align finds the cheapest way to describe a target as approximate copies from a base, and literals.
//
// An alignment, or offset, is what to add to a place in the target to reach a place in the base. The matcher
// follows a few of them at once, and at each place notes the cheapest way to have got there.
package align

import "slices"

// Copy says that Length bytes at To in the target resemble those at From in the base.
type Copy struct{ To, From, Length int }

// End returns where the copy ends in the target.
func (c Copy) End() int { return c.To + c.Length }

// Hint says that an offset is likely to hold from a place in the target on, and is cheap to name.
type Hint struct{ At, Offset int }

// Target is what is to be described.
type Target struct {
	Data []byte
	// Widths divides Data into fields, which no copy may split. It has the width of each at its first byte,
	// and zero at the others. A field of more than one byte is an address, and has at least four.
	Widths []byte
	Hints  []Hint // in order
	// LiteralCost is what a byte costs if it is not copied.
	LiteralCost Cost
}

// Cost is an estimate of compressed size.
type Cost int32

// Bit is the cost of one bit.
const Bit Cost = 4

// These were tuned on real programs. A turn is the start of a copy.
const (
	costHintedTurn = 14 * Bit
	costRecentTurn = 18 * Bit
	costNewTurn    = 22 * Bit // and a bit for each bit of its distance

	costLiteralRun     = 6 * Bit
	costLiteralZero    = 3 * Bit / 2
	costLiteralAddress = 20 * Bit

	costPatch        = 14 * Bit
	costPatchByte    = 6 * Bit // for each further byte of the same patch
	costWrongAddress = 20 * Bit
	costRepeat       = 5 * Bit // for either of those, with the same difference as the last
)

const (
	patchWidth = 4
	// A stretch of at least minSkip equal bytes is not walked through, but for its last keptAtEnd.
	minSkip   = 96
	keptAtEnd = 32
)

// path is a way to describe the target up to some place. It gives only its last piece:
// before that piece's start comes the cheapest path to there.
type path struct {
	cost   Cost
	start  int32
	offset int
}

// literal is the offset of a piece that is not a copy.
const literal = 1 << 40

// Matcher holds memory that can be used for one target after another. The zero value is ready.
type Matcher struct {
	index  *Index
	base   []byte
	target Target

	cheapest   []path // to each place
	floor      int    // cheapest is not filled in just before this place
	literals   path   // the cheapest that ends with literals
	candidates []candidate
	seeds      batch
	home       int // the offset of the last long copy
	lastHome   int // where that ended
	lastCopied int // the last place to which the cheapest path ended with a copy
	nextNearby int // where to look near home again
}

// Match returns the copies in order. What they leave out is literal.
func (m *Matcher) Match(index *Index, target Target) []Copy {
	size := len(target.Data)
	*m = Matcher{
		index: index, base: index.base, target: target,
		cheapest:   slices.Grow(m.cheapest[:0], size+1)[:size+1],
		literals:   path{offset: literal},
		candidates: m.candidates[:0],
	}
	m.cheapest[0] = m.literals
	for at := 0; at < size; {
		m.takeHints(at)
		m.search(at)
		at = m.skip(m.step(at))
	}
	return m.copies()
}

// step takes every path over the field at a place, and returns the place after it.
func (m *Matcher) step(at int) int {
	width := int(m.target.Widths[at])
	before := m.cheapest[at].cost
	if before+costLiteralRun < m.literals.cost {
		m.literals = path{before + costLiteralRun, int32(at), literal}
	}
	m.literals.cost += m.literalCost(at, width)

	m.dropCandidates(at, width)
	best, winner := m.literals, -1
	for i := range m.candidates {
		c := &m.candidates[i]
		if before+c.turn < c.cost {
			c.cost, c.start = before+c.turn, int32(at)
		}
		if at+width > c.equalUntil {
			m.compare(c, at, width)
		}
		if c.cost < best.cost || c.cost == best.cost && winner < 0 {
			best, winner = c.path, i
		}
	}
	m.cheapest[at+width] = best
	if winner >= 0 {
		m.won(&m.candidates[winner], at+width)
	}
	return at + width
}

func (m *Matcher) literalCost(at, width int) Cost {
	switch {
	case width > 1:
		return costLiteralAddress
	case m.target.Data[at] == 0:
		return costLiteralZero
	}
	return m.target.LiteralCost
}

// skip passes over most of a stretch in which the cheapest path has nothing wrong, and returns where to go on.
func (m *Matcher) skip(at int) int {
	best := m.cheapest[at]
	winner := m.candidate(best.offset)
	if winner == nil || winner.equalUntil < at+minSkip {
		return at
	}
	to := winner.equalUntil - keptAtEnd
	for m.target.Widths[to] == 0 {
		to--
	}
	for i := range m.candidates {
		c := &m.candidates[i]
		if c.equalUntil < to {
			c.cost, c.start = best.cost+c.turn, int32(to)
		}
	}
	m.literals = path{best.cost + costLiteralRun, int32(to), literal}
	m.cheapest[to] = best
	m.floor = to
	m.won(winner, to)
	return to
}

func (m *Matcher) copies() []Copy {
	var copies []Copy
	for end := len(m.target.Data); end > 0; {
		piece := m.cheapest[end]
		start := int(piece.start)
		if piece.offset != literal {
			copies = append(copies, Copy{To: start, From: start + piece.offset, Length: end - start})
		}
		end = start
	}
	slices.Reverse(copies)
	return copies
}
