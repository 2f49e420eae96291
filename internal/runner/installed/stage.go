package installed

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/planton-mirror/planton-mirror/internal/runner/uplink"

	"github.com/planton-mirror/planton-mirror/internal/codec/tree"
	"github.com/planton-mirror/planton-mirror/internal/codec/unpack"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/fetch"
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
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
// one by one from the mirror where it can, and otherwise from the whole archive.
func (i Inspector) Stage(ctx context.Context, o fetch.Order, dir string) (Staged, error) {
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

func (i Inspector) fromFiles(ctx context.Context, o fetch.Order, dir string) (Staged, error) {
	if err := machine.EmptyDir(dir, 0o755); err != nil {
		return Staged{}, err
	}
	archive, err := i.Fetcher.Files(ctx, o, dir)
	return Staged{Archive: archive, Partial: leavesOut(o.Needed, archive.Tree)}, err
}

func leavesOut(needed tree.Filter, files tree.Tree) bool {
	return len(files.Only(needed).Members) < len(files.Members)
}

func (i Inspector) fromArchive(ctx context.Context, from *fetch.Fetcher, o fetch.Order, dir string) (Staged, error) {
	release := i.Cache.Hold(ctx, o.Pin.Name)
	defer release()
	file, err := from.Pinned(ctx, o.Whole())
	if err != nil {
		return Staged{}, err
	}
	staged, err := i.StageArchive(file, o.Pin, dir)
	if err != nil {
		return Staged{}, err
	}
	// What is left out now must be cheap to get later.
	if !i.Fetcher.TakesFiles(o.Pin) || staged.Archive.Tree.Valid() != nil {
		return staged, nil
	}
	staged.Partial = leavesOut(o.Needed, staged.Archive.Tree)
	return staged, removeUnneeded(dir, staged.Archive.Tree, o.Needed)
}

// StageArchive fills dir with all that a verified archive holds. pin is the lock's, if it has one.
func (i Inspector) StageArchive(file cache.File, pin lockfile.Pin, dir string) (Staged, error) {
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
	return i.OfArchive(file, files), nil
}

// OfArchive describes a folder into which an archive was unpacked. files may be empty if Pulumi did that.
func (i Inspector) OfArchive(file cache.File, files tree.Tree) Staged {
	// The user's own file is not the cache's to remove. Where bundles fill the cache, it could not be had again.
	keep := file.Name.IsZero() || len(i.Cache.Decisions()) > 0
	return Staged{Archive: deltabase.Archive{Record: file.Record, Tree: files}, File: file, keep: keep}
}

func removeUnneeded(dir string, files tree.Tree, needed tree.Filter) error {
	for _, m := range files.Members {
		if m.Type == tree.Folder || needed.Picks(m.Path) {
			continue
		}
		if err := os.Remove(filepath.Join(dir, filepath.FromSlash(m.Path))); err != nil {
			return err
		}
	}
	return nil
}

// Settle records an installation whose folder now holds what was staged. The folder is then the
// only copy, except under a lock that pins no tree, for which 'planton fetch' prints the archive's path.
func (i Inspector) Settle(in Installation, staged Staged) {
	if err := in.Folder.Record(staged.Archive, staged.Partial); err != nil {
		i.Report.Noticef("Damage to %s may go unnoticed, since its files cannot be recorded: %v", in.Folder.Dir, err)
	}
	if !in.Pin.Tree.IsZero() && staged.Archive.Tree.Blob().Digest == in.Pin.Tree {
		i.Cache.KeepTree(staged.Archive.Tree)
	}
	pinnedWhole := in.IsPinned() && in.Pin.Tree.IsZero()
	if staged.File.Path != "" && !staged.keep && !pinnedWhole {
		i.Cache.Drop(staged.File)
	}
}
