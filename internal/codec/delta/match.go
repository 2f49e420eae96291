package delta

import (
	"math"
	"math/bits"
	"slices"
)

// An alignment, or offset, is what to add to a place in the target to reach a place in the base.
const (
	// The base is indexed by the seedSize bytes at every stride-th offset.
	seedSize = 16
	stride   = 8
	// window is how many bytes are compared to judge an alignment.
	window = 64
	// margin is how many more of them a new alignment must match, to pay for its segment.
	margin = 10
	// minAgreement is how many of them it must match in any case.
	minAgreement = window / 2
	// farWindow is how many bytes are compared for a second opinion.
	farWindow = 4 * window
	// recentCount alignments are remembered, of those that lasted for more than longSegment bytes.
	recentCount = 8
	longSegment = 4 * window
	// maxSetback is how far a score may fall below its best before a match stops reaching back.
	maxSetback = 4 * window
	// nowhere is an alignment at which no byte agrees.
	nowhere = math.MinInt32
)

// An entry of the table has a seed's number in its low bits, and a check on the seed's hash in the rest.
const (
	seedNumberBits = 25 // enough for MaxSize / stride
	seedNumberMask = 1<<seedNumberBits - 1
	minTableBits   = 4
)

// matcher finds where each part of the target came from.
type matcher struct {
	base, target []byte
	table        []uint32
	shift        uint             // leaves as many of a hash's top bits as index the table
	recent       [recentCount]int // alignments that a short detour is likely to return to
	segments     []segment
}

func newMatcher(base, target []byte) *matcher {
	tableBits := max(bits.Len(uint(len(base)/stride)), minTableBits)
	table := make([]uint32, 1<<tableBits)
	shift := uint(64 - tableBits)
	for at := 0; at+seedSize <= len(base); at += stride {
		hash := seedHash(base[at:])
		table[hash>>shift] = checkOf(uint32(hash)) | uint32(at/stride)
	}
	return &matcher{base: base, target: target, table: table, shift: shift}
}

func seedHash(seed []byte) uint64 {
	const goldenRatio64, largePrime = 0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F
	high, low := bits.Mul64(le.Uint64(seed)^goldenRatio64, le.Uint64(seed[8:])^largePrime)
	return (high ^ low) * goldenRatio64
}

func checkOf(hashOrEntry uint32) uint32 { return hashOrEntry &^ seedNumberMask }

// findSegments keeps one alignment for as long as most bytes agree with it. The
// rest are shifted addresses, which cost less as patches than as new matches.
func findSegments(base, target []byte) []segment {
	m := newMatcher(base, target)
	last := len(target) - window - stride // the last place with room for a search
	start, offset := 0, 0                 // of the open segment
	for at := 0; at <= last; {
		if from := at + offset; from >= 0 && from < len(base) {
			at += commonPrefix(target[at:], base[from:])
		}
		if at > last {
			break
		}
		score := m.agreement(at, offset, window)
		if score >= window-margin {
			at += window / 2
			continue
		}
		next, nextAt := m.bestAlignment(at, offset, score)
		if next == offset {
			at += stride
			continue
		}
		if at-start > longSegment {
			m.remember(offset)
		}
		start = m.turn(start, offset, nextAt, next)
		offset = next
		at = nextAt + stride
	}
	m.turn(start, offset, len(target), nowhere)
	return m.segments
}

// bestAlignment looks for one that suits the window at at better than the current one, which has this score.
// It returns that, or else the current one, and the place at which it was found.
func (m *matcher) bestAlignment(at, current, currentScore int) (best, foundAt int) {
	best, foundAt = current, at
	toBeat := max(currentScore+margin, minAgreement-1)
	for _, candidate := range &m.recent {
		if score := m.agreement(at, candidate, window); score > toBeat {
			best, toBeat = candidate, score
		}
	}
	for i := at; i < at+stride; i++ {
		hash := seedHash(m.target[i:])
		entry := m.table[hash>>m.shift]
		if checkOf(entry) != checkOf(uint32(hash)) {
			continue
		}
		candidate := int(entry&seedNumberMask)*stride - i
		if score := m.agreement(at, candidate, window); score > toBeat && m.holdsAhead(at, candidate, current) {
			best, toBeat = candidate, score
			foundAt = i
		}
	}
	return best, foundAt
}

func (m *matcher) remember(offset int) {
	if !slices.Contains(m.recent[:], offset) {
		copy(m.recent[1:], m.recent[:])
		m.recent[0] = offset
	}
}

// holdsAhead looks further, so that a look-alike does not pull the match off a good alignment.
func (m *matcher) holdsAhead(at, candidate, current int) bool {
	const allowance = window / 2
	if at+farWindow > len(m.target) {
		return true
	}
	return m.agreement(at, candidate, farWindow)+allowance > m.agreement(at, current, farWindow)
}

// agreement counts the equal bytes in a window of the target and the base, at an alignment.
func (m *matcher) agreement(at, offset, size int) (count int) {
	if at+offset < 0 || at+offset+size > len(m.base) {
		return 0
	}
	a, b := m.target[at:at+size], m.base[at+offset:]
	for i := 0; i < size; i += 8 {
		count += bits.OnesCount64(zeroBytes(le.Uint64(a[i:]) ^ le.Uint64(b[i:])))
	}
	return count
}

// agrees reports whether one byte is equal in the target and the base, at an alignment.
func (m *matcher) agrees(at, offset int) bool {
	from := at + offset
	return from >= 0 && from < len(m.base) && m.base[from] == m.target[at]
}

// turn closes the segment that began at start, because another alignment was
// found at at, and returns where the new segment begins. Each reaches as far as
// most of its bytes agree; what neither claims becomes literal.
func (m *matcher) turn(start, offset, at, next int) int {
	end := m.reachForward(start, at, offset)
	begin := m.reachBack(start, at, next)
	if begin < end {
		split := m.bestSplit(begin, end, offset, next)
		begin, end = split, split
	}
	if end-start >= minSegment {
		closed := segment{to: int32(start), from: int32(start + offset), length: int32(end - start)}
		m.segments = append(m.segments, closed)
	}
	return begin
}

// reachForward returns the end, up to high, at which a match from low has the most equal bytes over unequal ones.
func (m *matcher) reachForward(low, high, offset int) (end int) {
	end = low
	high = min(high, len(m.base)-offset)
	score, best := 0, 0
	for i := low; i < high && i+offset >= 0; i++ {
		equal := commonPrefix(m.target[i:high], m.base[i+offset:])
		i += equal
		score += equal
		if score > best {
			end, best = i, score
		}
		score-- // for the byte that differs
	}
	return end
}

// reachBack is reachForward for the beginning of a match that ends at high.
func (m *matcher) reachBack(low, high, offset int) (begin int) {
	begin = high
	score, best := 0, 0
	for i := high - 1; i >= low && i+offset >= 0 && score > best-maxSetback; i-- {
		if m.agrees(i, offset) {
			score++
		} else {
			score--
		}
		if score > best {
			begin, best = i, score
		}
	}
	return begin
}

// bestSplit divides what two alignments both claim, so that the most bytes agree.
func (m *matcher) bestSplit(low, high, first, second int) (split int) {
	split = low
	score, best := 0, 0
	for i := low; i < high; i++ {
		if m.agrees(i, first) {
			score++
		}
		if m.agrees(i, second) {
			score--
		}
		if score > best {
			split, best = i+1, score
		}
	}
	return split
}
