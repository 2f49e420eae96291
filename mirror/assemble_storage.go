package mirror

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/planton-mirror/planton-mirror/index"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/mirror/internal/activity"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/catalog"
	"github.com/planton-mirror/planton-mirror/mirror/internal/filecache"
	"github.com/planton-mirror/planton-mirror/mirror/internal/health"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
)

func (a *assembly) inDataDir(name string) string { return filepath.Join(a.config.DataDir, name) }

func (a *assembly) lockDataDir(context.Context) error {
	const unusable = "cannot use the data directory; choose another with --data-dir: %w"
	if err := os.MkdirAll(a.config.DataDir, 0o700); err != nil {
		return fmt.Errorf(unusable, err)
	}
	lock := flock.New(a.inDataDir("lock"))
	locked, err := lock.TryLock()
	if err != nil {
		return fmt.Errorf(unusable, err)
	}
	if !locked {
		const format = "%s is in use by another planton-mirror: stop that one, or give this one its own --data-dir"
		return fault.Unavailable(format, a.config.DataDir)
	}
	a.onClose(lock.Unlock)
	return nil
}

func (a *assembly) openCaches(context.Context) error {
	home, err := a.disks.Of(a.config.DataDir)
	if err != nil {
		return err
	}
	checker := filecache.NewChecker()
	cache, err := a.disks.Open(a.inDataDir("cache"), int64(a.config.CacheSize), checker)
	if err != nil {
		return err
	}
	a.deltas, err = a.disks.Open(a.inDataDir("deltas"), int64(a.config.DeltaCacheSize), checker)
	if err != nil {
		return err
	}
	if a.config.Store == "" {
		home.KeepReserve(a.inDataDir("reserve"))
	}
	a.blobs = &blobs.Blobs{Cache: cache, Checker: checker, Group: a.group, OnDamage: a.noteDamage}
	return nil
}

// openStore opens the store, puts the wrappers around it, and proves that it can be used.
func (a *assembly) openStore(ctx context.Context) error {
	openBare := a.openBucket
	if a.config.Store == "" {
		openBare = a.openFolder
	}
	s, err := openBare()
	if err != nil {
		return err
	}
	if a.intercept != nil {
		s = store.Intercept(s, a.intercept)
	}
	a.blobs.Store = health.WatchStore(store.Intercept(s, a.metrics.ObserveStore), nil)
	a.storeID, err = store.Prepare(ctx, a.blobs.Store)
	if err != nil {
		return fmt.Errorf("check access to the store: %w", err)
	}
	return nil
}

// openFolder returns a store on local disk, whose files blobs may read in place.
func (a *assembly) openFolder() (store.Store, error) {
	dir := a.inDataDir("store")
	disk, err := a.disks.Of(dir)
	if err != nil {
		return nil, err
	}
	folder, err := store.NewDisk(dir)
	if err != nil {
		return nil, err
	}
	a.blobs.Disk = disk
	a.blobs.Path = folder.Path
	return blobs.OnDisk(folder, disk), nil
}

// openBucket returns a store on S3, to which blobs may send clients if that is configured.
func (a *assembly) openBucket() (store.Store, error) {
	bucket, err := store.NewS3(store.S3Config{
		URL:       a.config.Store,
		Endpoint:  string(a.config.S3Endpoint),
		Region:    a.config.S3Region,
		Transport: a.transport,
		Stall:     a.config.StallTimeout.Value(),
	})
	if err != nil {
		return nil, err
	}
	a.bucket = bucket
	a.onClose(func() error {
		bucket.Close()
		return nil
	})
	if a.config.RedirectDownloads {
		a.blobs.Presign = bucket.Presign
	}
	return bucket, nil
}

func (a *assembly) openIndex(context.Context) error {
	ix, err := index.Open(a.inDataDir("index.db"))
	if err != nil {
		return err
	}
	a.index = ix
	a.onClose(ix.Close)
	return nil
}

// lastFlushPatience is how long closing waits for the store to take usage and audit.
const lastFlushPatience = 10 * time.Second

// openActivity also sees to it that closing ends all background work first, and then saves what that did.
func (a *assembly) openActivity(context.Context) error {
	a.activity = activity.New(a.blobs.Store, nil)
	a.onClose(func() error {
		a.group.Close()
		ctx, cancel := context.WithTimeout(context.Background(), lastFlushPatience)
		defer cancel()
		return a.activity.Flush(ctx)
	})
	return nil
}

func (a *assembly) openCatalog(ctx context.Context) (err error) {
	a.catalog, err = catalog.Open(ctx, catalog.Options{
		Store:    a.blobs.Store,
		StoreID:  a.storeID,
		Index:    a.index,
		Group:    a.group,
		Log:      a.log,
		MaxStale: a.config.PolicyMaxStale.Value(),
	})
	return err
}
