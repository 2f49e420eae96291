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

// item is the space that one file takes, from its first byte until its last reader has gone.
type item struct {
	path string
	key  string // empty unless it is an entry
	blob artifact.Blob

	size    int64 // granted
	written int64
	beside  int64 // granted on the disk for a copy in the store
	// outside means that it does not count against the limit. It is then not kept unless it fits later.
	outside bool

	holders int
	// passing counts the holders that will let go without first needing more room.
	passing int
	element *list.Element // while it is unused
}

// parked reports whether a holder may be waiting for room itself, so that waiting for it could be in vain.
func (it *item) parked() bool { return it.holders > it.passing }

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
		dir: dir, limit: limit, checker: checker, disk: disk,
		entries: map[string]*item{}, expected: map[string][]*expectation{}, held: map[*item]bool{},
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

func oldestFirst(dir string) (infos []fs.FileInfo, err error) {
	files, err := os.ReadDir(dir)
	for _, file := range files {
		if info, err := file.Info(); err == nil {
			infos = append(infos, info)
		}
	}
	slices.SortFunc(infos, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	return infos, err
}

func (c *Cache) adopt(info fs.FileInfo) {
	path, size := filepath.Join(c.dir, info.Name()), info.Size()
	key, digits, _ := strings.Cut(info.Name(), "@")
	digest, err := artifact.ParseDigest(digits)
	if err != nil || key == "" || c.entries[key] != nil {
		os.Remove(path)
		return
	}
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

type expectation struct{ item *item }

// Expect keeps the entry for key, once there is one, from being evicted until done is called.
func (c *Cache) Expect(key string) (done func()) {
	c.disk.mu.Lock()
	defer c.disk.mu.Unlock()
	e := &expectation{c.entries[key]}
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

func (c *Cache) hold(it *item) {
	if it.element != nil {
		c.takeOffShelf(it)
	}
	it.holders++
	c.held[it] = true
}

func (c *Cache) letGo(it *item) {
	it.holders--
	if it.holders > 0 {
		return
	}
	delete(c.held, it)
	if it.key == "" {
		c.uncount(it)
	} else {
		c.shelve(it)
	}
	if len(c.line) > 0 {
		c.disk.wake()
	}
}

// shelve makes an entry that nobody holds the last to be evicted, or removes it if it cannot fit.
func (c *Cache) shelve(it *item) {
	if it.outside && c.counted-c.idle+it.size > c.limit {
		c.unlist(it)
		return
	}
	if it.outside {
		it.outside = false
		c.counted += it.size
	}
	it.element = c.unused.PushFront(it)
	c.idle += it.size
	c.shrink()
}

func (c *Cache) takeOffShelf(it *item) {
	c.unused.Remove(it.element)
	it.element = nil
	c.idle -= it.size
}

// unlist removes an entry's name and file. Its space is taken until its last holder lets go.
func (c *Cache) unlist(it *item) {
	if it.key != "" {
		delete(c.entries, it.key)
		it.key = ""
		os.Remove(it.path)
	}
}

func (c *Cache) uncount(it *item) {
	if !it.outside {
		it.outside = true
		c.counted -= it.size
	}
}

// shrink evicts until the limit is kept.
func (c *Cache) shrink() {
	for c.counted > c.limit && c.unused.Len() > 0 {
		c.evictOldest()
	}
}

func (c *Cache) evictOldest() (freed int64) {
	it := c.unused.Back().Value.(*item)
	c.takeOffShelf(it)
	c.unlist(it)
	c.uncount(it)
	return it.size
}

// lease is one holder's hold on an item.
type lease struct {
	cache   *Cache
	item    *item
	passing bool
}

// setPassing needs the lock.
func (l *lease) setPassing(passing bool) {
	if passing && !l.passing {
		l.item.passing++
	}
	if !passing && l.passing {
		l.item.passing--
	}
	l.passing = passing
}

func (l *lease) pass(passing bool) {
	l.cache.disk.mu.Lock()
	defer l.cache.disk.mu.Unlock()
	l.setPassing(passing)
}

func (l *lease) end() {
	l.cache.disk.mu.Lock()
	defer l.cache.disk.mu.Unlock()
	l.setPassing(false)
	l.cache.letGo(l.item)
}
