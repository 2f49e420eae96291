package filecache

import (
	"context"
	"fmt"
	"math"
	"os"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// ErrDisk is an outage of the mirror's own disk, such as a lack of room.
var ErrDisk = fmt.Errorf("local disk: %w", artifact.ErrUnavailable)

var errFull = fmt.Errorf("%w: %w", ErrDisk, fault.ErrFull)

const fullAdvice = "free some space, run planton-mirror gc, or put --data-dir on a larger disk"

func diskError(err error) error {
	if atomicfile.IsFull(err) {
		return fault.New(errFull, "the disk of the mirror's data directory is full: %s", fullAdvice)
	}
	return fault.New(ErrDisk, "the mirror's data directory: %w", err)
}

// Disk shares one file system's real free space between the caches and the store on it.
// As that space shrinks, cached files go first, then transfers and new content stop,
// and the rest is for records, decisions, marks and the index.
type Disk struct {
	dir          string
	countsInodes bool

	mu       sync.Mutex // guards the caches and their files too
	caches   []*Cache   // in the order in which they give way
	promised int64      // granted to temporary files, and not yet written
	storing  int64      // being written to the store
	refused  int64      // the last request of an ordinary size that could not fit
	reserve  string     // the path of the reserve, if one is kept
	changed  chan struct{}

	temps          int64 // temporary files in the caches
	writes         int64 // to the store, in progress
	inodesReserved bool  // the reserve has all its files
}

// Disks finds the Disk of each folder, since any of them may be a mount of its own.
type Disks map[string]*Disk

// Of creates dir if need be, and returns its Disk.
func (disks Disks) Of(dir string) (*Disk, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, diskError(err)
	}
	volume, err := atomicfile.Volume(dir)
	if err != nil {
		return nil, diskError(err)
	}
	if disks[volume] == nil {
		disks[volume] = &Disk{dir: dir, countsInodes: countsInodes(dir), changed: make(chan struct{})}
	}
	return disks[volume], nil
}

// Tend gives up cached files on each disk that something else is filling.
func (disks Disks) Tend() {
	for _, d := range disks {
		d.tend()
	}
}

// space is a file system at one moment.
type space atomicfile.Space

// spare is the free space below which cached files are removed.
func (s space) spare() int64 { return min(s.Total/10, 1<<30) }

// floor is the free space that neither transfers nor content may take.
func (s space) floor() int64 { return min(s.Total/20, 32<<20) }

// measure takes a file system that does not tell its size for a large one. Writes then find its end.
func (d *Disk) measure() space {
	s, err := atomicfile.SpaceOf(d.dir)
	if err != nil || s.Total == 0 {
		s.Free, s.Total = plenty, plenty
	}
	if err != nil || !d.countsInodes {
		s.FreeInodes, s.TotalInodes = plenty, plenty
	}
	return space(s)
}

// unpromised returns the free bytes that nobody is about to write.
func (d *Disk) unpromised(s space) int64 { return s.Free - d.promised - d.storing }

// idle returns the bytes that eviction would free now.
func (d *Disk) idle() (n int64) {
	for _, c := range d.caches {
		n += c.idle
	}
	return n
}

// available returns the bytes that would be free after eviction, and that nobody is about to write.
func (d *Disk) available(s space) int64 { return d.unpromised(s) + d.idle() }

// potential returns what would be free with empty caches and no transfers.
func (d *Disk) potential(s space) int64 {
	n := s.Free
	for _, c := range d.caches {
		n += c.idle
		for it := range c.held {
			n += it.written
		}
	}
	return n
}

// evict removes at least n bytes of unused files, or all of them.
func (d *Disk) evict(n int64) {
	for _, c := range d.caches {
		for n > 0 && c.unused.Len() > 0 {
			n -= c.evictOldest()
		}
	}
}

// trim evicts until the spare space and the spare inodes are free.
func (d *Disk) trim(s space) {
	d.evict(s.spare() - d.unpromised(s))
	if s.FreeInodes < s.spareInodes() {
		d.trimFiles(d.measure())
	}
}

func (d *Disk) evictAll() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.evict(math.MaxInt64)
}

func (d *Disk) tend() {
	d.mu.Lock()
	defer d.mu.Unlock()
	s := d.measure()
	d.trim(s)
	d.tendReserve(s)
	d.tendInodes(s)
}

func (d *Disk) wake() {
	close(d.changed)
	d.changed = make(chan struct{})
}

// pollInterval is how soon a waiter notices space that another program has freed.
const pollInterval = 250 * time.Millisecond

// sleep gives up the lock until something may have changed.
func (d *Disk) sleep(ctx context.Context) error {
	changed := d.changed
	d.mu.Unlock()
	defer d.mu.Lock()
	select {
	case <-changed:
	case <-time.After(pollInterval):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// refuse words the error for n bytes that the disk cannot hold.
func (d *Disk) refuse(s space, n, room int64) error {
	// One outsize asset must not take a replica out of service.
	if n <= min(s.Total/4, 256<<20) {
		d.refused = n
	}
	return fault.New(errFull, "the disk of the mirror's data directory is full (%s needed, room for %s): %s",
		humanize.IBytes(uint64(n)), humanize.IBytes(uint64(max(room, 0))), fullAdvice)
}

// Ready fails if the disk has no room for an ordinary transfer, even with empty caches.
func (d *Disk) Ready() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	s := d.measure()
	d.trim(s)
	s = d.measure()
	room := d.potential(s) - s.floor()
	need := max(s.floor(), d.refused)
	if room < need {
		return d.refuse(s, need, room)
	}
	if d.potentialInodes(s) < s.spareInodes() {
		return d.refuseInodes(s)
	}
	d.refused = 0
	return nil
}

// probe writes a byte, which finds what measuring does not: a quota, no inodes, a read-only mount.
func probe(dir string) error {
	f, err := os.CreateTemp(dir, atomicfile.TempPrefix)
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	defer f.Close()
	_, err = f.Write([]byte{0})
	return err
}
