package relink

import (
	"encoding/binary"
	"math/bits"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

var le = binary.LittleEndian

var errDamaged = fault.Corrupt("the delta is damaged")

// stream is bytes that are being read or written. After a bad read it yields zeros, and is marked.
type stream struct {
	data []byte
	bad  bool
}

func (s *stream) fail() {
	s.data = nil
	s.bad = true
}

// finished reports whether all of the stream was read, and no more.
func (s *stream) finished() bool { return !s.bad && len(s.data) == 0 }

func (s *stream) unsigned() uint64 {
	value, size := binary.Uvarint(s.data)
	if size <= 0 {
		s.fail()
		return 0
	}
	s.data = s.data[size:]
	return value
}

func (s *stream) upTo(limit int) int {
	value := s.unsigned()
	if limit < 0 || value > uint64(limit) {
		s.fail()
		return 0
	}
	return int(value)
}

// difference reads a signed number. All sums of differences wrap at 32 bits.
func (s *stream) difference() uint32 {
	folded := uint32(s.unsigned())
	return folded>>1 ^ -(folded & 1)
}

func (s *stream) symbol() byte {
	if len(s.data) == 0 {
		s.fail()
		return 0
	}
	symbol := s.data[0]
	s.data = s.data[1:]
	return symbol
}

func (s *stream) take(size int) []byte {
	if size > len(s.data) {
		s.fail()
		return nil
	}
	taken := s.data[:size]
	s.data = s.data[size:]
	return taken
}

func (s *stream) putUnsigned(value uint64) { s.data = binary.AppendUvarint(s.data, value) }

func (s *stream) putCount(count int) { s.putUnsigned(uint64(count)) }

func (s *stream) putDifference(difference uint32) { s.putUnsigned(uint64(zigzag(difference))) }

func (s *stream) putSymbol(symbol byte) { s.data = append(s.data, symbol) }

func (s *stream) putBytes(data []byte) { s.data = append(s.data, data...) }

func zigzag(difference uint32) uint32 { return difference<<1 ^ uint32(int32(difference)>>31) }

// bitsOf estimates what a difference costs to send.
func bitsOf(difference uint32) int { return bits.Len32(zigzag(difference)) }

const recentCount = 8

// recent holds the last few values, the latest first. A new one is sent as its difference from any of them.
type recent [recentCount]uint32

// nearest returns which one a value is best sent from.
func (r *recent) nearest(value uint32) int {
	const preferLatest = 4 // in bits, since the choice costs some too
	best, bestBits := 0, bitsOf(value-r[0])-preferLatest
	for i := 1; i < recentCount; i++ {
		cost := bitsOf(value - r[i])
		if cost < bestBits {
			best, bestBits = i, cost
		}
	}
	return best
}

// step returns the value at a difference from number i, and makes it the latest.
// It replaces number i if the difference takes at most closeBits, and otherwise the oldest.
func (r *recent) step(i int, difference uint32, closeBits int) uint32 {
	value := r[i] + difference
	if bitsOf(difference) > closeBits {
		i = recentCount - 1
	}
	for ; i > 0; i-- {
		r[i] = r[i-1]
	}
	r[0] = value
	return value
}
