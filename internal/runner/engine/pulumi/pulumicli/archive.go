package pulumicli

import (
	"context"
	"fmt"

	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
)

// Archive returns the CLI's archive, with the digest from the lock or else from the release's checksums file.
func (f *Finder) Archive(ctx context.Context, version string, on platform.Platform) (lockfile.Pin, error) {
	if pin, ok := f.locked(version, on); ok {
		return pin, nil
	}
	if err := f.allowUnpinned(version, on); err != nil {
		return lockfile.Pin{}, err
	}
	archive, checksums, err := pulumidist.CLINames(version, on)
	if err != nil {
		return lockfile.Pin{}, err
	}
	return f.fetcher.Listed(ctx, checksums, archive)
}

func (f *Finder) allowUnpinned(version string, on platform.Platform) error {
	what := fmt.Sprintf("Pulumi %s for %s", version, on)
	return f.pins.AllowUnpinned(what, "--pulumi-version "+version+f.pins.PlatformFlag(on))
}

func (f *Finder) locked(version string, on platform.Platform) (lockfile.Pin, bool) {
	entries := f.pins.Lock.Pulumi
	if len(entries) == 0 || entries[0].Tag != version {
		return lockfile.Pin{}, false
	}
	return entries[0].On(on.String())
}
