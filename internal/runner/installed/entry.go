package installed

import (
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"runtime"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// entry is a file, folder or link as it was recorded. Only a file has a size, a time and a sum.
type entry struct {
	Name     string      `json:"name"`
	Mode     fs.FileMode `json:"mode"`
	Size     int64       `json:"size,omitzero"`
	Modified time.Time   `json:"modified,omitzero"`
	// Sum is a CRC-32, which finds accidents at a small part of the cost of SHA-256.
	Sum uint32 `json:"crc32,omitzero"`
}

func describe(path, name string) (entry, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return entry{}, err
	}
	e := entry{Name: name, Mode: info.Mode()}
	if !e.Mode.IsRegular() {
		return e, nil
	}
	e.Size, e.Modified = info.Size(), info.ModTime()
	e.Sum, err = sumOf(path)
	return e, err
}

func sumOf(path string) (uint32, error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	sum := crc32.NewIEEE()
	_, err = io.Copy(sum, file)
	return sum.Sum32(), err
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
	sum, err := sumOf(path)
	if err != nil {
		return time.Time{}, fault.Corrupt("%w", err)
	}
	if sum != e.Sum {
		return time.Time{}, fault.Corrupt("%s has changed since it was installed", path)
	}
	return info.ModTime(), nil
}

// hasTime allows for image layers and CI caches, which keep only whole seconds.
func (e entry) hasTime(t time.Time) bool {
	return t.Equal(e.Modified) || t.Equal(e.Modified.Truncate(time.Second))
}
