package trees

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/frames"
	"github.com/planton-mirror/planton-mirror/internal/codec/tree"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/filecache"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
)

// alonePrefix is where an archive is noted whose files came without it. By that note verify tells it from a loss.
const alonePrefix = "unpacked/"

// StoreAlone stores the tree of an archive whose files are stored, and that will not be itself.
func (t *Trees) StoreAlone(ctx context.Context, files tree.Tree) (blobs.Object, error) {
	if err := checkEmptyFiles(files); err != nil {
		return blobs.Object{}, err
	}
	if err := t.checkAgainstStored(ctx, files); err != nil {
		return blobs.Object{}, err
	}
	if err := store.PutJSON(ctx, t.blobs.Store, alonePrefix+files.Archive.Hex(), struct{}{}); err != nil {
		return blobs.Object{}, err
	}
	return t.storeTree(ctx, files)
}

// CameAlone returns when an archive's files last came without it. It is absent unless they did.
func (t *Trees) CameAlone(ctx context.Context, archive artifact.Digest) (time.Time, error) {
	note, err := t.blobs.Store.Stat(ctx, alonePrefix+archive.Hex())
	return note.Modified, err
}

// Supersede is called once an archive itself is stored. If its files came before it, they are a cache from now on,
// and their list, which was taken on trust, gives way to the one that will be derived.
func (t *Trees) Supersede(ctx context.Context, archive artifact.Digest) error {
	_, err := t.CameAlone(ctx, archive)
	if errors.Is(err, artifact.ErrAbsent) {
		return nil
	}
	if err != nil {
		return err
	}
	defer t.known.Forget(archive)
	objects, err := t.blobs.Members(ctx, archive)
	if err != nil {
		return err
	}
	for _, o := range objects {
		if o.Kind != blobs.Tree {
			continue // the archive is also a file of another
		}
		if err := t.blobs.Delete(ctx, o); err != nil {
			return err
		}
	}
	return t.blobs.Store.Delete(ctx, alonePrefix+archive.Hex())
}

// checkAgainstStored refuses a second list for one archive. Only the archive can say which is right.
func (t *Trees) checkAgainstStored(ctx context.Context, files tree.Tree) error {
	first, err := t.stored(ctx, files.Archive)
	if blobs.Lost(err) {
		return nil
	}
	if err != nil {
		return err
	}
	if !slices.Equal(first.Members, files.Members) {
		const format = "the mirror holds another list of the files in %s: bring the archive itself"
		return fault.New(fault.ErrConflict, format, files.Archive)
	}
	return nil
}

// checkEmptyFiles checks the lines of a list for which no bytes are sent.
func checkEmptyFiles(files tree.Tree) error {
	for _, m := range files.Members {
		if !m.IsFile() || m.Size > 0 {
			continue
		}
		if err := writeListed(io.Discard, m, writeNothing); err != nil {
			return err
		}
	}
	return nil
}

func writeNothing(io.Writer) error { return nil }

func (t *Trees) storeTree(ctx context.Context, files tree.Tree) (blobs.Object, error) {
	text := files.Encode()
	o, err := t.blobs.Place(ctx, blobs.Object{Content: files.Archive, Kind: blobs.Tree, Blob: verify.Bytes(text)})
	if err != nil {
		return o, err
	}
	return o, t.blobs.Put(ctx, o, bytes.NewReader(text))
}

// StoreFile stores what write writes, as the only copy of a file. Nothing is stored unless that has both of its digests.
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

// Holding returns the objects of an archive that came as its files: its tree, and one for each file.
// It is lost unless all are there, and not known to be damaged. It first reads those that rehash picks.
func (t *Trees) Holding(
	ctx context.Context, archive artifact.Digest, rehash func(blobs.Object) bool,
) ([]blobs.Object, error) {
	if _, err := t.CameAlone(ctx, archive); err != nil {
		return nil, err
	}
	own, err := t.blobs.Members(ctx, archive)
	if err != nil {
		return nil, err
	}
	files, err := t.Read(ctx, own)
	if err != nil {
		return nil, err
	}
	holding := slices.DeleteFunc(own, func(o blobs.Object) bool { return o.Kind != blobs.Tree || !t.blobs.Sound(o) })
	for _, file := range files.Files() {
		o, err := t.soundCopy(ctx, file, rehash)
		if err != nil {
			return nil, err
		}
		holding = append(holding, o)
	}
	return holding, nil
}

func (t *Trees) soundCopy(ctx context.Context, file tree.Member, rehash func(blobs.Object) bool) (blobs.Object, error) {
	objects, err := t.blobs.Members(ctx, file.Digest)
	if err != nil {
		return blobs.Object{}, err
	}
	for _, o := range objects {
		if o.Kind == blobs.Tree {
			continue
		}
		if rehash(o) {
			if err := t.blobs.Check(ctx, o); !blobs.Lost(err) {
				return o, err
			}
		} else if t.blobs.Sound(o) {
			return o, nil
		}
	}
	return blobs.Object{}, fault.Absent("the store has no sound copy of its file %s", file.Path)
}
