package installed

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/codec/unpack"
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
	// SourceMarker, if the archive holds a file of that name, means that a package manager adds files to the folder.
	SourceMarker string
}

// IsPinned reports whether a lock says what the folder must hold.
func (in Installation) IsPinned() bool { return !in.Pin.Digest.IsZero() }

// Inspector holds an installation to its pinned archive, or else to its record.
type Inspector struct {
	Fetcher *fetch.Fetcher
	Cache   *cache.Cache
	Report  report.Reporter
}

// Inspection reads an installation's files, and returns its damage. That is nil if it is sound.
type Inspection func() (damage error)

// Prepare does what may take a download, and leaves only the reading of local files.
func (i Inspector) Prepare(ctx context.Context, in Installation, depth Depth) (Inspection, error) {
	if in.IsPinned() {
		listing, err := i.listing(ctx, in.Pin)
		if err != nil {
			return nil, err
		}
		return against(listing, in.Folder, listing[in.SourceMarker] != ""), nil
	}
	if depth == Thorough && in.Folder.Archive().IsZero() {
		// Something else unpacked it, perhaps from an archive that is still here.
		archives := slices.DeleteFunc(i.Cache.List(), func(f cache.File) bool { return f.Name.Asset() != in.Asset })
		if len(archives) == 1 {
			listing, err := i.listing(ctx, lockfile.Pin{Name: archives[0].Name, Digest: archives[0].Content.Digest})
			return against(listing, in.Folder, true), err
		}
	}
	return func() error { return in.Folder.Check(depth) }, nil
}

func against(listing unpack.Listing, folder Folder, mayHaveMore bool) Inspection {
	return func() error {
		if err := folder.CheckModes(); err != nil {
			return err
		}
		return listing.Check(folder.Dir, mayHaveMore)
	}
}

// listing returns what a pinned archive holds. It is kept by digest, so that the archive itself can be pruned.
func (i Inspector) listing(ctx context.Context, pin lockfile.Pin) (unpack.Listing, error) {
	keptFile := filepath.Join(i.Cache.Dir, "listings", pin.Digest.Hex()+".json")
	var kept unpack.Listing
	if data, err := os.ReadFile(keptFile); err == nil && json.Unmarshal(data, &kept) == nil && len(kept) > 0 {
		return kept, nil
	}
	archive, err := i.Fetcher.Pinned(ctx, pin)
	if err != nil {
		return nil, err
	}
	listing, err := unpack.List(archive.Path)
	if err != nil {
		return nil, err
	}
	_ = atomicfile.WriteJSON(keptFile, 0o644, listing) // the home may be read-only
	return listing, nil
}

// CheckNotBlocked fails if the installation is pinned to an archive that is blocked.
func (i Inspector) CheckNotBlocked(ctx context.Context, in Installation) error {
	if !in.IsPinned() {
		return nil
	}
	return i.Fetcher.CheckNotBlocked(ctx, in.Pin)
}

// Diagnose reads every file, and mends nothing. The error for any damage ends with fix.
func (i Inspector) Diagnose(ctx context.Context, in Installation, fix string) error {
	inspect, err := i.Prepare(ctx, in, Thorough)
	if err != nil {
		return fmt.Errorf("check %s: %w", in.Folder.Dir, err)
	}
	if damage := inspect(); damage != nil {
		return fmt.Errorf("%w\nFix: %s", damage, fix)
	}
	return nil
}

// Record keeps what a folder holds, just after an archive was unpacked into it.
func (i Inspector) Record(folder Folder, archive artifact.Digest) {
	if err := folder.Record(archive); err != nil {
		i.Report.Noticef("Damage to %s may go unnoticed, since its files cannot be recorded: %v", folder.Dir, err)
	}
}
