package filecache

import (
	"context"
	"crypto/rand"
	"os"

	"github.com/planton-mirror/planton-mirror/internal/atomicfile"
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
	if err == nil || !d.isFull(size) {
		return err
	}
	d.evictAll()
	if rank != Content {
		d.mu.Lock()
		d.spendReserve(size)
		d.mu.Unlock()
	}
	return write()
}

func (d *Disk) isFull(size int64) bool {
	return d.measure().Free < size || atomicfile.IsFull(probe(d.dir))
}

func (d *Disk) beginStoring(ctx context.Context, rank Rank, size int64) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	for {
		s := d.measure()
		room := s.Free + d.idle() - rank.leaves(s)
		switch {
		case rank == Vital || room-d.storing >= size:
			d.storing += size
			d.trim(s)
			return nil
		case rank == Mark && d.spendReserve(size):
			continue
		case d.storing == 0:
			return d.refuse(s, size, room)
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
	d.wake()
}

// Roomy reports whether the disk can afford to keep size bytes that could be made again.
func (d *Disk) Roomy(size int64) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	s := d.measure()
	return d.potential(s)-size >= min(s.Total/2, 1<<30)
}

// KeepReserve has Tend keep a file at path, so that block, gc and a restart have room whatever fills the disk.
func (d *Disk) KeepReserve(path string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.reserve = path
	if d.measure().Free+d.idle() < reserveStep {
		d.spendReserve(0) // the start itself has to write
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
