package atomicfile

import (
	"errors"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// SpaceOf measures dir's file system.
func SpaceOf(dir string) (Space, error) {
	name, err := windows.UTF16PtrFromString(dir)
	if err != nil {
		return Space{}, err
	}
	var free, total uint64
	err = windows.GetDiskFreeSpaceEx(name, &free, &total, nil)
	return Space{Free: int64(free), Total: int64(total)}, err
}

// Volume returns a value that is the same for folders on one file system.
func Volume(dir string) (string, error) {
	path, err := filepath.Abs(dir)
	return filepath.VolumeName(path), err
}

// IsFull reports whether err comes from a lack of space or quota.
func IsFull(err error) bool {
	return errors.Is(err, windows.ERROR_DISK_FULL) || errors.Is(err, windows.ERROR_HANDLE_DISK_FULL)
}
