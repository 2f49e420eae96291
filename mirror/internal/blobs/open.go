package blobs

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/mirror/internal/filecache"
)

// FullPatience is for a caller that has no other way to answer.
const FullPatience = time.Hour

// shared returns the cache's entry for key, running the job once for all who find it missing.
func (b *Blobs) shared(
	ctx context.Context, key, job string, run func(context.Context) error,
) (*filecache.File, error) {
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
	switch {
	case err == nil:
		return f, nil
	case errors.Is(err, fs.ErrNotExist):
		return nil, fault.Absent("the store has no %s", o.Key())
	case !fault.Known(err):
		return nil, fault.Unavailable("the store's disk: %w", err)
	}
	return nil, b.noteDamage(o, err)
}

// openAny opens the first sound object of content below a prefix that match accepts.
// The store has patience to say what it holds.
func (b *Blobs) openAny(
	ctx context.Context, prefix string, content artifact.Digest, patience time.Duration, match func(Object) bool,
) (*filecache.File, error) {
	listing, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	objects, err := b.objectsIn(listing, prefix, content)
	if err != nil {
		return nil, err
	}
	loss := fault.Absent("the store does not hold %s in that form", content)
	for _, o := range objects {
		if !match(o) {
			continue
		}
		f, err := b.Open(ctx, o)
		if !Lost(err) {
			return f, err
		}
		loss = err
	}
	return nil, loss
}

// OpenOriginal returns a record's bytes as published.
func (b *Blobs) OpenOriginal(ctx context.Context, r artifact.Record) (*filecache.File, error) {
	if f, err := b.Open(ctx, OriginalOf(r)); !Lost(err) {
		return f, err
	}
	isOriginal := func(o Object) bool { return o.IsOriginalOf(r) }
	return b.openAny(ctx, contentPrefix, r.Content.Digest, FullPatience, isOriginal)
}

// OpenEncoded returns content in an encoding, if that has been made and the store says so within patience.
func (b *Blobs) OpenEncoded(
	ctx context.Context, content artifact.Digest, kind Kind, patience time.Duration,
) (*filecache.File, error) {
	if f, ok := b.OpenCached(content, kind); ok {
		return f, nil
	}
	return b.openAny(ctx, prefixes[kind], content, patience, func(o Object) bool { return o.Kind == kind })
}

// HasEncoded reports whether there is something for OpenEncoded to open. It downloads nothing.
func (b *Blobs) HasEncoded(ctx context.Context, content artifact.Digest, kind Kind) (bool, error) {
	if b.Cache.Has(Object{Content: content, Kind: kind}.cacheKey()) {
		return true, nil
	}
	objects, err := b.objectsIn(ctx, prefixes[kind], content)
	return slices.ContainsFunc(objects, func(o Object) bool { return o.Kind == kind && b.Sound(o) }), err
}

// OpenZstd is OpenEncoded for the zstd of named content.
func (b *Blobs) OpenZstd(
	ctx context.Context, content artifact.Digest, patience time.Duration,
) (*filecache.File, error) {
	return b.OpenEncoded(ctx, content, Zstd, patience)
}
