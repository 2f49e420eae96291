package blobs

import (
	"context"
	"io"
	"iter"
	"strings"

	"github.com/planton-mirror/planton-mirror/mirror/internal/filecache"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
)

// OnDisk returns a Store for whose writes the caches on the same disk give way.
func OnDisk(s store.Store, disk *filecache.Disk) store.Store {
	return onDisk{inner: s, disk: disk}
}

type onDisk struct {
	inner store.Store
	disk  *filecache.Disk
}

func (s onDisk) Put(ctx context.Context, key string, data io.ReaderAt, size int64) error {
	return s.disk.Store(ctx, rankOf(key), size, func() error { return s.inner.Put(ctx, key, data, size) })
}

func rankOf(key string) filecache.Rank {
	folder, _, _ := strings.Cut(key, "/")
	switch folder + "/" {
	case contentPrefix, memberPrefix:
		return filecache.Content
	case "jobs/", "synced/", "linked/", "habits/":
		return filecache.Content // the mirror can do without these, and gc cannot do without the room
	case markPrefixes[contentPrefix], markPrefixes[memberPrefix]:
		return filecache.Mark
	}
	return filecache.Vital
}

func (s onDisk) Get(ctx context.Context, key string) (io.ReadCloser, error) {
	return s.inner.Get(ctx, key)
}

func (s onDisk) Stat(ctx context.Context, key string) (store.Object, error) {
	return s.inner.Stat(ctx, key)
}

func (s onDisk) List(ctx context.Context, prefix, after string) iter.Seq2[store.Object, error] {
	return s.inner.List(ctx, prefix, after)
}

func (s onDisk) Delete(ctx context.Context, key string) error { return s.inner.Delete(ctx, key) }

// NewSpool waits for room for a file that will go into the store. A size below zero is unknown.
func (b *Blobs) NewSpool(ctx context.Context, size int64) (*filecache.Temp, error) {
	return b.Cache.NewTemp(ctx, filecache.Need{Size: size, CopiedTo: b.Disk})
}

// Ready fails if local disk has no room for a transfer, or for what it would store.
func (b *Blobs) Ready() error {
	if err := b.Cache.Ready(); err != nil {
		return err
	}
	if b.Disk == nil {
		return nil
	}
	return b.Disk.Ready()
}
