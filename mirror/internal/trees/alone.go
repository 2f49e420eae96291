package trees

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/tree"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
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
		if !rehash(o) && t.blobs.Sound(o) {
			return o, nil
		}
		if err := t.blobs.Check(ctx, o); !blobs.Lost(err) {
			return o, err
		}
	}
	return blobs.Object{}, fault.Absent("the store has no sound copy of its file %s", file.Path)
}
