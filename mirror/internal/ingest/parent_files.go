package ingest

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/deltabase"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/supply"
)

// asFiles stores an archive's files from the parent, without the archive, if another version of it is held here.
// It reports false if not, or after any trouble: that only means a whole download.
func (in *Ingest) asFiles(ctx context.Context, parent supply.Mirror, r artifact.Record) (*Staged, bool) {
	whole, err := in.blobs.Objects(ctx, r.Content.Digest)
	if err != nil || len(whole) > 0 { // then its tree is derived, and taken from nobody
		return nil, false
	}
	before, after := in.neighbours(ctx, r.Name)
	others := in.trees.Archives(ctx, slices.Concat(before, after))
	if len(others) == 0 {
		return nil, false
	}
	objects, err := in.storeFiles(ctx, parent, r, others)
	if err != nil && !errors.Is(err, artifact.ErrAbsent) {
		in.log.Warn("cannot take an archive from the parent as files", "name", r.Name, "error", err)
	}
	r.Blake3 = artifact.Blake3{} // only the archive could prove the parent's
	return &Staged{Record: r, stored: objects}, err == nil
}

// storeFiles stores the tree last, so that none is there without its files.
func (in *Ingest) storeFiles(
	ctx context.Context, parent supply.Mirror, r artifact.Record, others []deltabase.Archive,
) ([]blobs.Object, error) {
	files, err := parent.Tree(ctx, r)
	if err != nil {
		return nil, err
	}
	var objects []blobs.Object
	for _, file := range files.Files() {
		item := wire.Item{Record: r, File: file}
		o, err := in.storeFromParent(ctx, parent, item, item.BasesIn(others))
		if err != nil {
			return nil, err
		}
		objects = append(objects, o)
	}
	o, err := in.trees.StoreAlone(ctx, files)
	return append(objects, o), err
}

// storeFromParent takes the cheapest way that works: what is held here, a delta from that, and then the whole file.
func (in *Ingest) storeFromParent(
	ctx context.Context, parent supply.Mirror, item wire.Item, bases []wire.Item,
) (blobs.Object, error) {
	stored, err := in.trees.Stored(ctx, item.File)
	if !blobs.Lost(err) {
		return stored, err
	}
	store := func(write func(io.Writer) error) (err error) {
		stored, err = in.StoreFile(ctx, item.File, write)
		return err
	}
	if twin, ok := item.TwinIn(bases); ok {
		err = store(func(w io.Writer) error { return in.CopyItem(ctx, w, twin) })
	} else {
		err = in.deltaFromParent(ctx, parent, item, bases, store)
	}
	if err == nil {
		return stored, nil
	}
	err = in.wholeFromParent(ctx, parent, item, store)
	return stored, err
}
