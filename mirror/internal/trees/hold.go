package trees

import (
	"context"
	"fmt"
	"io"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/frames"
	"github.com/planton-mirror/planton-mirror/internal/codec/tree"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/filecache"
)

func writeNothing(io.Writer) error { return nil }

// StoreFile stores what write writes, as the only copy of a file, if that has both of its digests.
func (t *Trees) StoreFile(ctx context.Context, file tree.Member, write func(io.Writer) error) (blobs.Object, error) {
	plain, err := t.blobs.Cache.NewTemp(ctx, filecache.Need{Size: file.Size})
	if err != nil {
		return blobs.Object{}, err
	}
	defer plain.Discard()
	plain.Park() // a delta's base and the zstd need room too
	if err := writeListed(plain, file, write); err != nil {
		return blobs.Object{}, err
	}

	encoded, err := t.encodeQuickly(ctx, file.Blob(), plain)
	if err != nil {
		return blobs.Object{}, err
	}
	defer encoded.Discard()
	if err := prove(encoded, file.Sums()); err != nil {
		return blobs.Object{}, err
	}
	placed, err := t.blobs.Place(ctx, encoded.Object)
	if err != nil {
		return placed, err
	}
	if err := t.blobs.Put(ctx, placed, encoded.File); err != nil {
		return placed, err
	}
	t.blobs.WarmContent(file.Blob(), plain)
	t.blobs.Warm(placed, encoded.File)
	return placed, nil
}

// StoreFrom stores one of an archive's files so that no collection under way takes it, if its bytes can be had here.
func (t *Trees) StoreFrom(ctx context.Context, archive artifact.Record, digest artifact.Digest) error {
	files, err := t.Of(ctx, archive)
	if err != nil {
		return err
	}
	file, ok := files.File(digest)
	if !ok {
		return fault.Absent("%s holds no file with %s", archive.Name, digest)
	}
	plain, err := t.Open(ctx, wire.Item{Record: archive, File: file})
	if err != nil {
		return err
	}
	defer plain.Close()
	stored, err := t.StoreFile(ctx, file, func(w io.Writer) error {
		_, err := io.Copy(w, plain)
		return err
	})
	if err != nil {
		return err
	}
	return t.blobs.Confirm(ctx, stored, nil)
}

// writeListed passes to w what write writes, and fails unless that has both of the digests that a list gives it.
func writeListed(w io.Writer, file tree.Member, write func(io.Writer) error) error {
	got, err := file.Sums().WithoutBlake3().Write(w, write)
	if err != nil {
		return fmt.Errorf("%s: %w", file.Path, err)
	}
	if got != file.Sums() {
		return fault.Corrupt("the list of files gives %s the BLAKE3 of other bytes", file.Path)
	}
	return nil
}

func prove(encoded blobs.Encoded, want verify.Sums) error {
	_, err := want.Write(io.Discard, func(w io.Writer) error {
		return frames.Expand(w, io.NewSectionReader(encoded.File, 0, encoded.Object.Blob.Size), want.Blob.Size)
	})
	return err
}

// Stored returns an object that the store has of a file, and that yields both of its digests.
// It is absent if there is none.
func (t *Trees) Stored(ctx context.Context, file tree.Member) (blobs.Object, error) {
	objects, err := t.blobs.Members(ctx, file.Digest)
	if err != nil {
		return blobs.Object{}, err
	}
	for _, o := range objects {
		if o.Kind == blobs.Tree {
			continue
		}
		if err := t.proveStored(ctx, o, file); !blobs.Lost(err) {
			return o, err
		}
	}
	return blobs.Object{}, fault.Absent("the store does not hold %s", file.Path)
}

func (t *Trees) proveStored(ctx context.Context, o blobs.Object, file tree.Member) error {
	if err := t.blobs.Check(ctx, o); err != nil { // Decode may read the cache's copy
		return err
	}
	return writeListed(io.Discard, file, func(w io.Writer) error { return t.blobs.Decode(ctx, w, o, file.Blob()) })
}
