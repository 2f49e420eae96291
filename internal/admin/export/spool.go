package export

import (
	"io"
	"os"
	"path/filepath"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
)

// spool holds objects under their digests until the bundle is written. The zero one only measures them.
type spool struct{ dir string }

// newSpool makes a spool below dir, or with no dir returns the zero one.
func newSpool(dir string) (spool, error) {
	if dir == "" {
		return spool{}, nil
	}
	own, err := os.MkdirTemp(dir, atomicfile.TempPrefix)
	return spool{own}, err
}

// put describes body, and keeps it if check passes.
func (s spool) put(body io.Reader, check func(artifact.Blob) error) (artifact.Blob, error) {
	blob, err := s.receive(body)
	if err != nil {
		return artifact.Blob{}, err
	}
	if err := check(blob); err != nil {
		return artifact.Blob{}, err
	}
	if s.dir == "" {
		return blob, nil
	}
	return blob, os.Rename(s.incoming(), s.path(blob.Digest))
}

func (s spool) receive(body io.Reader) (artifact.Blob, error) {
	if s.dir == "" {
		return verify.Stream(body)
	}
	f, err := os.Create(s.incoming())
	if err != nil {
		return artifact.Blob{}, err
	}
	defer f.Close()
	blob, err := verify.Stream(io.TeeReader(body, f))
	if err != nil {
		return artifact.Blob{}, err
	}
	return blob, f.Close()
}

// take opens an object for the last time.
func (s spool) take(digest artifact.Digest) (io.ReadCloser, error) {
	f, err := os.Open(s.path(digest))
	if err != nil {
		return nil, err
	}
	os.Remove(f.Name()) // Windows refuses, and then it goes with the spool
	return f, nil
}

func (s spool) remove() {
	if s.dir != "" {
		os.RemoveAll(s.dir)
	}
}

func (s spool) incoming() string { return filepath.Join(s.dir, "incoming") }

func (s spool) path(digest artifact.Digest) string { return filepath.Join(s.dir, digest.Hex()) }
