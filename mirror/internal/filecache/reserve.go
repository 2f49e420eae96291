package filecache

import (
	"crypto/rand"
	"os"
	"path/filepath"
)

const (
	// reserveSize is the size of a file that is given up when another program has taken all other space.
	reserveSize = 1 << 20
	// reserveStep is how much of it goes at a time, since that program may take whatever is freed.
	reserveStep = 128 << 10
)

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

func (d *Disk) inodeReserve() string { return d.reserve + "-inodes" }

// spendInodes frees enough for one write, and reports whether there was anything to free.
func (d *Disk) spendInodes() (freed bool) {
	if d.reserve == "" {
		return false
	}
	files, _ := os.ReadDir(d.inodeReserve()) // what cannot be listed cannot be freed
	for _, file := range files[:min(len(files), inodesPerWrite)] {
		if os.Remove(filepath.Join(d.inodeReserve(), file.Name())) == nil {
			freed = true
		}
	}
	d.inodesReserved = false
	return freed
}

// tendInodes fills the reserve as far as the spare inodes allow. The next round tries again after a failure.
func (d *Disk) tendInodes(s space) {
	if d.reserve == "" || d.inodesReserved || d.writes > 0 || s.FreeInodes <= s.spareInodes() {
		return
	}
	if err := os.MkdirAll(d.inodeReserve(), 0o700); err != nil {
		return
	}
	files, err := os.ReadDir(d.inodeReserve())
	if err != nil {
		return
	}
	lacking := s.reservedInodes() - int64(len(files))
	affordable := s.FreeInodes - s.spareInodes()
	for range min(lacking, affordable) {
		f, err := os.CreateTemp(d.inodeReserve(), "")
		if err != nil {
			return
		}
		f.Close()
	}
	d.inodesReserved = lacking <= affordable
}
