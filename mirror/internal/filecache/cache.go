// Package filecache is the mirror's local disk: hot objects and files being
// written, together within a bound and within real free space, least recently
// used out first. A transfer that finds no room waits its turn.
package filecache

import (
	"container/list"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
)

// Cache is a folder of files named KEY@DIGEST. Nothing in it is synced to disk:
// a file is hashed before its first use in a process, which catches a crash's damage.
type Cache struct {
	dir     string
	limit   int64
	checker *Checker
	disk    *Disk

	// The disk's lock guards the rest.
	entries  map[string]*item
	expected map[string][]*expectation
	unused   list.List      // of *item, most recent first
	held     map[*item]bool // all the others
	idle     int64          // the bytes of the unused items
	counted  int64          // the bytes that count against the limit
	line     []*request
}

// Open takes over the files in dir, and removes unfinished ones and those that there is no room for.
func (disks Disks) Open(dir string, limit int64, checker *Checker) (*Cache, error) {
	disk, err := disks.Of(dir)
	if err != nil {
		return nil, err
	}
	files, err := oldestFirst(dir)
	if err != nil {
		return nil, err
	}
	c := &Cache{
		dir:      dir,
		limit:    limit,
		checker:  checker,
		disk:     disk,
		entries:  map[string]*item{},
		expected: map[string][]*expectation{},
		held:     map[*item]bool{},
	}
	disk.mu.Lock()
	defer disk.mu.Unlock()
	disk.caches = append(disk.caches, c)
	for _, info := range files {
		c.adopt(info)
	}
	disk.trim(disk.measure())
	return c, nil
}

func oldestFirst(dir string) ([]fs.FileInfo, error) {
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
	return infos, nil
}

func (c *Cache) adopt(info fs.FileInfo) {
	path := filepath.Join(c.dir, info.Name())
	key, digits, _ := strings.Cut(info.Name(), "@")
	digest, err := artifact.ParseDigest(digits)
	if err != nil || key == "" || c.entries[key] != nil {
		os.Remove(path)
		return
	}
	size := info.Size()
	blob := artifact.Blob{Digest: digest, Size: size}
	it := &item{path: path, key: key, blob: blob, size: size, written: size, outside: true}
	c.entries[key] = it
	c.shelve(it)
}

// Get opens a cached file, verified. A damaged one is dropped and reported as a miss.
func (c *Cache) Get(key string) (*File, bool) {
	c.disk.mu.Lock()
	it := c.entries[key]
	if it == nil {
		c.disk.mu.Unlock()
		return nil, false
	}
	c.hold(it)
	c.disk.mu.Unlock()

	f, err := c.checker.Open(it.path, it.blob)
	if err != nil {
		c.disk.mu.Lock()
		defer c.disk.mu.Unlock()
		c.unlist(it)
		c.letGo(it)
		return nil, false
	}
	f.lease = &lease{cache: c, item: it}
	return f, true
}

// expectation holds its item, from when there is one.
type expectation struct{ item *item }

// Expect keeps the entry for key, once there is one, from being evicted until done is called.
func (c *Cache) Expect(key string) (done func()) {
	c.disk.mu.Lock()
	defer c.disk.mu.Unlock()
	e := &expectation{item: c.entries[key]}
	if e.item != nil {
		c.hold(e.item)
	} else {
		c.expected[key] = append(c.expected[key], e)
	}
	return func() {
		c.disk.mu.Lock()
		defer c.disk.mu.Unlock()
		if e.item != nil {
			c.letGo(e.item)
			return
		}
		c.expected[key] = slices.DeleteFunc(c.expected[key], func(other *expectation) bool { return other == e })
		if len(c.expected[key]) == 0 {
			delete(c.expected, key)
		}
	}
}

// Has reports whether key is cached, without touching it.
func (c *Cache) Has(key string) bool {
	c.disk.mu.Lock()
	defer c.disk.mu.Unlock()
	return c.entries[key] != nil
}

// Used returns the bytes held, temporary files included.
func (c *Cache) Used() int64 {
	c.disk.mu.Lock()
	defer c.disk.mu.Unlock()
	used := c.idle
	for it := range c.held {
		used += it.written
	}
	return used
}

// Waiting returns the number of transfers that wait for room.
func (c *Cache) Waiting() int64 {
	c.disk.mu.Lock()
	defer c.disk.mu.Unlock()
	return int64(len(c.line))
}

// Ready fails if a transfer could not be written, however long it waited.
func (c *Cache) Ready() error {
	if err := c.disk.Ready(); err != nil {
		return err
	}
	err := probe(c.dir)
	if atomicfile.IsFull(err) {
		c.disk.evictAll()
		err = probe(c.dir)
	}
	if err != nil {
		return diskError(err)
	}
	return nil
}
