// Package filecache is the mirror's local disk: hot objects and files being
// written, together within one bound, least recently used out first.
package filecache

import (
	"container/list"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/dustin/go-humanize"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/fault"
)

// Cache is a folder of files named KEY@DIGEST. Nothing in it is synced to disk:
// a file is hashed before its first use in a process, which catches a crash's damage.
type Cache struct {
	dir     string
	limit   int64
	checker *Checker

	mu      sync.Mutex
	used    int64 // entries and temporary files
	entries map[string]*list.Element
	recent  list.List // of *entry, most recent first
}

type entry struct {
	key, path string
	blob      artifact.Blob
	readers   int
}

// Open takes over the files in dir, and removes unfinished ones.
func Open(dir string, limit int64, checker *Checker) (*Cache, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	files, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var infos []fs.FileInfo
	for _, file := range files {
		if info, err := file.Info(); err == nil {
			infos = append(infos, info)
		}
	}
	slices.SortFunc(infos, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	c := &Cache{dir: dir, limit: limit, checker: checker, entries: map[string]*list.Element{}}
	for _, info := range infos {
		path := filepath.Join(dir, info.Name())
		key, digits, _ := strings.Cut(info.Name(), "@")
		if digest, err := artifact.ParseDigest(digits); err == nil && c.entries[key] == nil && c.reserve(info.Size()) == nil {
			c.entries[key] = c.recent.PushFront(&entry{key: key, path: path, blob: artifact.Blob{Digest: digest, Size: info.Size()}})
		} else {
			os.Remove(path)
		}
	}
	return c, nil
}

// Get opens a cached file, verified. A damaged one is dropped and reported as a miss.
func (c *Cache) Get(key string) (*File, bool) {
	c.mu.Lock()
	element := c.entries[key]
	if element == nil {
		c.mu.Unlock()
		return nil, false
	}
	c.recent.MoveToFront(element)
	e := element.Value.(*entry)
	e.readers++
	c.mu.Unlock()

	f, err := c.checker.Open(e.path, e.blob)
	if err != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		if e.readers--; c.entries[key] == element {
			c.remove(element)
		}
		return nil, false
	}
	f.release = func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		e.readers--
	}
	return f, true
}

// Has reports whether key is cached, without touching it.
func (c *Cache) Has(key string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.entries[key] != nil
}

// Used returns the bytes held, temporary files included.
func (c *Cache) Used() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.used
}

func (c *Cache) remove(element *list.Element) {
	e := c.recent.Remove(element).(*entry)
	delete(c.entries, e.key)
	c.used -= e.blob.Size
	os.Remove(e.path)
}

// reserve makes room for n bytes. A file that is being read still takes its
// space when removed, so it is passed over.
func (c *Cache) reserve(n int64) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for element := c.recent.Back(); c.used+n > c.limit; {
		if element == nil || n > c.limit {
			return fault.Unavailable("the mirror's local cache of %s is filled by transfers in progress: try again, or raise cache-size",
				humanize.IBytes(uint64(c.limit)))
		}
		previous := element.Prev()
		if element.Value.(*entry).readers == 0 {
			c.remove(element)
		}
		element = previous
	}
	c.used += n
	return nil
}

// Temp is a file being written. Defer Discard after creating one.
type Temp struct {
	cache *Cache
	file  *os.File
	size  int64
	kept  bool
}

// NewTemp creates an empty file that counts against the bound as it grows.
func (c *Cache) NewTemp() (*Temp, error) {
	f, err := os.CreateTemp(c.dir, atomicfile.TempPrefix)
	if err != nil {
		return nil, diskError(err)
	}
	return &Temp{cache: c, file: f}, nil
}

func diskError(err error) error {
	if errors.Is(err, syscall.ENOSPC) {
		return fault.Unavailable("the disk of the mirror's data directory is full: free some space, or lower cache-size")
	}
	return fault.Unavailable("the mirror's data directory: %w", err)
}

func (t *Temp) Write(p []byte) (int, error) {
	if err := t.cache.reserve(int64(len(p))); err != nil {
		return 0, err
	}
	t.size += int64(len(p))
	n, err := t.file.Write(p)
	if err != nil {
		return n, diskError(err)
	}
	return n, nil
}

// ReadAt reads what was written.
func (t *Temp) ReadAt(p []byte, offset int64) (int, error) { return t.file.ReadAt(p, offset) }

// Path returns where the file is until it is kept or discarded.
func (t *Temp) Path() string { return t.file.Name() }

// Keep turns the file into the entry for key. The caller vouches that it holds blob.
func (t *Temp) Keep(key string, blob artifact.Blob) error {
	c := t.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries[key] != nil {
		return nil
	}
	path := filepath.Join(c.dir, key+"@"+blob.Digest.Hex())
	if err := errors.Join(t.file.Close(), os.Rename(t.Path(), path)); err != nil {
		return diskError(err)
	}
	t.kept = true
	c.checker.trust(path)
	c.entries[key] = c.recent.PushFront(&entry{key: key, path: path, blob: blob})
	return nil
}

// Discard removes the file unless it was kept.
func (t *Temp) Discard() {
	if t == nil || t.kept {
		return
	}
	t.file.Close()
	os.Remove(t.Path())
	t.cache.mu.Lock()
	defer t.cache.mu.Unlock()
	t.cache.used -= t.size
	t.size = 0
}

// Put caches what fill writes. fill returns a description of it, verified.
func (c *Cache) Put(key string, fill func(io.Writer) (artifact.Blob, error)) error {
	t, err := c.NewTemp()
	if err != nil {
		return err
	}
	defer t.Discard()
	blob, err := fill(t)
	if err != nil {
		return err
	}
	return t.Keep(key, blob)
}
