package filecache

import (
	"context"
	"slices"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// Transfers get room in the order in which they ask. Two kinds could wait for
// ever: one that is larger than the limit, and one whose room is held by work
// that waits for room itself. They are written outside the limit, one at a time.
// Nothing is ever written below the disk's floor.

const (
	// stuckAfter tells a deadlock from a file that is changing hands.
	stuckAfter = time.Second
	// hopelessAfter is how long a deadlock over real space lasts before a transfer gives up.
	hopelessAfter = 30 * time.Second
	// longestTurn is longer than a stalled client keeps its connection.
	longestTurn = 10 * time.Minute
)

// request asks for more room for an item.
type request struct {
	item *item
	// size counts against the limit and the disk, and beside against the disk only.
	size, beside int64
	// outside means that it is too large to wait for room within the limit.
	outside bool
	// growing means that the file holds room already, and so must not stand behind those who wait for it.
	growing bool
}

func (r *request) onDisk() int64 { return r.size + r.beside }

// await grants a request, waiting if need be. It needs the lock.
func (c *Cache) await(ctx context.Context, r *request) error {
	c.line = append(c.line, r)
	defer c.leaveLine(r)
	began := time.Now()
	hopeful := began // when waiting last could have helped
	for {
		s := c.disk.measure()
		fits, err := c.disk.fits(s, r)
		if err != nil {
			return err
		}
		isTurn := c.isTurnOf(r)
		if !isTurn || !c.deadlocked(s, r) {
			hopeful = time.Now()
		}
		deadlock := time.Since(hopeful)
		overdue := time.Since(began) >= longestTurn
		if isTurn && fits {
			if where := c.place(r, deadlock >= stuckAfter, overdue); where != notYet {
				c.grant(s, r, where)
				return nil
			}
		}
		if isTurn && !fits && (overdue || deadlock >= hopelessAfter) {
			return fault.New(errFull, "the mirror's disk is full of transfers in progress: %s", fullAdvice)
		}
		if err := c.disk.sleep(ctx); err != nil {
			return err
		}
	}
}

// fits reports whether the disk has the bytes and the inodes for r now. It fails if no wait could bring them.
func (d *Disk) fits(s space, r *request) (bool, error) {
	hasBytes := d.available(s)-r.onDisk() >= s.floor()
	if !hasBytes {
		room := d.potential(s) - s.floor()
		whole := r.item.size + r.item.beside + r.onDisk()
		if room < whole {
			return false, d.refuse(s, whole, room)
		}
	}
	hasInodes := r.growing || d.hasInodesForTransfer(s)
	if !hasInodes && d.potentialInodes(s)-inodesPerWrite < s.inodeFloor() {
		return false, d.refuseInodes(s)
	}
	return hasBytes && hasInodes, nil
}

func (c *Cache) leaveLine(r *request) {
	c.line = slices.DeleteFunc(c.line, func(other *request) bool { return other == r })
	if len(c.line) > 0 {
		c.disk.wake()
	}
}

// isTurnOf keeps two lines, so that a wait to go outside holds up nothing that fits within.
func (c *Cache) isTurnOf(r *request) bool {
	if r.growing {
		return true
	}
	first := slices.IndexFunc(c.line, func(other *request) bool { return other.outside == r.outside })
	return c.line[first] == r
}

func (c *Cache) fitsWithin(size int64) bool { return c.counted-c.idle+size <= c.limit }

// placement is where the limit lets a request go.
type placement int

const (
	notYet placement = iota
	// inPlace leaves the item on the side of the limit where it is.
	inPlace
	outsideLimit
)

func (c *Cache) place(r *request, stuck, overdue bool) placement {
	if r.item.outside {
		return inPlace
	}
	if !r.outside && c.fitsWithin(r.size) {
		return inPlace
	}
	occupied, leaving := c.outsiders()
	switch {
	case overdue:
		return outsideLimit
	case stuck && !leaving:
		return outsideLimit
	case !occupied && (r.outside || r.growing):
		return outsideLimit
	}
	return notYet
}

// outsiders reports whether any file is outside the limit, and whether one of them will go by itself.
func (c *Cache) outsiders() (occupied, leaving bool) {
	for it := range c.held {
		if !it.outside {
			continue
		}
		occupied = true
		if !it.parked() {
			leaving = true
		}
	}
	return occupied, leaving
}

// deadlocked reports whether r would still lack room after all that is passing has passed.
func (c *Cache) deadlocked(s space, r *request) bool {
	var within int64
	passing := false
	free := c.disk.available(s)
	for it := range c.held {
		if !it.parked() {
			free += it.size + it.beside
			passing = true
		} else if !it.outside {
			within += it.size
		}
	}
	if free-r.onDisk() < s.floor() {
		return true
	}
	if !r.growing && !passing && !c.disk.hasInodesForTransfer(s) {
		return true
	}
	if r.outside {
		_, leaving := c.outsiders()
		return !leaving
	}
	return within+r.size > c.limit
}

// try grants a request only if that takes nothing that a transfer may need. It needs the lock.
func (c *Cache) try(r *request) bool {
	if len(c.line) > 0 || !c.fitsWithin(r.size) {
		return false
	}
	s := c.disk.measure()
	if c.disk.available(s)-r.onDisk() < s.spare() {
		return false
	}
	c.grant(s, r, inPlace)
	return true
}

func (c *Cache) grant(s space, r *request, where placement) {
	it := r.item
	if where == outsideLimit {
		c.uncount(it)
	}
	it.size += r.size
	it.beside += r.beside
	if !it.outside {
		c.counted += r.size
	}
	c.disk.promised += r.onDisk()
	idleBefore := c.idle
	c.shrink()
	s.Free += idleBefore - c.idle // what was evicted is free, though s was measured before
	c.disk.trim(s)
}

// settle gives back the room that an item was granted and has not used. It needs the lock.
func (c *Cache) settle(it *item) {
	unused := it.size - it.written
	c.disk.promised -= unused + it.beside
	if !it.outside {
		c.counted -= unused
	}
	it.size = it.written
	it.beside = 0
	if len(c.line) > 0 {
		c.disk.wake()
	}
}
