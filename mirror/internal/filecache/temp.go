package filecache

import (
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
)

// Need says what a temporary file will take.
type Need struct {
	// Size is its length, or below zero if that is unknown. A file that outgrows it waits again.
	Size int64
	// CopiedTo is the disk, if any, that will also take a copy of it.
	CopiedTo *Disk
}

// Temp is a file being written. Defer Discard after creating one.
// Its owner must not wait for other room without calling Park.
type Temp struct {
	cache *Cache
	item  *item
	lease *lease // the owner's hold on item
	file  *os.File
	// grow gets room for more bytes. It needs the lock.
	grow  func(n int64) error
	ended bool
}

// blankTemp returns one with no room and no file.
func (c *Cache) blankTemp() *Temp {
	it := &item{}
	return &Temp{cache: c, item: it, lease: &lease{cache: c, item: it}}
}

// NewTemp waits its turn for room, and creates an empty file. It fails at once
// if the disk cannot hold it. ctx also bounds the waits of the file's writes.
func (c *Cache) NewTemp(ctx context.Context, need Need) (*Temp, error) {
	t := c.blankTemp()
	ask := func(r *request) error {
		if need.CopiedTo == c.disk {
			r.beside = r.size
		}
		t.lease.setPassing(false)
		defer t.lease.setPassing(true)
		return c.await(ctx, r)
	}
	// A file that keeps growing goes outside before it has emptied the cache.
	t.grow = func(n int64) error {
		return ask(&request{item: t.item, size: n, growing: true, outside: t.item.size+n > c.limit/2})
	}

	c.disk.mu.Lock()
	size := need.Size
	if size < 0 {
		size = min(c.limit/8, c.disk.measure().floor()/2)
	}
	c.hold(t.item)
	err := ask(&request{item: t.item, size: size, outside: size > c.limit})
	if err == nil {
		c.disk.temps++
	}
	c.disk.mu.Unlock()
	if err != nil {
		t.lease.end()
		return nil, err
	}
	if err := t.create(); err != nil {
		return nil, err
	}
	return t, nil
}

func (t *Temp) create() (err error) {
	c := t.cache
	t.file, err = os.CreateTemp(c.dir, atomicfile.TempPrefix)
	if atomicfile.IsFull(err) {
		c.disk.evictAll()
		t.file, err = os.CreateTemp(c.dir, atomicfile.TempPrefix)
	}
	if err != nil {
		t.finish()
		return diskError(err)
	}
	return nil
}

func (t *Temp) finish() {
	t.ended = true
	t.cache.disk.mu.Lock()
	defer t.cache.disk.mu.Unlock()
	t.cache.disk.temps--
	t.cache.settle(t.item)
	t.lease.setPassing(false)
	t.cache.letGo(t.item)
}

// Park says that the owner may wait for other room while it holds this file.
func (t *Temp) Park() { t.lease.pass(false) }

func (t *Temp) Write(p []byte) (int, error) {
	if err := t.makeRoom(int64(len(p))); err != nil {
		return 0, err
	}
	disk := t.cache.disk
	n, err := t.file.Write(p)
	if atomicfile.IsFull(err) { // another program took the room
		disk.evictAll()
		var rest int
		rest, err = t.file.Write(p[n:])
		n += rest
	}
	disk.mu.Lock()
	defer disk.mu.Unlock()
	t.item.written += int64(n)
	disk.promised -= int64(n)
	if err != nil {
		return n, diskError(err)
	}
	return n, nil
}

func (t *Temp) makeRoom(n int64) error {
	t.cache.disk.mu.Lock()
	defer t.cache.disk.mu.Unlock()
	lacking := t.item.written + n - t.item.size
	if lacking <= 0 {
		return nil
	}
	return t.grow(lacking)
}

// ReadAt reads what was written.
func (t *Temp) ReadAt(p []byte, offset int64) (int, error) { return t.file.ReadAt(p, offset) }

// Path returns where the file is until it is kept or discarded.
func (t *Temp) Path() string { return t.file.Name() }

// Follow opens the file for a client that reads along, whose space is then taken until it closes it.
// The bytes are not verified. It fails once the file is kept or discarded.
func (t *Temp) Follow() (*File, error) {
	c := t.cache
	c.disk.mu.Lock()
	defer c.disk.mu.Unlock()
	if !c.held[t.item] {
		return nil, os.ErrNotExist
	}
	file, err := os.Open(t.Path())
	if err != nil {
		return nil, err
	}
	c.hold(t.item)
	f := &File{File: file, lease: &lease{cache: c, item: t.item}}
	f.lease.setPassing(true)
	return f, nil
}

// Keep turns the file into the entry for key. The caller vouches that it holds blob.
func (t *Temp) Keep(key string, blob artifact.Blob) error {
	listed, err := t.list(key, blob)
	if listed {
		t.finish()
	}
	return err
}

// list makes the file the entry for key, unless there is one.
func (t *Temp) list(key string, blob artifact.Blob) (listed bool, err error) {
	c := t.cache
	it := t.item
	c.disk.mu.Lock()
	defer c.disk.mu.Unlock()
	if c.entries[key] != nil {
		return false, nil
	}
	path := filepath.Join(c.dir, key+"@"+blob.Digest.Hex())
	if err := t.file.Close(); err != nil {
		return false, diskError(err)
	}
	if err := os.Rename(t.Path(), path); err != nil {
		os.Remove(path)
		return false, diskError(err)
	}
	c.checker.trust(path)
	it.key = key
	it.path = path
	it.blob = blob
	c.entries[key] = it
	for _, e := range c.expected[key] {
		e.item = it
		c.hold(it)
	}
	delete(c.expected, key)
	return true, nil
}

// Discard removes the file unless it was kept.
func (t *Temp) Discard() {
	if t == nil || t.ended {
		return
	}
	t.file.Close()
	os.Remove(t.Path())
	t.finish()
}

// Put caches what fill writes, which is about size bytes. fill returns a
// description of it, verified. It must not wait for other room in the cache.
func (c *Cache) Put(ctx context.Context, key string, size int64, fill func(io.Writer) (artifact.Blob, error)) error {
	t, err := c.NewTemp(ctx, Need{Size: size})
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

// Scratch waits for room for about size bytes (below zero if unknown), and passes use an empty file
// that is removed afterwards. It is for code that must seek in a file, or map it.
func (c *Cache) Scratch(ctx context.Context, size int64, use func(*os.File) error) error {
	t, err := c.NewTemp(ctx, Need{Size: size})
	if err != nil {
		return err
	}
	defer t.Discard()
	t.Park() // use may need room for what it makes of the file
	err = use(t.file)
	if atomicfile.IsFull(err) {
		return diskError(err)
	}
	return err
}
