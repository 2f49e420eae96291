package filecache

import (
	"container/list"
	"os"

	"github.com/planton-mirror/planton-mirror/index/artifact"
)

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

// An item is either held or on the shelf of unused ones. All that moves it needs the lock.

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
	if it.outside && !c.fitsWithin(it.size) {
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
