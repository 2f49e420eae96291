package installed

import (
	"context"
	"fmt"
	"slices"

	"github.com/planton-mirror/planton-mirror/internal/codec/tree"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/fetch"
	"github.com/planton-mirror/planton-mirror/internal/runner/report"
)

// Installation is an unpacked plugin or CLI, and what it is held to.
type Installation struct {
	Folder Folder
	// Asset is the file name of its archive.
	Asset string
	// Pin is the lock's. Its digest is zero if the lock has none.
	Pin lockfile.Pin
	// Needed picks the files that must be there.
	Needed tree.Filter
	// SourceMarker, if the archive holds a file of that name, means that a package manager adds files to the folder.
	SourceMarker string
}

// IsPinned reports whether a lock says what the folder must hold.
func (in Installation) IsPinned() bool { return !in.Pin.Digest.IsZero() }

// Installer fills an installation, and holds it to its pinned archive or else to its record.
type Installer struct {
	Fetcher *fetch.Fetcher
	Cache   *cache.Cache
	Report  report.Reporter
}

// Inspection reads an installation's files, and returns its damage. That is nil if it is sound.
type Inspection func() (damage error)

// Prepare does what may take a download, and leaves only the reading of local files.
func (i Installer) Prepare(ctx context.Context, in Installation, depth Depth) (Inspection, error) {
	if in.IsPinned() {
		files, err := i.pinnedTree(ctx, in.Pin)
		if err != nil {
			return nil, err
		}
		_, isSource := files.At(in.SourceMarker)
		return in.against(files, isSource), nil
	}
	if depth == Thorough && in.Folder.Archive().IsZero() {
		// Something else unpacked it, perhaps from an archive that is still here.
		archives := slices.DeleteFunc(i.Cache.List(), func(f cache.File) bool { return f.Name.Asset() != in.Asset })
		if len(archives) == 1 {
			files, err := i.listed(ctx, lockfile.Pin{Name: archives[0].Name, Digest: archives[0].Content.Digest})
			return in.against(files, true), err
		}
	}
	return func() error { return in.Folder.Check(depth) }, nil
}

func (i Installer) pinnedTree(ctx context.Context, pin lockfile.Pin) (tree.Tree, error) {
	if pin.Tree.IsZero() {
		return i.listed(ctx, pin)
	}
	return i.Fetcher.PinnedTree(ctx, pin)
}

func (in Installation) against(files tree.Tree, mayHaveMore bool) Inspection {
	return func() error {
		if err := in.Folder.CheckModes(); err != nil {
			return err
		}
		return comparison{dir: in.Folder.Dir, files: files, needed: in.Needed, mayHaveMore: mayHaveMore}.check()
	}
}

// CheckNotBlocked fails if the archive that the installation is pinned to, or else was made from, is blocked.
func (i Installer) CheckNotBlocked(ctx context.Context, in Installation) error {
	if in.IsPinned() {
		return i.Fetcher.CheckNotBlocked(ctx, in.Pin)
	}
	r, _ := in.Folder.readReceipt()
	if r.Name.IsZero() {
		return nil
	}
	return i.Fetcher.CheckNotBlocked(ctx, lockfile.Pin{Name: r.Name, Digest: r.Archive})
}

// Diagnose reads every file, and mends nothing. The error for any damage ends with fix.
func (i Installer) Diagnose(ctx context.Context, in Installation, fix string) error {
	inspect, err := i.Prepare(ctx, in, Thorough)
	if err != nil {
		return fmt.Errorf("check %s: %w", in.Folder.Dir, err)
	}
	if damage := inspect(); damage != nil {
		return fmt.Errorf("%w\nFix: %s", damage, fix)
	}
	return nil
}
