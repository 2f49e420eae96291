//go:build unix

package atomicfile

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"
)

// SpaceOf measures dir's file system.
func SpaceOf(dir string) (Space, error) {
	var stat unix.Statfs_t
	err := unix.Statfs(dir, &stat)
	block := int64(stat.Bsize) //nolint:unconvert // the types differ between systems
	return Space{
		Free:        int64(stat.Bavail) * block,
		Total:       int64(stat.Blocks) * block,
		FreeInodes:  int64(stat.Ffree),
		TotalInodes: int64(stat.Files),
	}, err
}

// Volume returns a value that is the same for folders on one file system.
func Volume(dir string) (string, error) {
	var stat unix.Stat_t
	err := unix.Stat(dir, &stat)
	return fmt.Sprint(stat.Dev), err
}

// IsFull reports whether err comes from a lack of space, inodes or quota.
func IsFull(err error) bool { return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) }
