package index

import (
	"crypto/sha256"
	"encoding/binary"
	"hash/crc32"
	"math"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

var errDamaged = fault.Corrupt("the index is damaged")

func join(parts ...string) []byte { return []byte(strings.Join(parts, "\x00")) }

func nameKey(n artifact.Name) []byte { return join(n.Source(), n.Tag(), n.Asset()) }

func parseNameKey(key []byte) (artifact.Name, error) {
	name, err := artifact.ParseName(strings.ReplaceAll(string(key), "\x00", "/"))
	if err != nil {
		return name, errDamaged
	}
	return name, nil
}

// A name's value is its records, then a CRC-32 of key and records: bbolt has
// no checksums on data. A record is two blobs (digest, size), the time in
// nanoseconds, a byte of flags, From after its 16-bit length, and the BLAKE3 if a flag says so.
const (
	blobSize = sha256.Size + 8

	// Where each field of a record begins.
	contentAt    = 0
	originalAt   = contentAt + blobSize
	firstSeenAt  = originalAt + blobSize
	flagsAt      = firstSeenAt + 8
	fromLengthAt = flagsAt + 1
	fromAt       = fromLengthAt + 2

	flagPrivate       = 1
	flagIrreplaceable = 2
	flagVerified      = 4
	flagBlake3        = 8
)

var order = binary.BigEndian

func checksum(key, value []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(key), crc32.IEEETable, value)
}

func encodeRecords(key []byte, records []artifact.Record) []byte {
	var value []byte
	for _, r := range records {
		value = appendRecord(value, r)
	}
	return order.AppendUint32(value, checksum(key, value))
}

func appendRecord(value []byte, r artifact.Record) []byte {
	from := r.From[:min(len(r.From), math.MaxUint16)]
	value = appendBlob(value, r.Content)
	value = appendBlob(value, r.Original)
	value = appendTime(value, r.FirstSeen)
	value = append(value, flagsOf(r))
	value = order.AppendUint16(value, uint16(len(from)))
	value = append(value, from...)
	if r.Blake3.IsZero() {
		return value
	}
	return append(value, r.Blake3[:]...)
}

func flagsOf(r artifact.Record) byte {
	var flags byte
	if r.Private {
		flags |= flagPrivate
	}
	if r.Irreplaceable {
		flags |= flagIrreplaceable
	}
	if r.Verified {
		flags |= flagVerified
	}
	if !r.Blake3.IsZero() {
		flags |= flagBlake3
	}
	return flags
}

func decodeRecords(name artifact.Name, key, value []byte) ([]artifact.Record, error) {
	if value == nil {
		return nil, nil
	}
	end := len(value) - crc32.Size
	if end < 0 || order.Uint32(value[end:]) != checksum(key, value[:end]) {
		return nil, errDamaged
	}
	var records []artifact.Record
	rest := value[:end]
	for len(rest) > 0 {
		r, size := decodeRecord(name, rest)
		records = append(records, r)
		rest = rest[size:]
	}
	return records, nil
}

// decodeRecord returns the record that b begins with, and the bytes that it takes.
func decodeRecord(name artifact.Name, b []byte) (artifact.Record, int) {
	flags := b[flagsAt]
	size := fromAt + int(order.Uint16(b[fromLengthAt:]))
	r := artifact.Record{
		Name:          name,
		Content:       decodeBlob(b[contentAt:]),
		Original:      decodeBlob(b[originalAt:]),
		FirstSeen:     decodeTime(b[firstSeenAt:]),
		From:          string(b[fromAt:size]),
		Private:       flags&flagPrivate != 0,
		Irreplaceable: flags&flagIrreplaceable != 0,
		Verified:      flags&flagVerified != 0,
	}
	if flags&flagBlake3 != 0 {
		size += copy(r.Blake3[:], b[size:])
	}
	return r, size
}

func appendBlob(value []byte, blob artifact.Blob) []byte {
	sum := blob.Digest.Sum()
	value = append(value, sum[:]...)
	return order.AppendUint64(value, uint64(blob.Size))
}

func decodeBlob(b []byte) artifact.Blob {
	return artifact.Blob{
		Digest: artifact.NewDigest([sha256.Size]byte(b)),
		Size:   int64(order.Uint64(b[sha256.Size:])),
	}
}

func appendTime(value []byte, t time.Time) []byte {
	return order.AppendUint64(value, uint64(t.UnixNano()))
}

func decodeTime(b []byte) time.Time { return time.Unix(0, int64(order.Uint64(b))).UTC() }

func encodeRelease(r Release) []byte {
	value := order.AppendUint64(nil, uint64(r.Assets))
	value = order.AppendUint64(value, uint64(r.Size))
	return appendTime(value, r.FirstSeen)
}

// decodeRelease takes a nil value for a release with no names yet.
func decodeRelease(key, value []byte) Release {
	var r Release
	r.Source, r.Tag, _ = strings.Cut(string(key), "\x00")
	if value == nil {
		return r
	}
	r.Assets = int64(order.Uint64(value))
	r.Size = int64(order.Uint64(value[8:]))
	r.FirstSeen = decodeTime(value[16:])
	return r
}
