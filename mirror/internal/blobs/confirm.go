package blobs

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// CollectedPrefix is where gc, of every version, notes a content before it deletes any of it.
// By that note verify tells it from a loss.
const CollectedPrefix = "collected/"

func (o Object) freshCopy() Object {
	o.Copy = strings.ToLower(rand.Text()[:10])
	return o
}

func (b *Blobs) exists(ctx context.Context, key string) (bool, error) {
	_, err := b.Store.Stat(ctx, key)
	if errors.Is(err, artifact.ErrAbsent) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return true, nil
}

// Place returns the object as which o is best stored: a copy, if a collector has been at its key.
// That spares Confirm a second write, and guards against collectors that make no claims.
func (b *Blobs) Place(ctx context.Context, o Object) (Object, error) {
	for _, sign := range []string{tombstoneKey(o.Key()), CollectedPrefix + o.Content.Hex()} {
		found, err := b.exists(ctx, sign)
		if err != nil {
			return o, err
		}
		if found {
			return b.copyOf(ctx, o)
		}
	}
	return o, nil
}

// copyOf returns a copy of o that the store has and that is not marked, or else a new one.
func (b *Blobs) copyOf(ctx context.Context, o Object) (Object, error) {
	objects, err := b.beside(ctx, o)
	if err != nil {
		return o, err
	}
	for _, held := range objects {
		if held.Copy == "" || !held.sameBytes(o) {
			continue
		}
		marked, err := b.exists(ctx, tombstoneKey(held.Key()))
		if err != nil {
			return o, err
		}
		if !marked {
			return held, nil
		}
	}
	return o.freshCopy(), nil
}

// Confirm makes sure that an object, and all that it is decoded from, outlives any collection that
// began before its record was written. What is claimed, marked or gone is stored again, under a
// key that no collector has seen. data may be nil; the store's bytes are then copied.
func (b *Blobs) Confirm(ctx context.Context, o Object, data io.ReaderAt) error {
	return b.confirm(ctx, o, data, map[artifact.Digest]bool{})
}

func (b *Blobs) confirm(ctx context.Context, o Object, data io.ReaderAt, seen map[artifact.Digest]bool) error {
	if err := b.secure(ctx, o, data); err != nil {
		return err
	}
	// The delta comes first, since it is what keeps later collectors from its base.
	if o.Kind != Delta || seen[o.Base] {
		return nil
	}
	seen[o.Base] = true
	bases, err := b.Objects(ctx, o.Base)
	if err != nil {
		return err
	}
	if len(bases) == 0 {
		return b.confirmWithoutBase(ctx, o)
	}
	// Any one encoding of the base will do, and copying the others would undo a compaction.
	base, found, err := b.firstSafe(ctx, bases)
	if err != nil {
		return err
	}
	if !found {
		base = bases[0]
	}
	return b.confirm(ctx, base, nil, seen)
}

// secure stores a copy of an object unless it is safe, or a copy of it is.
func (b *Blobs) secure(ctx context.Context, o Object, data io.ReaderAt) error {
	safe, err := b.safe(ctx, o)
	if err != nil {
		return err
	}
	if safe {
		return nil
	}
	objects, err := b.beside(ctx, o)
	if err != nil {
		return err
	}
	copies := slices.DeleteFunc(objects, func(other Object) bool {
		return other.Key() == o.Key() || !other.sameBytes(o)
	})
	_, found, err := b.firstSafe(ctx, copies)
	if err != nil {
		return err
	}
	if found {
		return nil
	}
	return b.storeCopy(ctx, o, data)
}

// firstSafe passes over what is known to be damaged.
func (b *Blobs) firstSafe(ctx context.Context, objects []Object) (Object, bool, error) {
	for _, o := range objects {
		safe, err := b.safe(ctx, o)
		if err != nil {
			return Object{}, false, err
		}
		if safe && b.Sound(o) {
			return o, true, nil
		}
	}
	return Object{}, false, nil
}

// DeleteBad removes a damaged object that others can stand in for, once no collector can take those.
func (b *Blobs) DeleteBad(ctx context.Context, bad Object, sound []Object) error {
	for _, o := range sound {
		if err := b.Confirm(ctx, o, nil); err != nil {
			return err
		}
	}
	return b.Delete(ctx, bad)
}

// confirmWithoutBase fails unless content has another encoding than a delta whose base is gone.
func (b *Blobs) confirmWithoutBase(ctx context.Context, delta Object) error {
	objects, err := b.Objects(ctx, delta.Content)
	if err != nil {
		return err
	}
	for _, o := range objects {
		if o.Kind != Delta {
			return b.Confirm(ctx, o, nil)
		}
	}
	return fault.Unavailable("the base of %s was collected while it was being stored; try again", delta.Content)
}

// safe looks for the object last: a collector deletes it before it gives up its claim or the mark.
func (b *Blobs) safe(ctx context.Context, o Object) (bool, error) {
	claimed, err := b.Claimed(ctx)
	if err != nil {
		return false, err
	}
	if claimed.Has(o.Key()) {
		return false, nil
	}
	marked, err := b.exists(ctx, tombstoneKey(o.Key()))
	if err != nil {
		return false, err
	}
	if marked {
		return false, nil
	}
	return b.exists(ctx, o.Key())
}

func (b *Blobs) storeCopy(ctx context.Context, o Object, data io.ReaderAt) error {
	if data != nil {
		return b.Put(ctx, o.freshCopy(), data)
	}
	f, err := b.Open(ctx, o)
	if err != nil {
		return fault.Unavailable("%s was collected while it was being stored; try again: %w", o.Content, err)
	}
	defer f.Close()
	fresh := o.freshCopy()
	fresh.Blob = f.Blob // the cache may have another zstd of the same content
	return b.Put(ctx, fresh, f)
}
