package filecache

import (
	"context"
	"errors"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// Rank says how much of a nearly full disk a write to the store may take.
type Rank int

const (
	// Content leaves the floor free.
	Content Rank = iota
	// Mark leaves enough for the collector to act on the marks that it has.
	Mark
	// Vital may take the last byte: a record, a decision.
	Vital
)

// leaves returns the free bytes that a write of this rank may not take.
func (r Rank) leaves(s space) int64 {
	if r == Content {
		return s.floor()
	}
	return min(s.floor(), reserveStep) / 2
}

// Store runs write, which adds size bytes to the store on this disk, after the caches have given way.
// If the disk turns out to be full, write runs a second time.
func (d *Disk) Store(ctx context.Context, rank Rank, size int64, write func() error) error {
	if err := d.beginStoring(ctx, rank, size); err != nil {
		return err
	}
	defer d.endStoring(size)
	err := write()
	if !errors.Is(err, fault.ErrFull) {
		return err
	}
	d.evictAll()
	if rank != Content {
		d.spendWhatLacks(size)
	}
	return write()
}

func (d *Disk) beginStoring(ctx context.Context, rank Rank, size int64) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	for {
		s := d.measure()
		room := s.Free + d.idle() - rank.leaves(s)
		hasBytes := room-d.storing >= size
		hasInodes := d.hasInodesToStore(s, rank)
		switch {
		case rank == Vital, hasBytes && hasInodes:
			d.storing += size
			d.writes++
			d.trim(s)
			return nil
		case rank == Mark && !hasBytes && d.spendReserve(size):
			continue
		case rank == Mark && !hasInodes && d.spendInodes():
			continue
		case d.writes == 0 && !hasBytes:
			return d.refuse(s, size, room)
		case d.writes == 0:
			return d.refuseInodes(s)
		}
		// What the other writes have done so far is counted twice, so only their end can tell.
		if err := d.sleep(ctx); err != nil {
			return err
		}
	}
}

func (d *Disk) endStoring(size int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.storing -= size
	d.writes--
	d.wake()
}

// Roomy reports whether the disk can afford to keep size bytes that could be made again.
func (d *Disk) Roomy(size int64) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	s := d.measure()
	return d.potential(s)-size >= min(s.Total/2, 1<<30)
}
