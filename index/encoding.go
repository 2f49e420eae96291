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
// nanoseconds, a byte of flags, and From after its 16-bit length.
const (
	blobSize   = sha256.Size + 8
	recordSize = 2*blobSize + 8 + 1 + 2

	flagPrivate       = 1
	flagIrreplaceable = 2
	flagVerified      = 4
)

var order = binary.BigEndian

func checksum(key, value []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(key), crc32.IEEETable, value)
}

func encodeRecords(key []byte, records []artifact.Record) (value []byte) {
	for _, r := range records {
		for _, blob := range []artifact.Blob{r.Content, r.Original} {
			sum := blob.Digest.Sum()
			value = order.AppendUint64(append(value, sum[:]...), uint64(blob.Size))
		}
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
		from := r.From[:min(len(r.From), math.MaxUint16)]
		value = append(order.AppendUint64(value, uint64(r.FirstSeen.UnixNano())), flags)
		value = append(order.AppendUint16(value, uint16(len(from))), from...)
	}
	return order.AppendUint32(value, checksum(key, value))
}

func decodeRecords(name artifact.Name, key, value []byte) (records []artifact.Record, err error) {
	if value == nil {
		return nil, nil
	}
	end := len(value) - crc32.Size
	if end < 0 || order.Uint32(value[end:]) != checksum(key, value[:end]) {
		return nil, errDamaged
	}
	for value = value[:end]; len(value) > 0; {
		flags, next := value[recordSize-3], recordSize+int(order.Uint16(value[recordSize-2:]))
		records = append(records, artifact.Record{
			Name: name, Content: decodeBlob(value), Original: decodeBlob(value[blobSize:]),
			FirstSeen: decodeTime(value[2*blobSize:]), From: string(value[recordSize:next]),
			Private: flags&flagPrivate != 0, Irreplaceable: flags&flagIrreplaceable != 0, Verified: flags&flagVerified != 0,
		})
		value = value[next:]
	}
	return records, nil
}

func decodeBlob(b []byte) artifact.Blob {
	return artifact.Blob{Digest: artifact.NewDigest([sha256.Size]byte(b)), Size: int64(order.Uint64(b[sha256.Size:]))}
}

func decodeTime(b []byte) time.Time { return time.Unix(0, int64(order.Uint64(b))).UTC() }

func encodeRelease(r Release) (value []byte) {
	for _, n := range []int64{r.Assets, r.Size, r.FirstSeen.UnixNano()} {
		value = order.AppendUint64(value, uint64(n))
	}
	return value
}

func decodeRelease(key, value []byte) (r Release) {
	r.Source, r.Tag, _ = strings.Cut(string(key), "\x00")
	if value != nil {
		r.Assets, r.Size, r.FirstSeen = int64(order.Uint64(value)), int64(order.Uint64(value[8:])), decodeTime(value[16:])
	}
	return r
}
