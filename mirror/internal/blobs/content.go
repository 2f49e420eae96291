package blobs

import (
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/delta"
	"github.com/planton-mirror/planton-mirror/internal/codec/frames"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/mirror/internal/filecache"
)

// MaxDepth is the longest chain of deltas that the store may hold.
const MaxDepth = 4

// usualRatio is about how much an executable compresses.
const usualRatio = 4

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
				err = b.cacheDecoded(ctx, o, content, depth)
				if !Lost(err) {
					return err
				}
			}
		}
		return err
	})
}

func (b *Blobs) cacheDecoded(ctx context.Context, o Object, content artifact.Blob, depth int) error {
	return b.decode(ctx, o, content, depth, func(write func(io.Writer) error) error {
		return b.Cache.Put(ctx, content.Digest.Hex(), content.Size, func(w io.Writer) (artifact.Blob, error) {
			return content, write(w)
		})
	})
}

// decode hands use a function that writes the content that o encodes, and fails unless it is content.
// All that needs room in the cache comes before that, so that the output never waits for its own input.
func (b *Blobs) decode(
	ctx context.Context, o Object, content artifact.Blob, depth int, use func(write func(io.Writer) error) error,
) error {
	if o.Kind != Delta {
		return use(func(w io.Writer) error { return b.decodeWhole(ctx, w, o, content) })
	}
	var data []byte
	var header delta.Header
	err := b.read(ctx, o, func(r io.Reader) (err error) {
		data, header, err = delta.Read(r, content)
		return err
	})
	if err != nil {
		return err
	}
	base, err := b.openContent(ctx, header.Base, depth+1)
	if errors.Is(err, artifact.ErrAbsent) {
		return fault.Corrupt("the base of %s is missing: %w", content.Digest, err)
	} else if err != nil {
		return err
	}
	defer base.Close()
	return use(func(w io.Writer) error { return delta.ApplyFile(w, base.File, data, content) })
}

func (b *Blobs) decodeWhole(ctx context.Context, w io.Writer, o Object, content artifact.Blob) error {
	if o.Blob.Digest == content.Digest {
		return b.copyObject(ctx, w, o)
	}
	return b.read(ctx, o, func(r io.Reader) error {
		if o.Kind == Zstd {
			return frames.Decode(w, r, content)
		}
		return verify.GunzipContent(w, r, content)
	})
}

// read gives an object's bytes to a decoder, without taking room in the cache.
func (b *Blobs) read(ctx context.Context, o Object, decoder func(io.Reader) error) error {
	if b.Path != nil {
		f, err := b.Open(ctx, o)
		if err != nil {
			return err
		}
		defer f.Close()
		return decoder(f)
	}
	if f, ok := b.Cache.Get(o.cacheKey()); ok {
		defer f.Close()
		f.Sending()
		return decoder(f)
	}
	body, err := b.Store.Get(ctx, o.Key())
	if err != nil {
		return err
	}
	defer body.Close()
	err = decoder(verify.Reader(body, o.Blob))
	if !errors.Is(err, artifact.ErrCorrupt) {
		return err
	}
	// A decoder stops at the first fault, so it cannot say whether the object itself is damaged.
	if err := b.Check(ctx, o); err != nil {
		return err
	}
	return err
}

// Prove decodes one object, and fails unless it yields content.
func (b *Blobs) Prove(ctx context.Context, o Object, content artifact.Blob) error {
	return b.decode(ctx, o, content, 0, func(write func(io.Writer) error) error { return write(io.Discard) })
}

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
	return b.makeZstd(ctx, content, true)
}

// EncodeZstd writes content as zstd into a temporary file, and proves that it decodes.
func (b *Blobs) EncodeZstd(ctx context.Context, content artifact.Blob, plain io.ReaderAt) (Object, *filecache.Temp, error) {
	t, err := b.NewSpool(ctx, content.Size/usualRatio)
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
// So does all content once the store's disk is getting full.
func (b *Blobs) MakeZstd(ctx context.Context, content artifact.Blob) error {
	return b.Group.Share(ctx, "zstd "+content.Digest.Hex(), func(ctx context.Context) error {
		if f, err := b.OpenZstd(ctx, content.Digest, time.Hour); !Lost(err) {
			if err == nil {
				f.Close()
			}
			return err
		}
		_, err := b.makeZstd(ctx, content, false)
		return err
	})
}

func (b *Blobs) makeZstd(ctx context.Context, content artifact.Blob, always bool) (Object, error) {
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
	compacted := slices.ContainsFunc(objects, func(o Object) bool { return o.Kind == Delta })
	crowded := b.Disk != nil && !b.Disk.Roomy(o.Blob.Size)
	if !always && (len(objects) == 0 || compacted || crowded) {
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
