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
	outside      bool
	// growing means that the file holds room already, and so must not stand behind those who wait for it.
	growing bool
}

func (r *request) onDisk() int64 { return r.size + r.beside }

// await grants a request, waiting if need be. It needs the lock.
func (c *Cache) await(ctx context.Context, r *request) error {
	c.line = append(c.line, r)
	defer c.leaveLine(r)
	d, began := c.disk, time.Now()
	hopeful := began // when waiting last could have helped
	for {
		s := d.measure()
		fits := d.unpromised(s)+d.idle()-r.onDisk() >= s.floor()
		if !fits {
			room := d.potential(s) - s.floor()
			whole := r.item.size + r.item.beside + r.onDisk()
			if room < whole {
				return d.refuse(s, whole, room)
			}
		}
		if !r.growing && !d.hasInodesForTransfer(s) {
			if d.potentialInodes(s)-inodesPerWrite < s.inodeFloor() {
				return d.refuseInodes(s)
			}
			fits = false
		}
		if !c.isTurnOf(r) {
			hopeful = time.Now()
		} else {
			if !c.deadlocked(s, r) {
				hopeful = time.Now()
			}
			stuck := time.Since(hopeful) >= stuckAfter
			overdue := time.Since(began) >= longestTurn
			if fits && c.place(r, stuck, overdue) {
				c.grant(s, r)
				return nil
			}
			if !fits && (overdue || time.Since(hopeful) >= hopelessAfter) {
				return fault.New(errFull, "the mirror's disk is full of transfers in progress: %s", fullAdvice)
			}
		}
		if err := d.sleep(ctx); err != nil {
			return err
		}
	}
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

// place reports whether the limit lets r go ahead, and sets r.outside if it must go there.
func (c *Cache) place(r *request, stuck, overdue bool) bool {
	if r.item.outside || !r.outside && c.fitsWithin(r.size) {
		return true
	}
	occupied, leaving := c.outsiders()
	if overdue || stuck && !leaving || !occupied && (r.outside || r.growing) {
		r.outside = true
		return true
	}
	return false
}

// outsiders reports whether any file is outside the limit, and whether one of them will go by itself.
func (c *Cache) outsiders() (occupied, leaving bool) {
	for it := range c.held {
		occupied = occupied || it.outside
		leaving = leaving || it.outside && !it.parked()
	}
	return occupied, leaving
}

// deadlocked reports whether r would still lack room after all that is passing has passed.
func (c *Cache) deadlocked(s space, r *request) bool {
	var within int64
	passing := false
	free := c.disk.unpromised(s) + c.disk.idle()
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
	d := c.disk
	s := d.measure()
	if len(c.line) > 0 || !c.fitsWithin(r.size) || d.unpromised(s)+d.idle()-r.onDisk() < s.spare() {
		return false
	}
	c.grant(s, r)
	return true
}

func (c *Cache) grant(s space, r *request) {
	it := r.item
	if r.outside {
		c.uncount(it)
	}
	it.size += r.size
	it.beside += r.beside
	if !it.outside {
		c.counted += r.size
	}
	c.disk.promised += r.onDisk()
	before := c.idle
	c.shrink()
	s.Free += before - c.idle
	c.disk.trim(s)
}

// settle gives back the room that an item was granted and has not used. It needs the lock.
func (c *Cache) settle(it *item) {
	unused := it.size - it.written
	c.disk.promised -= unused + it.beside
	if !it.outside {
		c.counted -= unused
	}
	it.size, it.beside = it.written, 0
	if len(c.line) > 0 {
		c.disk.wake()
	}
}
