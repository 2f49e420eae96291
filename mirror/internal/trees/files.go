package trees

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/frames"
	"github.com/planton-mirror/planton-mirror/internal/codec/packed"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/filecache"
)

// Open returns an item's own bytes.
func (t *Trees) Open(ctx context.Context, item wire.Item) (*filecache.File, error) {
	if !item.IsFile() {
		return t.blobs.OpenContent(ctx, item.Record.Content)
	}
	return t.blobs.OpenFile(ctx, item.Blob(), func(ctx context.Context) error { return t.extract(ctx, item) })
}

// errExtracted ends a walk that has found its file. It has a kind, so that it is not taken for damage.
var errExtracted = fault.Absent("the rest of the archive is not needed")

// extract caches one file from its archive.
func (t *Trees) extract(ctx context.Context, item wire.Item) error {
	want := item.Blob()
	if want.Size == 0 {
		return t.blobs.CacheFile(ctx, want, writeNothing) // the store has none of those, and may lack the archive
	}
	_, err := t.unpack(ctx, item.Record, func(_ string, size int64, body io.Reader) (verify.Sums, error) {
		// The path may be a hard link, or occur twice, so the bytes decide.
		if size != want.Size {
			return verify.Sums{}, nil
		}
		err := t.blobs.CacheFile(ctx, want, func(w io.Writer) error {
			got, err := verify.Copy(w, body)
			if err == nil && got.Blob != want {
				return errOtherFile
			}
			return err
		})
		if errors.Is(err, errOtherFile) {
			return verify.Sums{}, nil
		}
		return verify.Sums{}, cmp.Or(err, errExtracted)
	})
	if errors.Is(err, errExtracted) {
		return nil
	}
	if err != nil {
		return err
	}
	return fault.Corrupt("%s does not hold the %s that its stored list names", item.Record.Name, item.File.Path)
}

var errOtherFile = errors.New("another file of the same size")

// quickPatience is how long the store may take to name a zstd that could also be made from the cache.
const quickPatience = 2 * time.Second

// OpenQuick returns a file as zstd, which it makes in about the time that unpacking takes if there is none.
func (t *Trees) OpenQuick(ctx context.Context, item wire.Item) (*filecache.File, error) {
	digest := item.Blob().Digest
	if f, err := t.blobs.OpenMember(ctx, digest, blobs.Quick, quickPatience); err == nil {
		return f, nil
	}
	return t.blobs.OpenMade(ctx, digest, blobs.Quick, func(ctx context.Context) error {
		plain, err := t.Open(ctx, item)
		if err != nil {
			return err
		}
		defer plain.Close()
		encoded, err := t.encodeQuickly(ctx, item.Blob(), plain)
		if err != nil {
			return err
		}
		defer encoded.Discard()
		return encoded.Cache()
	})
}

func (t *Trees) encodeQuickly(ctx context.Context, file artifact.Blob, plain io.ReaderAt) (blobs.Encoded, error) {
	if err := t.cores.Acquire(ctx, 1); err != nil {
		return blobs.Encoded{}, err
	}
	defer t.cores.Release(1)
	return t.blobs.Encode(ctx, file, blobs.Quick, func(w io.Writer) error {
		return frames.EncodeQuickly(ctx, w, io.NewSectionReader(plain, 0, file.Size))
	})
}

// OpenPacked returns an item in its smallest whole form, if that has been made and the store says so within patience.
func (t *Trees) OpenPacked(ctx context.Context, item wire.Item, patience time.Duration) (*filecache.File, error) {
	if item.IsFile() {
		return t.blobs.OpenMember(ctx, item.Blob().Digest, blobs.Packed, patience)
	}
	if f, ok := t.blobs.OpenCached(item.Blob().Digest, blobs.Packed); ok {
		return f, nil
	}
	return nil, fault.Absent("%s is not packed", item.Record.Name)
}

// Pack sees to it that OpenPacked succeeds. A file goes into the store, if that has room and no other
// encoding of it. A component stays in the local cache: there are thousands, and the store has their zstd.
func (t *Trees) Pack(ctx context.Context, item wire.Item) error {
	f, err := t.OpenPacked(ctx, item, blobs.FullPatience)
	if err == nil {
		return f.Close()
	}
	if !blobs.Lost(err) {
		return err
	}
	plain, err := t.Open(ctx, item)
	if err != nil {
		return err
	}
	defer plain.Close()
	encoded, err := t.blobs.Encode(ctx, item.Blob(), blobs.Packed, func(w io.Writer) error {
		return packed.Encode(ctx, w, plain.File)
	})
	if err != nil {
		return err
	}
	defer encoded.Discard()
	if !item.IsFile() || t.blobs.Crowded(encoded.Object) {
		return encoded.Cache()
	}
	return t.storeUnlessHeld(ctx, encoded)
}

func (t *Trees) storeUnlessHeld(ctx context.Context, encoded blobs.Encoded) error {
	held, err := t.blobs.Members(ctx, encoded.Object.Content)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(held, t.blobs.Sound) {
		return encoded.Cache()
	}
	if err := t.blobs.Put(ctx, encoded.Object, encoded.File); err != nil {
		return err
	}
	t.blobs.Warm(encoded.Object, encoded.File)
	return nil
}
