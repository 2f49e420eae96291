package installed

import (
	"io/fs"
	"os"
	"runtime"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/tree"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
)

// entry is a file, folder or link as it was recorded. Only a file has a size, a time and sums.
type entry struct {
	Name string      `json:"name"`
	Mode fs.FileMode `json:"mode"`
	Size int64       `json:"size,omitzero"`
	// Modified is set once the file is known to be on the disk. Until then its time vouches for nothing.
	Modified time.Time       `json:"modified,omitzero"`
	Blake3   artifact.Blake3 `json:"blake3,omitzero"`
	// Digest is known for a file that planton has written. It can then be a delta's base.
	Digest artifact.Digest `json:"digest,omitzero"`
}

// describe reads a file only if the tree does not have it.
func describe(path, name string, files tree.Tree) (entry, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return entry{}, err
	}
	e := entry{Name: name, Mode: info.Mode()}
	if !e.Mode.IsRegular() {
		return e, nil
	}
	if m, ok := files.At(name); ok && m.IsFile() {
		e.Size = m.Size
		e.Blake3 = m.Blake3
		e.Digest = m.Digest
		return e, nil
	}
	e.Size, e.Blake3, err = verify.Blake3File(path)
	return e, err
}

// lostMode reports whether the owner can no longer read or run what is at path, and returns the mode that mends it.
func (e entry) lostMode(path string) (fs.FileMode, bool) {
	info, err := os.Lstat(path)
	if err != nil || info.Mode().Type() != e.Mode.Type() || runtime.GOOS == "windows" {
		return 0, false
	}
	lost := e.Mode &^ info.Mode() & 0o500
	return (info.Mode() | e.Mode).Perm(), lost != 0
}

// check fails unless path holds what was recorded. It returns the time to record from now on.
func (e entry) check(path string, depth Depth) (time.Time, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return time.Time{}, fault.Corrupt("%s is missing", path)
	}
	if !e.Mode.IsRegular() {
		return e.Modified, nil
	}
	if info.Size() != e.Size {
		return time.Time{}, fault.Corrupt("%s has %d bytes, and had %d", path, info.Size(), e.Size)
	}
	if depth == Quick && e.hasTime(info.ModTime()) {
		return e.Modified, nil
	}
	_, sum, err := verify.Blake3File(path)
	if err != nil {
		return time.Time{}, fault.Corrupt("%w", err)
	}
	if sum != e.Blake3 {
		return time.Time{}, fault.Corrupt("%s has changed since it was installed", path)
	}
	if depth != Quick || !flush(path) {
		return e.Modified, nil
	}
	return info.ModTime(), nil
}

// flush reports whether a file is now on the disk.
// After a power cut, one that is not can keep its time and lose its bytes.
func flush(path string) bool {
	access := os.O_RDONLY
	if runtime.GOOS == "windows" {
		access = os.O_RDWR
	}
	file, err := os.OpenFile(path, access, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	return file.Sync() == nil
}

// hasTime allows for image layers and CI caches, which keep only whole seconds.
func (e entry) hasTime(t time.Time) bool {
	return t.Equal(e.Modified) || t.Equal(e.Modified.Truncate(time.Second))
}
