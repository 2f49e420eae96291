package filecache

import (
	"context"
	"crypto/rand"
	"errors"
	"os"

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

const (
	// reserveSize is the size of a file that is given up when another program has taken all other space.
	reserveSize = 1 << 20
	// reserveStep is how much of it goes at a time, since that program may take whatever is freed.
	reserveStep = 128 << 10
)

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

// spendWhatLacks gives up the part of the reserve that a failed write needs, or both if measuring cannot tell.
func (d *Disk) spendWhatLacks(size int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	s := d.measure()
	lacksBytes := s.Free < size+reserveStep
	lacksInodes := s.FreeInodes < inodesPerWrite
	if lacksBytes || !lacksInodes {
		d.spendReserve(size)
	}
	if lacksInodes || !lacksBytes {
		d.spendInodes()
	}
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
		case rank == Vital || hasBytes && hasInodes:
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

// KeepReserve has Tend keep a file at path, and empty ones beside it,
// so that block, gc and a restart have room whatever fills the disk.
func (d *Disk) KeepReserve(path string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.reserve = path
	if d.measure().Free+d.idle() < reserveStep {
		d.spendReserve(0) // the start itself has to write
	}
	if d.availableInodes(d.measure()) == 0 {
		d.spendInodes()
	}
}

// spendReserve frees size bytes and one step, and reports whether there was anything to free.
func (d *Disk) spendReserve(size int64) bool {
	info, err := os.Stat(d.reserve)
	if err != nil || info.Size() == 0 {
		return false
	}
	return os.Truncate(d.reserve, max(info.Size()-size-reserveStep, 0)) == nil
}

func (d *Disk) tendReserve(s space) {
	if d.reserve == "" || d.unpromised(s) < s.spare()+reserveSize {
		return
	}
	info, err := os.Stat(d.reserve)
	if err == nil && info.Size() == reserveSize {
		return
	}
	filler := make([]byte, reserveSize)
	rand.Read(filler)                          // zeros would take no space on a file system that compresses
	_ = os.WriteFile(d.reserve, filler, 0o600) // a part is of use too, and the next round tries again
}
