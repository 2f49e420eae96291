package filecache

import (
	"io"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
)

var errNoSpareRoom = fault.New(ErrDisk, "the cache has no room to spare")

// newSpare creates a file that nothing depends on. It never waits: a write fails instead.
func (c *Cache) newSpare(most int64) (*Temp, error) {
	t := c.blankTemp()
	t.grow = func(n int64) error {
		if t.item.size+n > most || !c.try(&request{item: t.item, size: n}) {
			return errNoSpareRoom
		}
		return nil
	}
	c.disk.mu.Lock()
	if !c.disk.hasInodesForTransfer(c.disk.measure()) {
		c.disk.mu.Unlock()
		return nil, errNoSpareRoom
	}
	c.hold(t.item)
	c.disk.temps++
	c.disk.mu.Unlock()
	if err := t.create(); err != nil {
		return nil, err
	}
	return t, nil
}

// Offer caches all of data, if there is room to spare.
func (c *Cache) Offer(key string, data io.Reader) error {
	t, err := c.newSpare(c.limit)
	if err != nil {
		return err
	}
	defer t.Discard()
	blob, err := verify.Stream(io.TeeReader(data, t))
	if err != nil {
		return err
	}
	return t.Keep(key, blob)
}

// Copy is a copy for the cache's sake, made in passing. Writes to it never wait or fail: it is given up instead.
type Copy struct{ temp *Temp }

// NewCopy starts a Copy that will have at least size bytes. It may take half of the cache.
func (c *Cache) NewCopy(size int64) *Copy {
	if size > c.limit/2 {
		return &Copy{}
	}
	t, err := c.newSpare(c.limit / 2)
	if err != nil {
		return &Copy{}
	}
	return &Copy{temp: t}
}

func (c *Copy) Write(p []byte) (int, error) {
	if c.temp == nil {
		return len(p), nil
	}
	if _, err := c.temp.Write(p); err != nil {
		c.temp.Discard()
		c.temp = nil
	}
	return len(p), nil
}

// Temp returns the file, or nil if it was given up.
func (c *Copy) Temp() *Temp { return c.temp }
