package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/download"
	"github.com/planton-mirror/planton-mirror/internal/fault"
	"github.com/planton-mirror/planton-mirror/internal/filelock"
	"github.com/planton-mirror/planton-mirror/internal/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/source"
	"github.com/planton-mirror/planton-mirror/internal/unpack"
)

// pulumiPin returns the CLI's archive, with the digest from the lock or else from the release's checksums file.
func (p *Project) pulumiPin(ctx context.Context, version string, on source.Platform) (lockfile.Pin, error) {
	if pin, ok := p.lockedPulumi(version, on); ok {
		return pin, nil
	}
	if err := p.unlocked(fmt.Sprintf("Pulumi %s for %s", version, on)); err != nil {
		return lockfile.Pin{}, err
	}
	archive, checksums, err := source.CLINames(version, on)
	if err != nil {
		return lockfile.Pin{}, err
	}
	f, err := p.Downloader.Fetch(ctx, artifact.Digest{}, checksums)
	if err != nil {
		return lockfile.Pin{}, err
	}
	text, err := os.ReadFile(f.Path)
	for line := range strings.Lines(string(text)) {
		if fields := strings.Fields(line); len(fields) == 2 && strings.TrimPrefix(fields[1], "*") == archive.Asset() {
			if digest, err := artifact.ParseDigest(fields[0]); err == nil {
				return lockfile.Pin{Name: archive, Digest: digest}, nil
			}
		}
	}
	return lockfile.Pin{}, cmp.Or(err, fault.Absent("%s lists no %s", checksums.Asset(), archive.Asset()))
}

func (p *Project) lockedPulumi(version string, on source.Platform) (lockfile.Pin, bool) {
	if len(p.Lock.Pulumi) == 0 || p.Lock.Pulumi[0].Tag != version {
		return lockfile.Pin{}, false
	}
	return p.Lock.Pulumi[0].On(on.String())
}

// installPulumi unpacks the official archive under planton's home. No script is run.
func (p *Project) installPulumi(ctx context.Context, version string) (CLI, error) {
	if err := checkPulumiVersion(version, ""); err != nil {
		return CLI{}, err
	}
	dir, inside, installed := p.Settings().Path("cli", version), cliInArchive(), p.ownPulumi(version)
	if ok, err := p.pulumiIsSound(ctx, installed, dir); ok || err != nil {
		return installed, err
	}
	unlock, err := filelock.Lock(ctx, dir+".lock", nil)
	if err != nil {
		return CLI{}, err
	}
	defer unlock()
	if ok, err := p.pulumiIsSound(ctx, installed, dir); ok || err != nil {
		return installed, err
	}
	pin, err := p.pulumiPin(ctx, version, source.Host())
	if err != nil {
		return CLI{}, err
	}
	f, err := p.Downloader.Fetch(ctx, pin.Digest, pin.Name)
	if err != nil {
		return CLI{}, err
	}
	stage := p.Settings().Path("cli", ".stage-"+version)
	defer os.RemoveAll(stage)
	if err := errors.Join(os.RemoveAll(stage), os.Mkdir(stage, 0o755)); err != nil {
		return CLI{}, err
	}
	if err := unpack.Extract(f.Path, stage); err != nil {
		return CLI{}, err
	}
	if _, err := os.Stat(filepath.Join(stage, inside)); err != nil {
		return CLI{}, fault.Corrupt("%s does not hold %s", pin.Name.Asset(), inside)
	}
	if err := errors.Join(os.RemoveAll(dir), os.Rename(stage, dir)); err != nil {
		return CLI{}, err
	}
	p.Noticef("Installed Pulumi %s in %s", version, dir)
	return installed, nil
}

// pulumiIsSound reports whether an installed CLI may run. A locked one is hashed first.
func (p *Project) pulumiIsSound(ctx context.Context, installed CLI, dir string) (bool, error) {
	if _, err := os.Stat(installed.Path); err != nil {
		return false, nil //nolint:nilerr // it is not installed
	}
	pin, ok := p.lockedPulumi(installed.Version, source.Host())
	if !ok {
		return true, p.unlocked("Pulumi " + installed.Version)
	}
	listing, err := p.listing(pin, func() (download.File, error) { return p.Downloader.Fetch(ctx, pin.Digest, pin.Name) })
	if err != nil {
		return false, err
	}
	return listing.Check(dir, false) == nil, p.Standing(ctx, pin.Name, pin.Digest)
}
