package filecache

import (
	"math"

	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// Inodes run out as bytes do, and are shared in the same order.

const (
	// inodesPerWrite is the most that one write to the store takes: its file and its new folders.
	inodesPerWrite = 8
	// plenty stands for a figure that a file system does not tell.
	plenty = math.MaxInt64 / 4
)

// inodeFloor is the free inodes that neither transfers nor content may take.
func (s space) inodeFloor() int64 { return min(max(s.TotalInodes/20, 2*inodesPerWrite), 1024) }

// spareInodes is the free inodes below which cached files are removed.
func (s space) spareInodes() int64 { return 2 * s.inodeFloor() }

// reservedInodes is how many empty files the reserve has.
func (s space) reservedInodes() int64 { return min(s.inodeFloor(), 128) }

// countsInodes tells a real count from what is reported where there is no limit:
// no total (btrfs), more free than there are, or none free although a file can be made.
func countsInodes(dir string) bool {
	s, err := atomicfile.SpaceOf(dir)
	if err != nil || s.TotalInodes <= 0 || s.FreeInodes < 0 || s.FreeInodes > s.TotalInodes {
		return false
	}
	return s.FreeInodes > 0 || probe(dir) != nil
}

// availableInodes returns what would be free after eviction.
func (d *Disk) availableInodes(s space) int64 {
	n := s.FreeInodes
	for _, c := range d.caches {
		n += int64(c.unused.Len())
	}
	return n
}

// potentialInodes returns what would be free with empty caches and no transfers.
func (d *Disk) potentialInodes(s space) int64 {
	n := d.availableInodes(s) + d.temps
	for _, c := range d.caches {
		for it := range c.held {
			if it.key != "" {
				n++
			}
		}
	}
	return n
}

// hasInodesForTransfer reports whether one more could begin, and it and those in progress be stored.
func (d *Disk) hasInodesForTransfer(s space) bool {
	return d.availableInodes(s)-(d.temps+1)*inodesPerWrite >= s.inodeFloor()
}

// hasInodesToStore reports whether a write of this rank leaves enough for those above it.
func (d *Disk) hasInodesToStore(s space, rank Rank) bool {
	left := d.availableInodes(s) - (d.writes+1)*inodesPerWrite
	if rank == Content {
		return left >= s.inodeFloor()-inodesPerWrite // its spool has been counted as a whole write
	}
	return left >= 0
}

// trimFiles evicts until the spare inodes are free.
func (d *Disk) trimFiles(s space) {
	lacking := s.spareInodes() - s.FreeInodes
	for _, c := range d.caches {
		for lacking > 0 && c.unused.Len() > 0 {
			c.evictOldest()
			lacking--
		}
	}
}

func (d *Disk) refuseInodes(s space) error {
	return fault.New(errFull, "the disk of the mirror's data directory is out of inodes (room for %d more files): %s",
		d.availableInodes(s), fullAdvice)
}
