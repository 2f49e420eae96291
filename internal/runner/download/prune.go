package download

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/filelock"
)

// Hold keeps Prune away from name until release is called.
func (d *Downloader) Hold(ctx context.Context, name artifact.Name) (release func()) {
	return filelock.Share(ctx, d.scratch("locks", name, ".use"))
}

// Prune removes the files last used before a time, except those in use, and returns them.
func (d *Downloader) Prune(before time.Time) (removed []File, err error) {
	for _, f := range d.Cached() {
		if f.Used.After(before) {
			continue
		}
		if ok, err := d.remove(f); err != nil {
			return removed, err
		} else if ok {
			removed = append(removed, f)
		} else {
			d.Noticef("Keeping %s, which is in use", f.Path)
		}
	}
	// Builds from source have no receipts, and share one lock.
	unlock, err := filelock.Try(d.settings.Path("locks", "builds.use"))
	if unlock != nil {
		defer unlock()
		builds, _ := os.ReadDir(d.settings.Path("builds"))
		for _, build := range builds {
			if info, statErr := build.Info(); statErr == nil && info.ModTime().Before(before) {
				err = errors.Join(err, os.RemoveAll(d.settings.Path("builds", build.Name())))
			}
		}
	}
	return removed, errors.Join(err, d.sweepUnfinished())
}

// HoldBuilds keeps Prune away from everything that was built from source until release is called.
func (d *Downloader) HoldBuilds(ctx context.Context) (release func()) {
	return filelock.Share(ctx, d.settings.Path("locks", "builds.use"))
}

// remove reports false if the file is in use.
func (d *Downloader) remove(f File) (bool, error) {
	for _, suffix := range []string{".use", ".lock"} {
		unlock, err := filelock.Try(d.scratch("locks", f.Name, suffix))
		if unlock == nil {
			return false, err
		}
		defer unlock()
	}
	for _, path := range []string{f.Path + receiptSuffix, f.Path} {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return false, err
		}
	}
	return true, nil
}

// sweepUnfinished removes what interrupted downloads left, unless they are still going.
func (d *Downloader) sweepUnfinished() error {
	entries, _ := os.ReadDir(d.settings.Path("incoming"))
	for _, entry := range entries {
		unlock, err := filelock.Try(d.settings.Path("locks", entry.Name()+".lock"))
		if unlock != nil {
			err = os.RemoveAll(d.settings.Path("incoming", entry.Name()))
			unlock()
		}
		if err != nil {
			return err
		}
	}
	return nil
}
