package ingest

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/delta"
	"github.com/planton-mirror/planton-mirror/internal/codec/tree"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/filecache"
	"github.com/planton-mirror/planton-mirror/mirror/internal/trees"
)

// Tree returns an archive's tree, restoring the archive if the store has lost both.
func (in *Ingest) Tree(ctx context.Context, r artifact.Record) (tree.Tree, error) {
	files, err := in.trees.Of(ctx, r)
	if !blobs.Lost(err) || errors.Is(err, trees.ErrNoTree) {
		return files, err
	}
	if restoreErr := in.Restore(ctx, r); restoreErr != nil {
		return tree.Tree{}, in.unrestored(r, err, restoreErr)
	}
	return in.trees.Of(ctx, r)
}

// Opener returns an item in some form.
type Opener func(context.Context, wire.Item) (*filecache.File, error)

// OpenFile opens a file of an archive, restoring the archive if the store has lost both.
func (in *Ingest) OpenFile(ctx context.Context, item wire.Item, open Opener) (*filecache.File, error) {
	f, err := open(ctx, item)
	if !blobs.Lost(err) {
		return f, err
	}
	if restoreErr := in.Restore(ctx, item.Record); restoreErr != nil {
		return nil, in.unrestored(item.Record, err, restoreErr)
	}
	return open(ctx, item)
}

// StoreFile sees to it that the store has a file of an archive that will not itself be stored.
// write is called only if it has none. Like all content, the file stays invisible until Record.
func (in *Ingest) StoreFile(ctx context.Context, file tree.Member, write func(io.Writer) error) (blobs.Object, error) {
	if file.Size > in.limits.Content {
		return blobs.Object{}, fault.Refused("%s is larger than max-content-size", file.Path)
	}
	o, err := in.trees.Stored(ctx, file)
	if !blobs.Lost(err) {
		return o, err
	}
	return in.trees.StoreFile(ctx, file, write)
}

// Rebuild writes size bytes from a delta and its base. It checks nothing: the caller must.
func (in *Ingest) Rebuild(ctx context.Context, w io.Writer, size int64, base wire.Item, body io.Reader) error {
	from, err := in.trees.Open(ctx, base)
	if err != nil {
		return err
	}
	defer from.Close()
	return in.blobs.Cache.Scratch(ctx, -1, func(spool *os.File) error {
		if _, err := io.Copy(spool, body); err != nil {
			return err
		}
		return delta.Rebuild(w, from.File, spool, size)
	})
}

// CopyItem writes an item that is held here.
func (in *Ingest) CopyItem(ctx context.Context, w io.Writer, item wire.Item) error {
	from, err := in.trees.Open(ctx, item)
	if err != nil {
		return err
	}
	defer from.Close()
	_, err = io.Copy(w, from)
	return err
}

// HoldsFile reports whether the store has a file of some archive.
func (in *Ingest) HoldsFile(ctx context.Context, file artifact.Digest) (bool, error) {
	objects, err := in.blobs.Members(ctx, file)
	return len(objects) > 0, err
}
