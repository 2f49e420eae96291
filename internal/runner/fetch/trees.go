package fetch

import (
	"context"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/tree"
	"github.com/planton-mirror/planton-mirror/internal/codec/unpack"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
)

// mirrorsTree returns the tree that the pin names, or without one the mirror's.
func (f *Fetcher) mirrorsTree(ctx context.Context, pin lockfile.Pin, r artifact.Record) (tree.Tree, error) {
	if kept, ok := f.Cache.Tree(pin); ok {
		return kept, nil
	}
	files, err := f.Uplink.Mirror.Tree(ctx, r)
	if err != nil {
		return tree.Tree{}, err
	}
	if got := files.Blob().Digest; !pin.Tree.IsZero() && got != pin.Tree {
		return tree.Tree{}, fault.Corrupt("the mirror's list of files is %s, but the lock requires %s", got, pin.Tree)
	}
	return files, nil
}

// PinnedTree returns the tree that a pin names: from the cache, the mirror, or else the archive.
func (f *Fetcher) PinnedTree(ctx context.Context, pin lockfile.Pin) (tree.Tree, error) {
	if kept, ok := f.Cache.Tree(pin); ok {
		return kept, nil
	}
	files, err := f.treeWithoutArchive(ctx, pin)
	if err != nil {
		files, err = f.TreeOfArchive(ctx, pin) // which also finds the way round, or the reason
	}
	if err != nil {
		return tree.Tree{}, err
	}
	f.Cache.KeepTree(files)
	return files, nil
}

func (f *Fetcher) treeWithoutArchive(ctx context.Context, pin lockfile.Pin) (tree.Tree, error) {
	if !f.TakesFiles(pin) || f.holds(pin) {
		return tree.Tree{}, ErrTakeWhole
	}
	return f.mirrorsTree(ctx, pin, pin.Record())
}

func (f *Fetcher) holds(pin lockfile.Pin) bool {
	held, ok := f.Cache.Lookup(pin.Name)
	return ok && pin.Allows(held.Content.Digest)
}

// TreeOfArchive derives a tree from the archive itself, and holds it to the pin.
func (f *Fetcher) TreeOfArchive(ctx context.Context, pin lockfile.Pin) (tree.Tree, error) {
	release := f.Cache.Hold(ctx, pin.Name)
	defer release()
	archive, err := f.Pinned(ctx, pin)
	if err != nil {
		return tree.Tree{}, err
	}
	files, err := unpack.DescribeFile(archive.Path, archive.Content.Digest)
	if err != nil {
		return tree.Tree{}, err
	}
	return files, pin.CheckTree(files)
}
