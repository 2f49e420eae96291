package installed

import (
	"context"
	"errors"

	"github.com/planton-mirror/planton-mirror/internal/codec/tree"
	"github.com/planton-mirror/planton-mirror/internal/codec/unpack"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/fetch"
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
	"github.com/planton-mirror/planton-mirror/internal/runner/uplink"
	"github.com/planton-mirror/planton-mirror/internal/upstream/deltabase"
)

// Staged is what Stage has put in a folder.
type Staged struct {
	// Archive has the whole tree, even if the folder has not.
	Archive deltabase.Archive
	// Partial says that some files were left out.
	Partial bool
	// File is the archive itself. Its path is empty if the files came without it.
	File cache.File
	// keep says that the cache is to keep File.
	keep bool
}

// Stage fills dir with the files that an order asks for, verified. It takes them
// one by one from the mirror where it can, and otherwise takes all from the whole archive.
func (i Installer) Stage(ctx context.Context, o fetch.Order, dir string) (Staged, error) {
	if !i.Fetcher.TakesFiles(o.Pin) {
		return i.fromArchive(ctx, i.Fetcher, o, dir)
	}
	viaMirror := func() (Staged, error) {
		staged, err := i.fromFiles(ctx, o, dir)
		if errors.Is(err, fetch.ErrTakeWhole) {
			return i.fromArchive(ctx, i.Fetcher, o, dir)
		}
		return staged, err
	}
	viaOrigin := func() (Staged, error) { return i.fromArchive(ctx, i.Fetcher.Direct(), o, dir) }
	return uplink.Route(i.Fetcher.Uplink, viaMirror, viaOrigin)
}

func (i Installer) fromFiles(ctx context.Context, o fetch.Order, dir string) (Staged, error) {
	if err := machine.EmptyDir(dir, 0o755); err != nil {
		return Staged{}, err
	}
	archive, err := i.Fetcher.Files(ctx, o, dir)
	if err != nil {
		return Staged{}, err
	}
	i.keepPinnedTree(o.Pin, archive.Tree)
	partial := len(archive.Tree.Only(o.Needed).Members) < len(archive.Tree.Members)
	return Staged{Archive: archive, Partial: partial}, nil
}

func (i Installer) keepPinnedTree(pin lockfile.Pin, files tree.Tree) {
	if !pin.Tree.IsZero() {
		i.Cache.KeepTree(files)
	}
}

func (i Installer) fromArchive(ctx context.Context, from *fetch.Fetcher, o fetch.Order, dir string) (Staged, error) {
	release := i.Cache.Hold(ctx, o.Pin.Name)
	defer release()
	file, err := from.Pinned(ctx, o.Whole())
	if err != nil {
		return Staged{}, err
	}
	return i.StageArchive(file, o.Pin, dir)
}

// StageArchive fills dir with all that a verified archive holds. pin is the lock's, if it has one.
func (i Installer) StageArchive(file cache.File, pin lockfile.Pin, dir string) (Staged, error) {
	if err := machine.EmptyDir(dir, 0o755); err != nil {
		return Staged{}, err
	}
	files, err := unpack.Extract(file.Path, file.Content.Digest, dir)
	if err != nil {
		return Staged{}, cache.ExplainDisk(err)
	}
	if err := pin.CheckTree(files); err != nil {
		return Staged{}, err
	}
	i.keepListing(files)
	i.keepPinnedTree(pin, files)
	return i.OfArchive(file, files), nil
}

// OfArchive describes a folder into which an archive was unpacked. files may be empty if Pulumi did that.
func (i Installer) OfArchive(file cache.File, files tree.Tree) Staged {
	// The user's own file is not the cache's to remove. Where bundles fill the cache, it could not be had again.
	keep := file.Name.IsZero() || len(i.Cache.Decisions()) > 0
	return Staged{Archive: deltabase.Archive{Record: file.Record, Tree: files}, File: file, keep: keep}
}

// Settle records an installation whose folder now holds what was staged. The folder
// is then the only copy, unless a lock pins the archive and no kept tree stands for it.
func (i Installer) Settle(in Installation, staged Staged) {
	if err := in.Folder.Record(staged.Archive, staged.Partial); err != nil {
		i.Report.Noticef("Damage to %s may go unnoticed, since its files cannot be recorded: %v", in.Folder.Dir, err)
	}
	if staged.File.Path == "" || staged.keep {
		return
	}
	if _, hasTree := i.Cache.Tree(in.Pin); hasTree || !in.IsPinned() {
		i.Cache.Drop(staged.File)
	}
}
