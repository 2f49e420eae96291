package align

import (
	"encoding/binary"
	"math/bits"
	"sync"
)

var le = binary.LittleEndian

// The base is indexed twice. A long seed tells look-alikes apart, and a short one finds what a long one misses.
const (
	longSeed, longStride, maxLongSeeds    = 32, 16, 1 << 25
	shortSeed, shortStride, maxShortSeeds = 8, 4, 1 << 23
)

// An entry has one more than a seed's number in its low bits, and a check on the seed's hash in the rest.
const (
	numberBits = 26
	numberMask = 1<<numberBits - 1
)

// Index finds the places in a base that hold some bytes. Any number of goroutines may use it.
type Index struct {
	base        []byte
	long, short table
	filled      sync.Once // when it is first asked, since many targets need no search
}

type table struct {
	entries []uint32
	stride  int
}

// IndexWords returns how much memory an index of a base of this size needs.
func IndexWords(size int) int {
	return seedCount(size, longStride, maxLongSeeds) + seedCount(size, shortStride, maxShortSeeds)
}

func seedCount(size, stride, limit int) int { return min(size/stride+1, limit) }

// NewIndex keeps its tables in memory, which is IndexWords of zeros.
func NewIndex(base []byte, memory []uint32) *Index {
	long := seedCount(len(base), longStride, maxLongSeeds)
	return &Index{
		base:  base,
		long:  newTable(memory[:long], len(base), longStride),
		short: newTable(memory[long:], len(base), shortStride),
	}
}

func newTable(entries []uint32, size, stride int) table {
	for size/stride >= len(entries) {
		stride *= 2
	}
	return table{entries: entries, stride: stride}
}

// fill goes backwards, so that of equal seeds the first is kept, and a run is matched from its start.
func (ix *Index) fill() {
	var both sync.WaitGroup
	both.Go(func() {
		for n := (len(ix.base)-longSeed+ix.long.stride)/ix.long.stride - 1; n >= 0; n-- {
			ix.long.put(longHash(ix.base[n*ix.long.stride:]), n)
		}
	})
	for n := (len(ix.base)-shortSeed+ix.short.stride)/ix.short.stride - 1; n >= 0; n-- {
		ix.short.put(shortHash(ix.base[n*ix.short.stride:]), n)
	}
	both.Wait()
}

func (t *table) entry(hash uint64) *uint32 { return &t.entries[(hash>>32)*uint64(len(t.entries))>>32] }

func (t *table) put(hash uint64, number int) {
	*t.entry(hash) = uint32(hash)&^numberMask | uint32(number+1)
}

// find returns a place that probably has the seed with this hash, or a negative number.
func (t *table) find(hash uint64) int {
	number := *t.entry(hash) ^ uint32(hash)&^numberMask
	if number > numberMask { // the check differs
		number = 0
	}
	return (int(number) - 1) * t.stride
}

const batchSize = 16

// batch holds what the index gives for some seeds in a row. Nearly
// every look-up misses the cache, and together they wait side by side.
type batch struct {
	start, end  int
	long, short [batchSize]int
}

// lookUp returns where the base may have the long and the short seed at a place in data.
func (b *batch) lookUp(ix *Index, data []byte, at int) (long, short int) {
	if at >= b.end {
		ix.filled.Do(ix.fill)
		b.start, b.end = at, min(at+batchSize, len(data)-longSeed+1)
		var longs, shorts [batchSize]uint64
		for i := range b.end - at {
			longs[i], shorts[i] = longHash(data[at+i:]), shortHash(data[at+i:])
		}
		for i := range batchSize {
			b.long[i], b.short[i] = ix.long.find(longs[i]), ix.short.find(shorts[i])
		}
	}
	return b.long[at-b.start], b.short[at-b.start]
}

const goldenRatio64, largePrime = 0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F

func mix(a, b uint64) uint64 {
	high, low := bits.Mul64(a^goldenRatio64, b^largePrime)
	return high ^ low
}

func shortHash(seed []byte) uint64 { return mix(le.Uint64(seed), 0) * goldenRatio64 }

func longHash(seed []byte) uint64 {
	first := mix(le.Uint64(seed), le.Uint64(seed[8:]))
	second := mix(le.Uint64(seed[16:]), le.Uint64(seed[24:]))
	return (first*largePrime + second) * goldenRatio64
}

// CommonPrefix returns how many leading bytes are equal.
func CommonPrefix(a, b []byte) (n int) {
	limit := min(len(a), len(b))
	for ; n+8 <= limit; n += 8 {
		different := le.Uint64(a[n:]) ^ le.Uint64(b[n:])
		if different != 0 {
			return n + bits.TrailingZeros64(different)/8
		}
	}
	for n < limit && a[n] == b[n] {
		n++
	}
	return n
}
