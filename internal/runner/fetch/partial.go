package fetch

import (
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
)

// partial keeps the bytes of a download as they came over the wire, so that the
// next process, or the next address of the mirror, can go on from there. It is
// not synced or trusted: whatever is built from it is verified.
type partial struct{ dir string }

func (p partial) data() string { return filepath.Join(p.dir, "data") }
func (p partial) etag() string { return filepath.Join(p.dir, "etag") }

func (p partial) state() (size int64, etag string) {
	tag, _ := os.ReadFile(p.etag())
	if info, err := os.Stat(p.data()); err == nil && len(tag) > 0 {
		return info.Size(), string(tag)
	}
	return 0, ""
}

func (p partial) forget() {
	os.Remove(p.etag())
	os.Remove(p.data())
}

// clearTemporary removes the decoded output of a process that was killed.
func (p partial) clearTemporary() {
	entries, _ := os.ReadDir(p.dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), atomicfile.TempPrefix) {
			os.Remove(filepath.Join(p.dir, entry.Name()))
		}
	}
}

// temporary creates a file that clearTemporary would remove.
func (p partial) temporary() (*os.File, error) {
	if err := os.MkdirAll(p.dir, 0o755); err != nil {
		return nil, err
	}
	return os.CreateTemp(p.dir, atomicfile.TempPrefix)
}

// join returns the kept bytes followed by rest, which reads body and is kept in turn.
func (p partial) join(body *httpget.Body, rest io.Reader) (whole io.Reader, done func(), err error) {
	if err := os.MkdirAll(p.dir, 0o755); err != nil {
		return nil, nil, err
	}
	if body.Offset == 0 {
		p.forget()
		etag := body.Header.Get("ETag")
		if etag == "" {
			return rest, func() {}, nil
		}
		if err := os.WriteFile(p.etag(), []byte(etag), 0o600); err != nil {
			return nil, nil, err
		}
	}
	f, err := os.OpenFile(p.data(), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, nil, err
	}
	return io.MultiReader(io.NewSectionReader(f, 0, body.Offset), io.TeeReader(rest, f)), func() { f.Close() }, nil
}
