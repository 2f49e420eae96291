package filecache

import (
	"fmt"
	"io"
	"os"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
)

// File is an open file whose bytes are known to be Blob.
type File struct {
	*os.File // embedded, so that net/http finds what sendfile needs
	Blob     artifact.Blob
	lease    *lease // nil unless it is in a cache
}

// Sending says that the file is on its way to a client, so that transfers which need its room wait for that to end.
func (f *File) Sending() {
	if f.lease != nil {
		f.lease.pass(true)
	}
}

// Close closes the file and lets it be evicted.
func (f *File) Close() error {
	err := f.File.Close()
	if f.lease != nil {
		f.lease.end()
		f.lease = nil
	}
	return err
}

// Checker hashes a file before its first use, and again whenever its size or
// time has changed. In between it can leave by sendfile, unread.
type Checker struct {
	// Clock is what ages are counted by. Nil is the system's.
	Clock *clock.Clock

	good   *lru.Cache[string, stamp]
	flight singleflight.Group
}

// doubtInterval is how soon after its last hashing a file may be doubted.
const doubtInterval = 10 * time.Second

// version tells one state of a file from another.
type version struct{ size, modified int64 }

func versionOf(info os.FileInfo) version {
	return version{size: info.Size(), modified: info.ModTime().UnixNano()}
}

// stamp is the version of a file that is known to be good.
type stamp struct {
	version version
	// checked is zero if its writer vouched for it.
	checked time.Time
}

// NewChecker returns a Checker that knows no file.
func NewChecker() *Checker {
	good, _ := lru.New[string, stamp](1 << 16) // fails only for a size below one
	return &Checker{good: good}
}

// Open opens path if it holds want.
func (c *Checker) Open(path string, want artifact.Blob) (*File, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := c.check(f, want); err != nil {
		f.Close()
		return nil, err
	}
	return &File{File: f, Blob: want}, nil
}

// check hashes a file, unless it is as it was when it was last found good.
func (c *Checker) check(f *os.File, want artifact.Blob) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	current := versionOf(info)
	known, ok := c.good.Get(f.Name())
	if ok && known.version == current && current.size == want.Size {
		return nil
	}
	_, err, _ = c.flight.Do(fmt.Sprint(f.Name(), current), func() (any, error) {
		return nil, c.hash(f, current, want)
	})
	return err
}

func (c *Checker) hash(f *os.File, current version, want artifact.Blob) error {
	got, err := verify.Stream(io.NewSectionReader(f, 0, current.size))
	if err != nil {
		return err
	}
	if err := verify.Match(got, want); err != nil {
		return err
	}
	c.good.Add(f.Name(), stamp{version: current, checked: c.Clock.Now()})
	return nil
}

func (c *Checker) trust(path string) {
	if info, err := os.Stat(path); err == nil {
		c.good.Add(path, stamp{version: versionOf(info)})
	}
}

// Doubt has a file hashed again at its next use, because a client got wrong
// bytes from it. It reports false if that was done in the last few seconds, so
// that complaints cannot keep the server hashing.
func (c *Checker) Doubt(f *File) bool {
	known, _ := c.good.Peek(f.Name())
	if c.Clock.Since(known.checked) < doubtInterval {
		return false
	}
	c.good.Remove(f.Name())
	return true
}
