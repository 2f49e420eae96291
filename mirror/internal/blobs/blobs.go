package blobs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/mirror/internal/filecache"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
	"github.com/planton-mirror/planton-mirror/mirror/internal/work"
)

// Blobs reads and writes content. Set the fields before use.
type Blobs struct {
	Store store.Store
	// Path is set when the store is on local disk; its files are then served in place.
	Path func(key string) string
	// Disk is set along with Path.
	Disk *filecache.Disk
	// Presign is set when clients are to be sent to the store.
	Presign func(ctx context.Context, key, encoding string) (string, error)
	Cache   *filecache.Cache
	Checker *filecache.Checker
	Group   *work.Group
	// OnDamage hears of each object that is found not to match its key.
	OnDamage func(Object)
	// Clock is what ages are counted by. Nil is the system's.
	Clock *clock.Clock

	damaged sync.Map // key → Object, until it is rewritten or deleted
}

// Damaged returns the objects known to be damaged.
func (b *Blobs) Damaged() (objects []Object) {
	for _, o := range b.damaged.Range {
		objects = append(objects, o.(Object))
	}
	return objects
}

// Sound reports whether nothing is known against an object.
func (b *Blobs) Sound(o Object) bool {
	_, damaged := b.damaged.Load(o.Key())
	return !damaged
}

// note records damage, if err is that.
func (b *Blobs) note(o Object, err error) error {
	if !errors.Is(err, artifact.ErrCorrupt) {
		return err
	}
	if _, known := b.damaged.Swap(o.Key(), o); !known {
		b.OnDamage(o)
	}
	return fmt.Errorf("the stored %s of %s is damaged: %w", o.Kind, o.Content, err)
}

// Put stores an object whose bytes the caller has verified.
func (b *Blobs) Put(ctx context.Context, o Object, data io.ReaderAt) error {
	if err := b.Store.Put(ctx, o.Key(), data, o.Blob.Size); err != nil {
		return err
	}
	b.damaged.Delete(o.Key())
	return nil
}

// Warm hands the local file of a stored object to the cache, if the cache has a use for it.
func (b *Blobs) Warm(o Object, t *filecache.Temp) {
	if b.Path == nil {
		_ = t.Keep(o.cacheKey(), o.Blob) // at worst, it is read from the store later
	}
}

// WarmContent hands the cache a file that holds content.
func (b *Blobs) WarmContent(content artifact.Blob, t *filecache.Temp) {
	_ = t.Keep(content.Digest.Hex(), content) // at worst, it is decoded again later
}

// Check reads an object from the store, past any cache, and compares it with its key.
func (b *Blobs) Check(ctx context.Context, o Object) error { return b.copyObject(ctx, io.Discard, o) }

func (b *Blobs) copyObject(ctx context.Context, w io.Writer, o Object) error {
	body, err := b.Store.Get(ctx, o.Key())
	if err != nil {
		return err
	}
	defer body.Close()
	_, err = io.CopyBuffer(w, verify.Reader(body, o.Blob), make([]byte, 256<<10))
	return b.note(o, err)
}

// shared returns the cache's entry for key, running job once for all who find it missing.
func (b *Blobs) shared(ctx context.Context, key, job string, run func(context.Context) error) (*filecache.File, error) {
	for range 4 { // a new entry can be found damaged, or be removed by hand
		if f, ok := b.Cache.Get(key); ok {
			return f, nil
		}
		done := b.Cache.Expect(key)
		defer done()
		err := b.Group.Share(ctx, job+" "+key, func(ctx context.Context) error {
			if b.Cache.Has(key) {
				return nil
			}
			return run(ctx)
		})
		if err != nil {
			return nil, err
		}
	}
	return nil, fault.Unavailable("the mirror's cached files keep changing: check the disk of --data-dir")
}

// Open returns an object's own bytes.
func (b *Blobs) Open(ctx context.Context, o Object) (*filecache.File, error) {
	if b.Path == nil {
		return b.shared(ctx, o.cacheKey(), "fill", func(ctx context.Context) error {
			return b.Cache.Put(ctx, o.cacheKey(), o.Blob.Size, func(w io.Writer) (artifact.Blob, error) {
				return o.Blob, b.copyObject(ctx, w, o)
			})
		})
	}
	f, err := b.Checker.Open(b.Path(o.Key()), o.Blob)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Absent("the store has no %s", o.Key())
	} else if err != nil && !fault.Known(err) {
		return nil, fault.Unavailable("the store's disk: %w", err)
	}
	return f, b.note(o, err)
}

// Lost reports whether err means that the store lacks usable bytes, as opposed to being away.
func Lost(err error) bool {
	return errors.Is(err, artifact.ErrAbsent) || errors.Is(err, artifact.ErrCorrupt)
}

// openAny opens the first sound object of content that match accepts. The store has patience to say what it holds.
func (b *Blobs) openAny(ctx context.Context, content artifact.Digest, patience time.Duration, match func(Object) bool) (*filecache.File, error) {
	objects, err := b.ObjectsWithin(ctx, content, patience)
	if err != nil {
		return nil, err
	}
	err = fault.Absent("the store does not hold %s in that form", content)
	for _, o := range objects {
		if match(o) {
			var f *filecache.File
			if f, err = b.Open(ctx, o); !Lost(err) {
				return f, err
			}
		}
	}
	return nil, err
}

// OpenOriginal returns a record's bytes as published.
func (b *Blobs) OpenOriginal(ctx context.Context, r artifact.Record) (*filecache.File, error) {
	if f, err := b.Open(ctx, OriginalOf(r)); !Lost(err) {
		return f, err
	}
	return b.openAny(ctx, r.Content.Digest, time.Hour, func(o Object) bool { return o.Kind == Original && o.Blob.Digest == r.Original.Digest })
}

// OpenZstd returns content as zstd, if that has been made and the store says so within patience.
func (b *Blobs) OpenZstd(ctx context.Context, content artifact.Digest, patience time.Duration) (*filecache.File, error) {
	if f, ok := b.Cache.Get(zstdKey(content)); ok {
		return f, nil
	}
	return b.openAny(ctx, content, patience, func(o Object) bool { return o.Kind == Zstd })
}
