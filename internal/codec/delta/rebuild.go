package delta

import (
	"io"
	"os"

	"github.com/planton-mirror/planton-mirror/internal/codec/delta/relink"
)

// Rebuild writes the target of a delta of either version to w, in order: exactly size bytes, or an error.
// It does not hash, so the caller must: a wrong base or a damaged delta can give wrong bytes.
func Rebuild(w io.Writer, base, delta *os.File, size int64) error {
	write := func(block []byte) error {
		_, err := w.Write(block)
		return err
	}
	return mappedPair(base, delta, func(from, data []byte) error {
		h, version, err := parseHeader(data, V2)
		if err != nil {
			return err
		}
		if h.Target.Size != size || h.Base.Size != int64(len(from)) {
			return h.notNeeded()
		}
		if version == V1 {
			return rebuildV1(write, h, from, data[headerSize:])
		}
		return relink.Decode(w, from, data[headerSize:], int(size))
	})
}
