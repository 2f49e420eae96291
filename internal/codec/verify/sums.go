package verify

import (
	"hash"
	"io"
	"os"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// Sums describes bytes by both digests. Whoever vouches for one vouches for the other,
// so where the BLAKE3 is known it is the only one that is checked.
type Sums struct {
	Blob   artifact.Blob
	Blake3 artifact.Blake3
}

// SumsOf returns what a record says of its content.
func SumsOf(r artifact.Record) Sums { return Sums{Blob: r.Content, Blake3: r.Blake3} }

// WithoutBlake3 returns sums that only the SHA-256 satisfies.
func (s Sums) WithoutBlake3() Sums { return Sums{Blob: s.Blob} }

// Copy copies all of r to w, and describes it.
func Copy(w io.Writer, r io.Reader) (Sums, error) {
	seen := newSummer()
	err := pump(beside{w, seen}, r)
	return seen.sums(), err
}

// Write passes to w what fill writes, and fails unless that is the bytes that s describes.
// It stops fill as soon as there are too many. The sums that it returns have the BLAKE3, even if s lacks it.
func (s Sums) Write(w io.Writer, fill func(io.Writer) error) (Sums, error) {
	out := &bounded{limit: s.Blob.Size, over: fault.Corrupt("got more than the expected %d bytes", s.Blob.Size)}
	if s.Blake3.IsZero() {
		seen := newSummer()
		out.w = beside{w, seen}
		if err := fill(out); err != nil {
			return Sums{}, err
		}
		got := seen.sums()
		return got, Match(got.Blob, s.Blob)
	}
	seen := newBlake3()
	out.w = beside{w, seen}
	if err := fill(out); err != nil {
		return Sums{}, err
	}
	return s, s.matchBlake3(out.written, artifact.Blake3(seen.Sum(nil)))
}

// CopyFile writes the file at path to w, and fails unless it is what s describes.
func (s Sums) CopyFile(w io.Writer, path string) (Sums, error) {
	from, err := os.Open(path)
	if err != nil {
		return Sums{}, err
	}
	defer from.Close()
	return s.Write(w, func(w io.Writer) error { return pump(w, from) })
}

// CheckFile fails unless the file at path is what s describes.
func (s Sums) CheckFile(path string) error {
	if s.Blake3.IsZero() {
		return s.checkSHA256(path)
	}
	size, sum, err := Blake3File(path)
	if err != nil {
		return err
	}
	mismatch := s.matchBlake3(size, sum)
	if mismatch == nil {
		return nil
	}
	// The SHA-256 is the one that people can look up. If that is right, it is the BLAKE3 that is not.
	if err := s.checkSHA256(path); err != nil {
		return err
	}
	return mismatch
}

func (s Sums) checkSHA256(path string) error {
	got, err := File(path)
	if err != nil {
		return err
	}
	return Match(got, s.Blob)
}

func (s Sums) matchBlake3(size int64, sum artifact.Blake3) error {
	if size == s.Blob.Size && sum == s.Blake3 {
		return nil
	}
	return fault.Corrupt("got %d bytes with blake3:%s, expected %d bytes with blake3:%s (%s)",
		size, sum, s.Blob.Size, s.Blake3, s.Blob.Digest)
}

// summer is a writer that takes both digests.
type summer struct {
	sha    *Hasher
	blake3 hash.Hash
}

func newSummer() summer { return summer{sha: NewHasher(), blake3: newBlake3()} }

func (s summer) Write(p []byte) (int, error) { return beside{s.sha, s.blake3}.Write(p) }

func (s summer) sums() Sums {
	return Sums{Blob: s.sha.Blob(), Blake3: artifact.Blake3(s.blake3.Sum(nil))}
}
