package blobs

import (
	"context"
	"io"
	"slices"
	"strconv"

	"github.com/klauspost/compress/gzip"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/fault"
	"github.com/planton-mirror/planton-mirror/internal/frames"
	"github.com/planton-mirror/planton-mirror/internal/verify"
	"github.com/planton-mirror/planton-mirror/mirror/internal/filecache"
)

// MaxDepth is the longest chain of deltas that the store may hold.
const MaxDepth = 4

// OpenContent returns content itself, decoded from whatever the store has.
func (b *Blobs) OpenContent(ctx context.Context, content artifact.Blob) (*filecache.File, error) {
	return b.openContent(ctx, content, 0)
}

func (b *Blobs) openContent(ctx context.Context, content artifact.Blob, depth int) (*filecache.File, error) {
	if depth > 4*MaxDepth { // racing compactions may exceed the bound; only damage can loop
		return nil, fault.Corrupt("the deltas of %s do not lead to whole content", content.Digest)
	}
	// The depth is in the job's name so that a loop cannot wait for itself.
	return b.shared(ctx, content.Digest.Hex(), "decode "+strconv.Itoa(depth), func(ctx context.Context) error {
		var err error
		for range 2 { // a compaction can replace what was listed
			var objects []Object
			if objects, err = b.Objects(ctx, content.Digest); err != nil {
				return err
			}
			err = fault.Absent("the store does not hold %s", content.Digest)
			for _, o := range objects {
				err = b.Cache.Put(content.Digest.Hex(), func(w io.Writer) (artifact.Blob, error) {
					return content, b.decode(ctx, w, o, content, depth)
				})
				if !Lost(err) {
					return err
				}
			}
		}
		return err
	})
}

// decode writes the content that o encodes, and fails unless it is content.
func (b *Blobs) decode(ctx context.Context, w io.Writer, o Object, content artifact.Blob, depth int) error {
	if o.Blob.Digest == content.Digest {
		return b.copyObject(ctx, w, o)
	}
	f, err := b.Open(ctx, o)
	if err != nil {
		return err
	}
	defer f.Close()
	if o.Kind == Zstd {
		return frames.Decode(w, f, content)
	}
	return verify.GunzipContent(w, f, content)
}

// EncodeZstd writes content as zstd into a temporary file, and proves that it decodes.
func (b *Blobs) EncodeZstd(ctx context.Context, content artifact.Blob, plain io.ReaderAt) (Object, *filecache.Temp, error) {
	t, err := b.Cache.NewTemp()
	if err != nil {
		return Object{}, nil, err
	}
	seen := verify.NewHasher()
	if err = frames.Encode(ctx, io.MultiWriter(t, seen), io.NewSectionReader(plain, 0, content.Size)); err == nil {
		err = frames.Decode(io.Discard, io.NewSectionReader(t, 0, seen.Blob().Size), content)
	}
	if err != nil {
		t.Discard()
		return Object{}, nil, err
	}
	return Object{Content: content.Digest, Kind: Zstd, Blob: seen.Blob()}, t, nil
}

// MakeZstd sees to it that OpenZstd succeeds. Content that was compacted gets
// its zstd in the local cache only, or serving it would undo the compaction.
func (b *Blobs) MakeZstd(ctx context.Context, content artifact.Blob) error {
	return b.Group.Share(ctx, "zstd "+content.Digest.Hex(), func(ctx context.Context) error {
		if f, err := b.OpenZstd(ctx, content.Digest); !Lost(err) {
			if err == nil {
				f.Close()
			}
			return err
		}
		plain, err := b.OpenContent(ctx, content)
		if err != nil {
			return err
		}
		defer plain.Close()
		o, t, err := b.EncodeZstd(ctx, content, plain)
		if err != nil {
			return err
		}
		defer t.Discard()
		objects, err := b.Objects(ctx, content.Digest)
		if err != nil {
			return err
		}
		if len(objects) == 0 || slices.ContainsFunc(objects, func(o Object) bool { return o.Kind == Delta }) {
			return t.Keep(o.cacheKey(), o.Blob)
		}
		if err := b.Put(ctx, o, t); err != nil {
			return err
		}
		b.Warm(o, t)
		return nil
	})
}

// Regzip returns a fresh gzip of content, to stand in for an original that is gone.
func (b *Blobs) Regzip(ctx context.Context, content artifact.Blob) (*filecache.File, error) {
	return b.cached(ctx, content.Digest.Hex()+".gz", func(ctx context.Context, w io.Writer) (artifact.Blob, error) {
		plain, err := b.OpenContent(ctx, content)
		if err != nil {
			return artifact.Blob{}, err
		}
		defer plain.Close()
		seen := verify.NewHasher()
		z := gzip.NewWriter(io.MultiWriter(w, seen))
		if _, err := io.Copy(z, verify.Reader(plain, content)); err != nil {
			return artifact.Blob{}, err
		}
		err = z.Close()
		return seen.Blob(), err
	})
}
