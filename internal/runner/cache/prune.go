package cache

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/filelock"
)

// Hold keeps Prune away from some names until release is called.
func (c *Cache) Hold(ctx context.Context, names ...artifact.Name) (release func()) {
	var unlocks []func()
	for _, name := range names {
		unlocks = append(unlocks, filelock.Share(ctx, c.lockPath(name, inUse)))
	}
	return func() {
		for _, unlock := range unlocks {
			unlock()
		}
	}
}

// BuildsDir holds what was built from source. Builds have no receipts, and share one lock.
func (c *Cache) BuildsDir() string { return c.join("builds") }

func (c *Cache) buildsLock() string { return c.join("locks", "builds"+inUse) }

// HoldBuilds keeps Prune away from everything that was built from source until release is called.
func (c *Cache) HoldBuilds(ctx context.Context) (release func()) {
	return filelock.Share(ctx, c.buildsLock())
}

// Prune removes the files that have not been used for a time, except those in use, and returns them.
func (c *Cache) Prune(unusedFor time.Duration) (removed []File, err error) {
	before := c.Clock.Now().Add(-unusedFor)
	for _, f := range c.List() {
		if f.Used.After(before) {
			continue
		}
		gone, err := c.removeUnlessInUse(f)
		if err != nil {
			return removed, err
		}
		if !gone {
			c.Report.Noticef("Keeping %s, which is in use", f.Path)
			continue
		}
		removed = append(removed, f)
	}
	buildsErr := c.pruneBuilds(before)
	unfinishedErr := c.pruneUnfinished()
	return removed, errors.Join(buildsErr, unfinishedErr)
}

// Drop removes a file that has served its purpose, unless another run is using it.
func (c *Cache) Drop(f File) {
	_, _ = c.removeUnlessInUse(f) // Prune gets what is left
}

func (c *Cache) removeUnlessInUse(f File) (gone bool, err error) {
	for _, suffix := range []string{inUse, writing} {
		unlock, err := filelock.Try(c.lockPath(f.Name, suffix))
		if unlock == nil {
			return false, err
		}
		defer unlock()
	}
	return true, c.Remove(f)
}

func (c *Cache) pruneBuilds(before time.Time) error {
	unlock, err := filelock.Try(c.buildsLock())
	if unlock == nil {
		return err
	}
	defer unlock()
	var failures []error
	builds, _ := os.ReadDir(c.BuildsDir()) // there may be none
	for _, build := range builds {
		if info, err := build.Info(); err == nil && info.ModTime().Before(before) {
			failures = append(failures, os.RemoveAll(filepath.Join(c.BuildsDir(), build.Name())))
		}
	}
	return errors.Join(failures...)
}

// pruneUnfinished removes what interrupted downloads left, unless they are still going.
func (c *Cache) pruneUnfinished() error {
	entries, _ := os.ReadDir(c.join("incoming")) // there may be none
	for _, entry := range entries {
		unlock, err := filelock.Try(c.join("locks", entry.Name()+writing))
		if err != nil {
			return err
		}
		if unlock == nil {
			continue
		}
		err = os.RemoveAll(c.join("incoming", entry.Name()))
		unlock()
		if err != nil {
			return err
		}
	}
	return nil
}
