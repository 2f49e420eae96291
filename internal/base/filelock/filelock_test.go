package filelock_test

import (
	"context"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/filelock"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func isFree(path string) bool {
	unlock := tk.Must(filelock.Try(path))
	if unlock == nil {
		return false
	}
	unlock()
	return true
}

func TestLockWaitsForTheHolder(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "lock")
	first := tk.Must(filelock.Lock(t.Context(), path, func() { t.Error("waited for nobody") }))
	second := tk.Must(filelock.Lock(t.Context(), path, first))
	tk.Equal(t, "free while held", isFree(path), false)
	second()
	tk.Equal(t, "free afterwards", isFree(path), true)
}

func TestAWaitEndsWithItsContext(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	defer tk.Must(filelock.Try(path))()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := filelock.Lock(ctx, path, cancel)
	tk.Is(t, err, context.Canceled)
}

func TestTheLastSharerFreesALock(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	first, second := filelock.Share(t.Context(), path), filelock.Share(t.Context(), path)
	first()
	tk.Equal(t, "free with one sharer", isFree(path), false)
	second()
	tk.Equal(t, "free with none", isFree(path), true)
}

func TestOnlyAnExclusiveLockNeedsItsFile(t *testing.T) {
	path := filepath.Join(tk.WriteFile(t, filepath.Join(t.TempDir(), "file"), ""), "lock")
	filelock.Share(t.Context(), path)()
	_, err := filelock.Try(path)
	tk.Is(t, err, syscall.ENOTDIR)
}
