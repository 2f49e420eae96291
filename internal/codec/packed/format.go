// Package packed is the smallest encoding of one whole file that is still very quick to decode.
//
// A stream is a run of independent blocks, so that it can be decoded on every core while it
// arrives. Each is a zstd frame of one part of the file, after a filter that suits that part.
// docs/packed.md has the format.
package packed

import (
	"encoding/binary"
	"hash/crc32"

	"github.com/planton-mirror/planton-mirror/internal/codec/packed/filter"
)

const (
	magic   = "PMPACKD"
	version = 1

	// maxPlain is the most that a block may hold of the file.
	maxPlain = 4 << 20
	// maxStored is the longest frame. It allows for half a block that did not compress.
	maxStored = maxPlain/2 + 4<<10
)

// Where a block's header has its fields.
const (
	filterAt   = 0
	plainAt    = 1
	storedAt   = 5
	checksumAt = 9
	headerSize = 13
)

// header comes before each block's frame.
type header [headerSize]byte

func newHeader(kind filter.Kind, plainSize int, frame []byte) header {
	var h header
	h[filterAt] = byte(kind)
	binary.LittleEndian.PutUint32(h[plainAt:], uint32(plainSize))
	binary.LittleEndian.PutUint32(h[storedAt:], uint32(len(frame)))
	binary.LittleEndian.PutUint32(h[checksumAt:], h.sum(frame))
	return h
}

func (h *header) filter() filter.Kind { return filter.Kind(h[filterAt]) }

func (h *header) plainSize() int64 { return int64(binary.LittleEndian.Uint32(h[plainAt:])) }

func (h *header) storedSize() int64 { return int64(binary.LittleEndian.Uint32(h[storedAt:])) }

func (h *header) checksum() uint32 { return binary.LittleEndian.Uint32(h[checksumAt:]) }

// sum is what the checksum should be.
func (h *header) sum(frame []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(h[:checksumAt]), crc32.IEEETable, frame)
}

func (h *header) valid() bool {
	plainFits := h.plainSize() > 0 && h.plainSize() <= maxPlain
	return h.filter().Known() && plainFits && h.storedSize() <= maxStored
}
