// Package delta describes one executable in terms of another. It holds the header
// of both versions and the body of version 1. Package relink has that of version 2.
//
// A small change to a Go program moves most of it, and so changes addresses all
// through it. The encoder of version 1 finds long approximate matches. The decoder copies
// them, and from where they all went works out what the addresses inside them
// must have become. What that prediction gets wrong is sent as patches, so the
// result is exact for any input. docs/formats.md has the layout.
package delta

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/delta/relink"
)

// Version is a delta's format.
type Version byte

// The formats that this program reads and writes.
const (
	V1 Version = 1
	V2 Version = 2
)

const (
	// MaxSize is the largest base or target of version 1.
	MaxSize = 256 << 20
	// MaxSize2 is the largest base or target of version 2.
	MaxSize2 = relink.MaxSize
)

const (
	magic = "PMDELTA"
	// blobSize is the length of a digest and a size.
	blobSize = sha256.Size + 8
	// headerSize is the length of what readHeader reads: the magic, the version, the base and the target.
	headerSize = len(magic) + 1 + 2*blobSize
	// blockSize is how much of the target is rebuilt at a time. Blocks are independent.
	blockSize = 1 << 19
	// minSegment bounds the number of segments, and so the decoder's memory.
	minSegment = 12
	// segmentColumns is how many numbers describe a segment. Each takes at least a byte.
	segmentColumns = 3
)

var le = binary.LittleEndian

// Header names a delta's base and target.
type Header struct{ Base, Target artifact.Blob }

func (h Header) appendTo(out []byte, version Version) []byte {
	out = append(out, magic...)
	out = append(out, byte(version))
	for _, blob := range []artifact.Blob{h.Base, h.Target} {
		sum := blob.Digest.Sum()
		out = append(out, sum[:]...)
		out = le.AppendUint64(out, uint64(blob.Size))
	}
	return out
}

func (h Header) notNeeded() error {
	return fault.Corrupt("the delta is from %s to %s, which is not what is needed", h.Base.Digest, h.Target.Digest)
}

var errDamaged = fault.Corrupt("the delta is damaged")

// ReadHeader reads the start of a delta of either version.
func ReadHeader(delta io.ReaderAt) (Header, Version, error) {
	data := make([]byte, headerSize)
	n, err := delta.ReadAt(data, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return Header{}, 0, fmt.Errorf("cannot read the delta: %w", err)
	}
	return parseHeader(data[:n], V2)
}

// readHeader reads the start of a delta of version 1.
func readHeader(data []byte) (Header, error) {
	h, _, err := parseHeader(data, V1)
	return h, err
}

// parseHeader reads the start of a delta of any version up to newest.
func parseHeader(data []byte, newest Version) (h Header, version Version, err error) {
	if len(data) < headerSize || string(data[:len(magic)]) != magic {
		return h, 0, errDamaged
	}
	version = Version(data[len(magic)])
	if version < V1 || version > newest {
		return h, 0, fault.Corrupt("the delta has format %d and this program knows format %d: upgrade it",
			version, newest)
	}
	data = data[len(magic)+1:]
	for _, blob := range []*artifact.Blob{&h.Base, &h.Target} {
		size := le.Uint64(data[sha256.Size:])
		if size > version.maxSize() {
			return h, 0, errDamaged
		}
		*blob = artifact.Blob{Digest: artifact.NewDigest([sha256.Size]byte(data)), Size: int64(size)}
		data = data[blobSize:]
	}
	return h, version, nil
}

func (v Version) maxSize() uint64 {
	if v == V1 {
		return MaxSize
	}
	return MaxSize2
}

// segment says that length bytes at to in the target resemble those at from in the base.
type segment struct{ to, from, length int32 }

// end returns where the segment ends in the target.
func (s segment) end() int32 { return s.to + s.length }

// offset returns what to add to a place in the target to reach its origin in the base.
func (s segment) offset() int32 { return s.from - s.to }

func appendSegments(out []byte, segments []segment) []byte {
	out = appendNumbers(out, len(segments))
	// One column at a time compresses better than one segment at a time.
	var gaps, lengths, jumps []byte
	var last segment
	for _, s := range segments {
		gaps = appendNumbers(gaps, s.to-last.end())
		lengths = appendNumbers(lengths, s.length-minSegment)
		jumps = appendSigned(jumps, s.offset()-last.offset())
		last = s
	}
	return slices.Concat(out, gaps, lengths, jumps)
}

func readSegments(n *numbers, h Header) []segment {
	size := int(h.Target.Size)
	count := n.upTo(min(size/minSegment, len(n.data)/segmentColumns))
	segments := make([]segment, count)
	for i := range segments {
		segments[i].to = int32(n.upTo(size)) // only the gap, until the lengths are known
	}
	end := 0
	for i := range segments {
		s := &segments[i]
		start := end + int(s.to)
		length := n.upTo(size-start-minSegment) + minSegment
		s.to = int32(start)
		s.length = int32(length)
		end = start + length
	}
	var offset int32
	for i := range segments {
		s := &segments[i]
		offset += n.signed()
		s.from = s.to + offset
		if n.bad || s.from < 0 || int64(s.from)+int64(s.length) > h.Base.Size {
			n.bad = true
			return nil
		}
	}
	return segments
}
