package blobs

import (
	"context"
	"errors"
	"io"
	"strconv"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/delta"
	"github.com/planton-mirror/planton-mirror/internal/codec/frames"
	"github.com/planton-mirror/planton-mirror/internal/codec/packed"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/mirror/internal/filecache"
)

// MaxDepth is the longest chain of deltas that the store may hold.
const MaxDepth = 4

// loopDepth is where a chain is taken for a loop. Racing compactions may exceed MaxDepth; only damage can loop.
const loopDepth = 4 * MaxDepth

// OpenContent returns content itself, decoded from whatever the store has.
func (b *Blobs) OpenContent(ctx context.Context, content artifact.Blob) (*filecache.File, error) {
	return b.openContent(ctx, content, 0)
}

func (b *Blobs) openContent(ctx context.Context, content artifact.Blob, depth int) (*filecache.File, error) {
	if depth > loopDepth {
		return nil, fault.Corrupt("the deltas of %s do not lead to whole content", content.Digest)
	}
	// The depth is in the job's name so that a loop cannot wait for itself.
	return b.shared(ctx, content.Digest.Hex(), "decode "+strconv.Itoa(depth), func(ctx context.Context) error {
		return b.cacheContent(ctx, content, depth)
	})
}

// cacheContent decodes into the cache the first of content's objects that yields it.
func (b *Blobs) cacheContent(ctx context.Context, content artifact.Blob, depth int) error {
	var loss error
	for range 2 { // a compaction can replace what was listed
		objects, err := b.Objects(ctx, content.Digest)
		if err != nil {
			return err
		}
		loss = fault.Absent("the store does not hold %s", content.Digest)
		for _, o := range objects {
			err := b.cacheDecoded(ctx, o, content, depth)
			if !Lost(err) {
				return err
			}
			loss = err
		}
	}
	return loss
}

func (b *Blobs) cacheDecoded(ctx context.Context, o Object, content artifact.Blob, depth int) error {
	return b.decode(ctx, o, content, depth, func(write func(io.Writer) error) error {
		return b.CacheFile(ctx, content, write)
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
	}
	if err != nil {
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
		switch o.Kind {
		case Zstd, Quick:
			return frames.Decode(w, r, content)
		case Packed:
			decode := func(w io.Writer) error { return packed.Decode(w, r, content.Size) }
			_, err := verify.Sums{Blob: content}.Write(w, decode)
			return err
		default:
			return verify.GunzipContent(w, r, content)
		}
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
	return b.Decode(ctx, io.Discard, o, content)
}

// Decode is Prove that writes the content.
func (b *Blobs) Decode(ctx context.Context, w io.Writer, o Object, content artifact.Blob) error {
	return b.decode(ctx, o, content, 0, func(write func(io.Writer) error) error { return write(w) })
}
