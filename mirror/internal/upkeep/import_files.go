package upkeep

import (
	"context"
	"io"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/assetkind"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/tree"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/bundle"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
)

// fileImport takes in the archives that a bundle carries as their files.
type fileImport struct {
	upkeep *Upkeep
	report *wire.Report
	// trees are those read so far, by their archives.
	trees map[artifact.Blob]tree.Tree
	// stored are the files that the bundle has carried, and the store has with these very sums.
	stored map[verify.Sums]bool
}

func newFileImport(u *Upkeep, report *wire.Report) *fileImport {
	return &fileImport{upkeep: u, report: report, trees: map[artifact.Blob]tree.Tree{}, stored: map[verify.Sums]bool{}}
}

// add takes a tree, or one of the files that follow it.
func (f *fileImport) add(ctx context.Context, o bundle.Object, body io.Reader) (err error) {
	if o.Encoding == bundle.Tree {
		f.trees[o.Content], err = tree.Read(body, o.Content.Digest)
		return err
	}
	file, listed := f.trees[o.In].File(o.Content.Digest)
	if !listed || file.Blob() != o.Content {
		return fault.Corrupt("%s in the bundle is no file of %s", o.Path, o.In.Digest)
	}
	_, err = f.upkeep.Ingest.StoreFile(ctx, file, func(w io.Writer) error {
		f.report.Add("stored", o.Size)
		return o.Decode(w, body, f.upkeep.rebuilder(ctx, o))
	})
	if err != nil {
		return err
	}
	f.stored[file.Sums()] = true
	return nil
}

// finish stores the trees.
func (f *fileImport) finish(ctx context.Context) error {
	for _, files := range f.trees {
		if err := f.storeTree(ctx, files); err != nil {
			return err
		}
	}
	return nil
}

// storeTree fails unless the bundle has carried all the files. It stores nothing if the archive itself is here.
func (f *fileImport) storeTree(ctx context.Context, files tree.Tree) error {
	for _, file := range files.Files() {
		if !f.stored[file.Sums()] {
			return fault.Corrupt("the bundle lists %s in %s, and does not carry it", file.Path, files.Archive)
		}
	}
	whole, err := newExaminer(f.upkeep.Blobs).examine(ctx, files.Archive)
	if err != nil {
		return err
	}
	if whole.usable() {
		return nil
	}
	_, err = f.upkeep.Trees.StoreAlone(ctx, files)
	return err
}

// rebuilder returns what makes an object's content from its base in the store.
func (u *Upkeep) rebuilder(ctx context.Context, o bundle.Object) bundle.Rebuilder {
	return func(w io.Writer, body io.Reader) error {
		if o.Encoding == bundle.Same {
			return u.Ingest.CopyItem(ctx, w, o.BaseItem())
		}
		return u.Ingest.Rebuild(ctx, w, o.Content.Size, o.BaseItem(), body)
	}
}

// objectsOf returns what the store has of content: its encodings, or if it came as its files, those.
func (u *Upkeep) objectsOf(ctx context.Context, r artifact.Record) ([]blobs.Object, error) {
	objects, err := u.Blobs.Objects(ctx, r.Content.Digest)
	if err != nil || len(objects) > 0 || !assetkind.Of(r.Name).HasFiles() {
		return objects, err
	}
	objects, err = u.Trees.Holding(ctx, r.Content.Digest, rehashNone)
	if blobs.Lost(err) {
		return nil, nil
	}
	return objects, err
}
