//go:build unix

package tofu

import (
	"os"

	"golang.org/x/sys/unix"
)

// isHeld reports whether a process has a local state locked, without taking the lock. It is nil if that is unknown.
func isHeld(path string) *bool {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	if unix.FcntlFlock(file.Fd(), unix.F_GETLK, &lock) != nil {
		return nil
	}
	return new(lock.Type != unix.F_UNLCK)
}
