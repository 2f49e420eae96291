// Package verify hashes bytes as they pass, so that every copy loop is checked.
package verify

import (
	"crypto/sha256"
	"errors"
	"hash"
	"io"
	"os"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// bufferSize is how much is read at a time.
const bufferSize = 256 << 10

// Hasher is a writer that measures what is written to it.
type Hasher struct {
	sum  hash.Hash
	size int64
}

// NewHasher returns an empty Hasher.
func NewHasher() *Hasher { return &Hasher{sum: sha256.New()} }

func (h *Hasher) Write(p []byte) (int, error) {
	h.size += int64(len(p))
	return h.sum.Write(p)
}

// WriteBeside hashes p on another core while it writes p to w. Each takes about as long as the other.
func (h *Hasher) WriteBeside(w io.Writer, p []byte) error {
	_, err := beside{w, h}.Write(p)
	return err
}

// Blob describes everything written so far.
func (h *Hasher) Blob() artifact.Blob {
	return artifact.Blob{Digest: artifact.NewDigest([sha256.Size]byte(h.sum.Sum(nil))), Size: h.size}
}

// Bytes describes data.
func Bytes(data []byte) artifact.Blob {
	return artifact.Blob{Digest: artifact.NewDigest(sha256.Sum256(data)), Size: int64(len(data))}
}

// Stream describes all that r yields.
func Stream(r io.Reader) (artifact.Blob, error) {
	h := NewHasher()
	// The wrapper hides File.WriteTo, which would ignore the buffer.
	_, err := io.CopyBuffer(h, struct{ io.Reader }{r}, make([]byte, bufferSize))
	return h.Blob(), err
}

// File describes the file at path.
func File(path string) (artifact.Blob, error) {
	f, err := os.Open(path)
	if err != nil {
		return artifact.Blob{}, err
	}
	defer f.Close()
	return Stream(f)
}

// Match returns a corrupt error unless got is want.
func Match(got, want artifact.Blob) error {
	if got == want {
		return nil
	}
	return fault.Corrupt("got %d bytes with %s, expected %d bytes with %s",
		got.Size, got.Digest, want.Size, want.Digest)
}

// Reader passes r through, and ends with a corrupt error in place of io.EOF
// unless the bytes were want. It stops as soon as there are too many.
func Reader(r io.Reader, want artifact.Blob) io.Reader {
	return &reader{io.LimitReader(r, want.Size+1), NewHasher(), want}
}

type reader struct {
	r    io.Reader
	seen *Hasher
	want artifact.Blob
}

func (r *reader) Read(p []byte) (int, error) {
	n, err := r.r.Read(p)
	_, _ = r.seen.Write(p[:n]) // a hash cannot fail
	if errors.Is(err, io.EOF) {
		if err := Match(r.seen.Blob(), r.want); err != nil {
			return 0, err
		}
	}
	return n, err
}
