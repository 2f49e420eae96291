package machine

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// linkToMemory makes path a link to a file in memory, which lasts until the result is closed.
// It reports false, and leaves nothing, if a child could not follow such a link.
func linkToMemory(path string, data []byte) (*os.File, bool) {
	// Only root may look into a process that is not dumpable, such as one that was started with file capabilities.
	dumpable, err := unix.PrctlRetInt(unix.PR_GET_DUMPABLE, 0, 0, 0, 0)
	if err != nil || dumpable != 1 {
		return nil, false
	}
	// Getpid would be wrong if /proc belonged to another PID namespace.
	pid, err := os.Readlink("/proc/self")
	if err != nil {
		return nil, false
	}
	memory, err := newMemoryFile(data)
	if err != nil {
		return nil, false
	}

	target := fmt.Sprintf("/proc/%s/fd/%d", pid, memory.Fd())
	if !canOpen(target) || os.Symlink(target, path) != nil {
		memory.Close()
		return nil, false
	}
	return memory, true
}

func newMemoryFile(data []byte) (*os.File, error) {
	const name = "planton-secret"
	fd, err := unix.MemfdCreate(name, unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	memory := os.NewFile(uintptr(fd), name)
	if err := memory.Chmod(0o600); err != nil {
		memory.Close()
		return nil, err
	}
	if _, err := memory.Write(data); err != nil {
		memory.Close()
		return nil, err
	}
	return memory, nil
}

func canOpen(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	file.Close()
	return true
}
