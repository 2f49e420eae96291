package blobs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/clock"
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

// noteDamage records damage, if err is that.
func (b *Blobs) noteDamage(o Object, err error) error {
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
	return b.noteDamage(o, err)
}

// UnlessDamaged returns the result of a second way to some bytes.
// If that found nothing, and the first met damage, it returns the damage.
func UnlessDamaged(second, first error) error {
	if errors.Is(second, artifact.ErrAbsent) && errors.Is(first, artifact.ErrCorrupt) {
		return first
	}
	return second
}

// Lost reports whether err means that the store lacks usable bytes, as opposed to being away.
func Lost(err error) bool {
	return errors.Is(err, artifact.ErrAbsent) || errors.Is(err, artifact.ErrCorrupt)
}
