package trees

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/frames"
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
		if size != want.Size {
			return verify.Sums{}, nil
		}
		return verify.Sums{}, t.cacheIfWanted(ctx, want, body)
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

// cacheIfWanted returns errExtracted if body is the file. Its path may be a hard link, or occur twice, so bytes decide.
func (t *Trees) cacheIfWanted(ctx context.Context, want artifact.Blob, body io.Reader) error {
	err := t.blobs.CacheFile(ctx, want, func(w io.Writer) error {
		got, err := verify.Copy(w, body)
		if err == nil && got.Blob != want {
			return errOtherFile
		}
		return err
	})
	if errors.Is(err, errOtherFile) {
		return nil
	}
	if err != nil {
		return err
	}
	return errExtracted
}

// quickPatience is how long the store may take to name a zstd that could also be made from the cache.
const quickPatience = 2 * time.Second

// OpenQuick returns a file as zstd, which it makes in about the time that unpacking takes if there is none.
func (t *Trees) OpenQuick(ctx context.Context, item wire.Item) (*filecache.File, error) {
	digest := item.Blob().Digest
	if f, err := t.blobs.OpenEncoded(ctx, digest, blobs.Quick, quickPatience); err == nil {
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
