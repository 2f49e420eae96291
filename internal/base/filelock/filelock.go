// Package filelock takes locks that hold across processes and end with their owner.
package filelock

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// retryDelay is how often a lock that is held elsewhere is tried again.
const retryDelay = 25 * time.Millisecond

// Lock waits for an exclusive lock on path. waiting, if not nil, is called once if another process has it.
func Lock(ctx context.Context, path string, waiting func()) (unlock func(), err error) {
	unlock, err = Try(path)
	if err != nil || unlock != nil {
		return unlock, err
	}
	if waiting != nil {
		waiting()
	}
	lock := flock.New(path)
	if _, err := lock.TryLockContext(ctx, retryDelay); err != nil {
		return nil, err
	}
	return func() { lock.Close() }, nil
}

// Try takes an exclusive lock on path. unlock is nil if it is held elsewhere.
func Try(path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	lock := flock.New(path)
	if ok, err := lock.TryLock(); !ok {
		return nil, err
	}
	return func() { lock.Close() }, nil
}

// Share takes a shared lock on path. Where none can be had, as in a read-only
// image, nobody can take the exclusive one either, so that is no error.
func Share(ctx context.Context, path string) (unlock func()) {
	lock := flock.New(path)
	if os.MkdirAll(filepath.Dir(path), 0o755) == nil {
		_, _ = lock.TryRLockContext(ctx, retryDelay)
	}
	return func() { lock.Close() }
}
