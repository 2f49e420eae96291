package delta

import (
	"math"
	"math/bits"
	"slices"
)

const (
	// The base is indexed by the seedSize bytes at every stride-th offset.
	seedSize = 16
	stride   = 8
	// window is how many bytes are compared to judge an alignment.
	window = 64
	// margin is how many more of them a new alignment must match, to pay for its segment.
	margin = 10
)

// matcher finds where each part of the target came from.
type matcher struct {
	base, target []byte
	table        []uint32 // hash of a seed → its offset in the base, with a check in the spare bits
	shift        uint
	segments     []segment
}

const offsetBits = 25 // MaxSize / stride

func seedHash(b []byte) uint64 {
	hi, lo := bits.Mul64(le.Uint64(b)^0x9E3779B97F4A7C15, le.Uint64(b[8:])^0xC2B2AE3D27D4EB4F)
	return (hi ^ lo) * 0x9E3779B97F4A7C15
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

// zeroBytes sets the top bit of each byte of x that is zero.
func zeroBytes(x uint64) uint64 {
	const low = 0x7F7F7F7F7F7F7F7F
	return ^((x&low + low) | x | low)
}

// commonPrefix returns how many leading bytes are equal.
func commonPrefix(a, b []byte) (n int) {
	limit := min(len(a), len(b))
	for ; n+8 <= limit; n += 8 {
		if x := le.Uint64(a[n:]) ^ le.Uint64(b[n:]); x != 0 {
			return n + bits.TrailingZeros64(x)/8
		}
	}
	for n < limit && a[n] == b[n] {
		n++
	}
	return n
}

// findSegments keeps one alignment for as long as most bytes agree with it. The
// rest are shifted addresses, which cost less as patches than as new matches.
func findSegments(base, target []byte) []segment {
	size := max(bits.Len(uint(len(base)/stride)), 4)
	m := &matcher{base: base, target: target, table: make([]uint32, 1<<size), shift: uint(64 - size)}
	for at := 0; at+seedSize <= len(base); at += stride {
		h := seedHash(base[at:])
		m.table[h>>m.shift] = uint32(h)>>offsetBits<<offsetBits | uint32(at/stride)
	}

	start, offset := 0, 0 // of the open segment
	var recent [8]int     // alignments that a short detour is likely to return to
	for at := 0; at+window+stride <= len(target); {
		if at+offset >= 0 && at+offset < len(base) {
			if at += commonPrefix(target[at:], base[at+offset:]); at+window+stride > len(target) {
				break
			}
		}
		current := m.agreement(at, offset, window)
		if current >= window-margin {
			at += window / 2
			continue
		}
		best, bestAt, bestScore := offset, at, max(current+margin, window/2-1)
		for _, candidate := range recent {
			if score := m.agreement(at, candidate, window); score > bestScore {
				best, bestScore = candidate, score
			}
		}
		for i := at; i < at+stride; i++ {
			h := seedHash(target[i:])
			entry := m.table[h>>m.shift]
			if entry>>offsetBits != uint32(h)>>offsetBits {
				continue
			}
			candidate := int(entry&(1<<offsetBits-1))*stride - i
			if score := m.agreement(at, candidate, window); score > bestScore && m.holds(at, candidate, offset) {
				best, bestAt, bestScore = candidate, i, score
			}
		}
		if best == offset {
			at += stride
			continue
		}
		if at-start > 4*window && !slices.Contains(recent[:], offset) {
			copy(recent[1:], recent[:])
			recent[0] = offset
		}
		start, offset = m.turn(start, offset, bestAt, best), best
		at = bestAt + stride
	}
	m.turn(start, offset, len(target), math.MinInt32)
	return m.segments
}

// holds looks further ahead, so that a look-alike does not pull the match off a good alignment.
func (m *matcher) holds(at, candidate, current int) bool {
	const far = 4 * window
	return at+far > len(m.target) || m.agreement(at, candidate, far)+window/2 > m.agreement(at, current, far)
}

func (m *matcher) agrees(at, offset int) int {
	if from := at + offset; from >= 0 && from < len(m.base) && m.base[from] == m.target[at] {
		return 1
	}
	return 0
}

// turn closes the segment that began at start, because another alignment was
// found at at, and returns where the new segment begins. Each reaches as far as
// most of its bytes agree; what neither claims becomes literal.
func (m *matcher) turn(start, offset, at, next int) int {
	end, score, best := start, 0, 0
	for i, limit := start, min(at, len(m.base)-offset); i < limit && i+offset >= 0; i++ {
		run := commonPrefix(m.target[i:limit], m.base[i+offset:])
		if i, score = i+run, score+run; score > best {
			end, best = i, score
		}
		score--
	}
	begin := at
	score, best = 0, 0
	for i := at - 1; i >= start && i+next >= 0 && score > best-4*window; i-- {
		if score += 2*m.agrees(i, next) - 1; score > best {
			begin, best = i, score
		}
	}
	if begin < end {
		split := begin
		score, best = 0, 0
		for i := begin; i < end; i++ {
			if score += m.agrees(i, offset) - m.agrees(i, next); score > best {
				split, best = i+1, score
			}
		}
		begin, end = split, split
	}
	if end-start >= minSegment {
		m.segments = append(m.segments, segment{int32(start), int32(start + offset), int32(end - start)})
	}
	return begin
}
