package fetch

import (
	"cmp"
	"context"
	"errors"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/tree"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/upstream/deltabase"
)

// Order asks for some of an archive's files.
type Order struct {
	// Pin's digest is zero, or is the lock's or the user's. Its files are then taken only if it pins them too.
	Pin lockfile.Pin
	// Listed, unless zero, is the archive's digest in a list that came from the same mirror.
	Listed artifact.Digest
	Needed tree.Filter
	// WholeIfHolds is the path of a file that makes the archive itself necessary.
	WholeIfHolds string
	// Held are the other versions on this machine, which are bases for deltas.
	Held []Unpacked
}

// Unpacked is a folder that holds the files of a version, or some of them.
type Unpacked struct {
	Dir, Tag string
	// Archive is zero if the folder has no record, as when an older planton or Pulumi has filled it.
	Archive deltabase.Archive
}

// Whole returns what the archive itself must be.
func (o Order) Whole() lockfile.Pin {
	pin := o.Pin
	pin.Digest = cmp.Or(pin.Digest, o.Listed)
	return pin
}

// TakesFiles reports whether a pin may be met without its archive.
func (f *Fetcher) TakesFiles(pin lockfile.Pin) bool {
	return f.Uplink.Mirror != nil && (pin.Digest.IsZero() || !pin.Tree.IsZero())
}

// ErrTakeWhole says that an archive's files cannot be had, or that the archive is the better way to them.
var ErrTakeWhole = errors.New("take the whole archive")

// Files writes the needed files of an archive into dir, which is empty, and returns the archive's whole tree.
// After an error the caller empties dir.
func (f *Fetcher) Files(ctx context.Context, o Order, dir string) (deltabase.Archive, error) {
	if !f.TakesFiles(o.Pin) || f.holds(o.Whole()) {
		return deltabase.Archive{}, ErrTakeWhole
	}
	bases := otherVersions(o)
	// With no base, nothing is quicker than to read along while the mirror fetches the archive.
	r, err := f.Uplink.Mirror.ResolveFiles(ctx, o.Pin.Name, len(bases) == 0)
	if errors.Is(err, remote.ErrStreaming) {
		return deltabase.Archive{}, ErrTakeWhole
	}
	if err != nil {
		return deltabase.Archive{}, ExplainBlockedPin(o.Pin, err)
	}
	if err := f.accept(o.Whole(), r); err != nil {
		return deltabase.Archive{}, err
	}

	files, err := f.mirrorsTree(ctx, o.Pin, r)
	if err != nil {
		return deltabase.Archive{}, f.orWhole(ctx, r.Name, err)
	}
	if _, holds := files.At(o.WholeIfHolds); holds {
		return deltabase.Archive{}, ErrTakeWhole
	}
	a := &assembly{fetcher: f, record: r, bases: f.withTrees(ctx, bases)}
	if err := a.run(remote.OneDownload(ctx, r.Name), files, o.Needed, dir); err != nil {
		return deltabase.Archive{}, f.orWhole(ctx, r.Name, err)
	}
	return deltabase.Archive{Record: r, Tree: files}, nil
}

// orWhole turns a failure of the mirror's files into ErrTakeWhole, since the archive is checked by itself.
func (f *Fetcher) orWhole(ctx context.Context, name artifact.Name, err error) error {
	switch {
	case ctx.Err() != nil, errors.Is(err, fault.ErrBlocked):
		return err
	case !fault.Known(err) && !isWrongBytes(err):
		return cache.ExplainDisk(err)
	case errors.Is(err, artifact.ErrAbsent): // the mirror is older, or the archive has no tree
		return ErrTakeWhole
	}
	f.Report.Noticef("Fetching the whole of %s, because its files cannot be had: %v", name.Asset(), err)
	return ErrTakeWhole
}
