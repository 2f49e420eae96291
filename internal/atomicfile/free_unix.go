//go:build unix

package atomicfile

import "golang.org/x/sys/unix"

// Free returns the bytes that can still be written on dir's file system.
func Free(dir string) (int64, error) {
	var stat unix.Statfs_t
	err := unix.Statfs(dir, &stat)
	return int64(stat.Bavail) * int64(stat.Bsize), err //nolint:unconvert // the types differ between systems
}
