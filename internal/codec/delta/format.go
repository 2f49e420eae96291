// Package delta describes one executable in terms of another.
//
// A small change to a Go program moves most of it, and so changes addresses all
// through it. The encoder finds long approximate matches. The decoder copies
// them, and from where they all went works out what the addresses inside them
// must have become. What that prediction gets wrong is sent as patches, so the
// result is exact for any input. docs/formats.md has the layout.
package delta

import (
	"crypto/sha256"
	"encoding/binary"
	"math"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// MaxSize is the largest base or target.
const MaxSize = 256 << 20

const (
	magic   = "PMDELTA"
	version = 1
	// headerSize is the length of what readHeader reads.
	headerSize = len(magic) + 1 + 2*(sha256.Size+8)
	// blockSize is how much of the target is rebuilt at a time. Blocks are independent.
	blockSize = 1 << 19
	// minSegment bounds the number of segments, and so the decoder's memory.
	minSegment = 12
)

// The streams that follow the header.
const (
	streamPlan     = iota // the layout, the segments, and each block's share of the last two streams
	streamLiterals        // the bytes between segments
	streamPatches         // for each patch, the gap since the last one and a symbol
	streamValues          // the differences that no symbol stands for
	streamCount
)

var le = binary.LittleEndian

// Header names a delta's base and target.
type Header struct{ Base, Target artifact.Blob }

func (h Header) appendTo(out []byte) []byte {
	out = append(append(out, magic...), version)
	for _, blob := range []artifact.Blob{h.Base, h.Target} {
		sum := blob.Digest.Sum()
		out = le.AppendUint64(append(out, sum[:]...), uint64(blob.Size))
	}
	return out
}

var errDamaged = fault.Corrupt("the delta is damaged")

// readHeader reads the start of a delta.
func readHeader(data []byte) (h Header, err error) {
	if len(data) < headerSize || string(data[:len(magic)]) != magic {
		return h, errDamaged
	}
	if found := data[len(magic)]; found != version {
		return h, fault.Corrupt("the delta has format %d and this program knows format %d: upgrade it", found, version)
	}
	data = data[len(magic)+1:]
	for _, blob := range []*artifact.Blob{&h.Base, &h.Target} {
		size := le.Uint64(data[sha256.Size:])
		if size > MaxSize {
			return h, errDamaged
		}
		*blob, data = artifact.Blob{Digest: artifact.NewDigest([sha256.Size]byte(data)), Size: int64(size)}, data[sha256.Size+8:]
	}
	return h, nil
}

// segment says that length bytes at to in the target resemble those at from in the base.
type segment struct{ to, from, length int32 }

// numbers reads varints. After a bad one it yields zeros, and is marked.
type numbers struct {
	data []byte
	bad  bool
}

func (n *numbers) upTo(limit int) int {
	value, size := binary.Uvarint(n.data)
	if size <= 0 || limit < 0 || value > uint64(limit) {
		n.data, n.bad = nil, true
		return 0
	}
	n.data = n.data[size:]
	return int(value)
}

func (n *numbers) signed() int32 {
	zigzag := uint32(n.upTo(math.MaxUint32))
	return int32(zigzag>>1) ^ -int32(zigzag&1)
}

func (n *numbers) take(size int) (taken []byte) {
	if size > len(n.data) {
		n.data, n.bad = nil, true
		return nil
	}
	taken, n.data = n.data[:size], n.data[size:]
	return taken
}

func appendNumbers[T int | int32 | uint32](out []byte, values ...T) []byte {
	for _, value := range values {
		out = binary.AppendUvarint(out, uint64(value))
	}
	return out
}

func appendSigned(out []byte, value int32) []byte { return binary.AppendVarint(out, int64(value)) }

func appendSegments(out []byte, segments []segment) []byte {
	out = appendNumbers(out, len(segments))
	// One column at a time compresses better than one segment at a time.
	var gaps, lengths, jumps []byte
	var last segment
	for _, s := range segments {
		gaps, lengths = appendNumbers(gaps, s.to-last.to-last.length), appendNumbers(lengths, s.length-minSegment)
		jumps, last = appendSigned(jumps, (s.from-s.to)-(last.from-last.to)), s
	}
	return slices.Concat(out, gaps, lengths, jumps)
}

func readSegments(n *numbers, h Header) []segment {
	size := int(h.Target.Size)
	segments := make([]segment, n.upTo(min(size/minSegment, len(n.data)/3)))
	for i := range segments {
		segments[i].to = int32(n.upTo(size))
	}
	end := 0
	for i := range segments {
		start := end + int(segments[i].to)
		length := n.upTo(size-start-minSegment) + minSegment
		segments[i].to, segments[i].length, end = int32(start), int32(length), start+length
	}
	var shift int32
	for i := range segments {
		s := &segments[i]
		shift += n.signed()
		if s.from = s.to + shift; n.bad || s.from < 0 || int64(s.from)+int64(s.length) > h.Base.Size {
			n.bad = true
			return nil
		}
	}
	return segments
}
