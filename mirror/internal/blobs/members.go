package blobs

import (
	"context"
	"io"
	"iter"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/mirror/internal/filecache"
)

// The trees of archives and the files in them lie apart from named content, since
// the first release collects whatever has no record. They are called members.

// AllMembers yields every tree, and every encoding of a file, in the store.
func (b *Blobs) AllMembers(ctx context.Context) iter.Seq2[Object, error] {
	return b.list(ctx, memberPrefix)
}

// Members returns an archive's tree, or the encodings of a file.
func (b *Blobs) Members(ctx context.Context, content artifact.Digest) ([]Object, error) {
	return b.objectsIn(ctx, memberPrefix, content)
}

// OpenCached returns content in an encoding, if the local cache has that.
func (b *Blobs) OpenCached(content artifact.Digest, kind Kind) (*filecache.File, bool) {
	return b.Cache.Get(Object{Content: content, Kind: kind}.cacheKey())
}

// OpenMade is OpenCached that calls encode if need be, once for all who ask. That must cache the encoding.
func (b *Blobs) OpenMade(
	ctx context.Context, content artifact.Digest, kind Kind, encode func(context.Context) error,
) (*filecache.File, error) {
	return b.shared(ctx, Object{Content: content, Kind: kind}.cacheKey(), "encode", encode)
}

// OpenFile returns a file of some archive.
// If the store has no encoding of it, extract must put it with [Blobs.CacheFile].
func (b *Blobs) OpenFile(
	ctx context.Context, file artifact.Blob, extract func(context.Context) error,
) (*filecache.File, error) {
	return b.shared(ctx, file.Digest.Hex(), "extract", func(ctx context.Context) error {
		objects, err := b.Members(ctx, file.Digest)
		if err != nil {
			return err
		}
		var loss error
		for _, o := range objects {
			if o.Kind == Tree {
				continue // the file is itself an archive
			}
			loss = b.cacheDecoded(ctx, o, file, 0)
			if !Lost(loss) {
				return loss
			}
		}
		return UnlessDamaged(extract(ctx), loss)
	})
}

// CacheFile keeps what write writes, which the caller vouches to be file.
func (b *Blobs) CacheFile(ctx context.Context, file artifact.Blob, write func(io.Writer) error) error {
	return b.Cache.Put(ctx, file.Digest.Hex(), file.Size, func(w io.Writer) (artifact.Blob, error) {
		return file, write(w)
	})
}
