package fetch

import (
	"context"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/assetkind"
	"github.com/planton-mirror/planton-mirror/internal/codec/unpack"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// Describe returns all that a lock says of a record, derived here from bytes that have its SHA-256.
func (f *Fetcher) Describe(ctx context.Context, r artifact.Record) (lockfile.Pin, error) {
	_, wasHeld := f.Cache.Lookup(r.Name)
	file, pin, err := f.describe(ctx, lockfile.Pin{Name: r.Name, Digest: r.Content.Digest})
	if err != nil {
		return lockfile.Pin{}, err
	}
	// A mirror can give the files again for less, and an archive may be for another platform.
	if !wasHeld && !pin.Tree.IsZero() && f.Uplink.Mirror != nil {
		f.Cache.Drop(file)
	}
	return pin, nil
}

// describe takes a pin with nothing but a SHA-256, so that that is what is checked.
func (f *Fetcher) describe(ctx context.Context, pin lockfile.Pin) (cache.File, lockfile.Pin, error) {
	release := f.Cache.Hold(ctx, pin.Name)
	defer release()
	file, err := f.Pinned(ctx, pin)
	if err != nil {
		return file, pin, err
	}
	pin.Size, pin.Blake3, err = verify.Blake3File(file.Path)
	if err != nil || !assetkind.Of(pin.Name).HasFiles() {
		return file, pin, err
	}
	files, err := unpack.DescribeFile(file.Path, pin.Digest)
	if err != nil {
		return file, pin, err
	}
	if _, isProvider := tofudist.PackageOf(pin.Name); isProvider {
		pin.H1 = tofudist.FilesHash(files)
	}
	if files.Valid() == nil {
		pin.Tree = files.Blob().Digest
	}
	return file, pin, nil
}
