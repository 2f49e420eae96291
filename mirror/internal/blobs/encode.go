package blobs

import (
	"context"
	"io"
	"slices"

	"github.com/klauspost/compress/gzip"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/delta"
	"github.com/planton-mirror/planton-mirror/internal/codec/frames"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/mirror/internal/filecache"
)

// usualRatio is about how much an executable compresses.
const usualRatio = 4

// EncodeDelta returns a proven delta between two stored contents.
func (b *Blobs) EncodeDelta(ctx context.Context, h delta.Header) ([]byte, error) {
	base, err := b.OpenContent(ctx, h.Base)
	if err != nil {
		return nil, err
	}
	defer base.Close()
	target, err := b.OpenContent(ctx, h.Target)
	if err != nil {
		return nil, err
	}
	defer target.Close()
	return delta.EncodeFiles(ctx, h, base.File, target.File)
}

// StoreZstd writes content to the store as zstd, whatever else is there.
func (b *Blobs) StoreZstd(ctx context.Context, content artifact.Blob) (Object, error) {
	return b.makeZstd(ctx, content, nil)
}

// EncodeZstd writes content as zstd into a temporary file, and proves that it decodes.
func (b *Blobs) EncodeZstd(
	ctx context.Context, content artifact.Blob, plain io.ReaderAt,
) (Object, *filecache.Temp, error) {
	encoded, err := b.Encode(ctx, content, Zstd, func(w io.Writer) error {
		return frames.Encode(ctx, w, io.NewSectionReader(plain, 0, content.Size))
	})
	if err != nil {
		return Object{}, nil, err
	}
	written := io.NewSectionReader(encoded.File, 0, encoded.Object.Blob.Size)
	if err := frames.Decode(io.Discard, written, content); err != nil {
		encoded.Discard()
		return Object{}, nil, err
	}
	return encoded.Object, encoded.File, nil
}

// Room reports whether the store may have size more bytes that can be made again, and counts them if so.
type Room func(ctx context.Context, size int64) bool

// MakeZstd sees to it that OpenZstd succeeds. Content that was compacted gets
// its zstd in the local cache only, or serving it would undo the compaction.
// So does all content once the store's disk is getting full, or if there is no room.
func (b *Blobs) MakeZstd(ctx context.Context, content artifact.Blob, room Room) error {
	return b.Group.Share(ctx, "zstd "+content.Digest.Hex(), func(ctx context.Context) error {
		isMade, err := b.HasEncoded(ctx, content.Digest, Zstd)
		if err != nil || isMade {
			return err
		}
		_, err = b.makeZstd(ctx, content, room)
		return err
	})
}

// makeZstd takes a nil room to mean that the store must have it.
func (b *Blobs) makeZstd(ctx context.Context, content artifact.Blob, room Room) (Object, error) {
	plain, err := b.OpenContent(ctx, content)
	if err != nil {
		return Object{}, err
	}
	defer plain.Close()
	o, t, err := b.EncodeZstd(ctx, content, plain)
	if err != nil {
		return o, err
	}
	defer t.Discard()
	objects, err := b.Objects(ctx, content.Digest)
	if err != nil {
		return o, err
	}
	collected := len(objects) == 0
	compacted := slices.ContainsFunc(objects, func(o Object) bool { return o.Kind == Delta })
	if room != nil && (collected || compacted || b.Crowded(o) || !room(ctx, o.Blob.Size)) {
		return o, t.Keep(o.cacheKey(), o.Blob)
	}
	if err := b.Put(ctx, o, t); err != nil {
		return o, err
	}
	b.Warm(o, t)
	return o, nil
}

// Regzip returns a fresh gzip of content, to stand in for an original that is gone.
func (b *Blobs) Regzip(ctx context.Context, content artifact.Blob) (*filecache.File, error) {
	key := content.Digest.Hex() + ".gz"
	return b.shared(ctx, key, "fill", func(ctx context.Context) error {
		plain, err := b.OpenContent(ctx, content)
		if err != nil {
			return err
		}
		defer plain.Close()
		return b.Cache.Put(ctx, key, content.Size/usualRatio, func(w io.Writer) (artifact.Blob, error) {
			seen := verify.NewHasher()
			z := gzip.NewWriter(io.MultiWriter(w, seen))
			if _, err := io.Copy(z, verify.Reader(plain, content)); err != nil {
				return artifact.Blob{}, err
			}
			err := z.Close()
			return seen.Blob(), err
		})
	})
}

// Encoded is an object in a temporary file. Defer Discard.
type Encoded struct {
	Object Object
	File   *filecache.Temp
}

// Discard removes the file unless it was kept.
func (e Encoded) Discard() { e.File.Discard() }

// Encode returns the object that write writes, which is content in some kind.
func (b *Blobs) Encode(
	ctx context.Context, content artifact.Blob, kind Kind, write func(io.Writer) error,
) (Encoded, error) {
	t, err := b.NewSpool(ctx, content.Size/usualRatio)
	if err != nil {
		return Encoded{}, err
	}
	seen := verify.NewHasher()
	if err := write(io.MultiWriter(t, seen)); err != nil {
		t.Discard()
		return Encoded{}, err
	}
	return Encoded{Object: Object{Content: content.Digest, Kind: kind, Blob: seen.Blob()}, File: t}, nil
}

// Cache keeps an object on local disk only.
func (e Encoded) Cache() error { return e.File.Keep(e.Object.cacheKey(), e.Object.Blob) }

// Crowded reports whether the store should be spared an object that can be made again.
func (b *Blobs) Crowded(o Object) bool { return b.Disk != nil && !b.Disk.Roomy(o.Blob.Size) }
