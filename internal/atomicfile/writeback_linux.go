package atomicfile

import (
	"os"

	"golang.org/x/sys/unix"
)

func startWriteback(f *os.File, offset, n int64) {
	// Only a hint: Commit's sync reports any real failure.
	_ = unix.SyncFileRange(int(f.Fd()), offset, n, unix.SYNC_FILE_RANGE_WRITE)
}
