package relink

import "github.com/planton-mirror/planton-mirror/internal/codec/delta/exe"

const (
	// A bucket is the number of the function at its start, and then a byte to add to that for each of its parts.
	bucketParts = exe.BucketSize - wordSize
	partSpan    = exe.BucketSpan / bucketParts
)

// maxBuckets bounds the size of the table, which is made in memory. It allows the code to treble.
func maxBuckets(baseSize int) int { return baseSize / 64 }

// predictBuckets computes the table by which Go finds the function at an address, from where the base's
// functions went. Any move changes all of it that follows, so the base's own table is of no use.
func predictBuckets(l *layout, base []byte, addresses *addressMap, size int) []byte {
	count := size/exe.BucketSize + 1
	table := make([]byte, count*exe.BucketSize)
	partAt := func(part int) *byte { return &table[part/bucketParts*exe.BucketSize+wordSize+part%bucketParts] }

	// First each part counts the functions that start after the part before, up to its own first byte.
	index := l.base.bytesOf(base, kindIndex)
	for ; len(index) >= 2*exe.IndexEntrySize; index = index[exe.IndexEntrySize:] {
		address := l.base.anchors[formText] + le.Uint32(index)
		entry := address + addresses.shiftAt(address) - l.target.anchors[formText]
		part := (int(entry) + partSpan - 1) / partSpan
		if part < count*bucketParts {
			*partAt(part)++
		}
	}

	function := ^uint32(0)
	for bucket := table; len(bucket) > 0; bucket = bucket[exe.BucketSize:] {
		parts := bucket[wordSize:exe.BucketSize]
		first := function + uint32(parts[0])
		le.PutUint32(bucket, first)
		for i, starts := range parts {
			function += uint32(starts)
			parts[i] = byte(function - first)
		}
	}
	return table[:size]
}
