package pulumicli

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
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
	file, err := f.fetcher.Named(ctx, checksums)
	if err != nil {
		return lockfile.Pin{}, err
	}
	text, err := os.ReadFile(file.Path)
	if err != nil {
		return lockfile.Pin{}, err
	}
	digest, ok := listedDigest(string(text), archive.Asset())
	if !ok {
		return lockfile.Pin{}, fault.Absent("%s lists no %s", checksums.Asset(), archive.Asset())
	}
	return lockfile.Pin{Name: archive, Digest: digest}, nil
}

// listedDigest finds a file in what sha256sum prints.
func listedDigest(checksums, file string) (artifact.Digest, bool) {
	for line := range strings.Lines(checksums) {
		fields := strings.Fields(line)
		if len(fields) != 2 || strings.TrimPrefix(fields[1], "*") != file {
			continue
		}
		if digest, err := artifact.ParseDigest(fields[0]); err == nil {
			return digest, true
		}
	}
	return artifact.Digest{}, false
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
