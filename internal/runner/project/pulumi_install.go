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
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/filelock"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/codec/unpack"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/installed"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
)

// pulumiPin returns the CLI's archive, with the digest from the lock or else from the release's checksums file.
func (p *Project) pulumiPin(ctx context.Context, version string, on platform.Platform) (lockfile.Pin, error) {
	if pin, ok := p.lockedPulumi(version, on); ok {
		return pin, nil
	}
	if err := p.unlockedPulumi(version, on); err != nil {
		return lockfile.Pin{}, err
	}
	archive, checksums, err := pulumidist.CLINames(version, on)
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

func (p *Project) unlockedPulumi(version string, on platform.Platform) error {
	return p.unlocked(fmt.Sprintf("Pulumi %s for %s", version, on), "--pulumi-version "+version+p.platformFlag(on))
}

func (p *Project) lockedPulumi(version string, on platform.Platform) (lockfile.Pin, bool) {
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
	in, cli := p.pulumiInstallation(version), p.ownPulumi(version)
	dir, inside := in.folder.Dir, in.folder.Program
	if in.pin.Digest.IsZero() {
		if err := p.unlockedPulumi(version, platform.Host()); err != nil {
			return CLI{}, err
		}
	}
	damage, err := p.pulumiDamage(ctx, in)
	if damage == nil || err != nil {
		return cli, err
	}
	unlock, err := filelock.Lock(ctx, dir+".lock", nil)
	if err != nil {
		return CLI{}, fmt.Errorf("install Pulumi %s, because %v: %w", version, damage.Error(), err)
	}
	defer unlock()
	damage, err = p.pulumiDamage(ctx, in)
	if damage == nil || err != nil {
		return cli, err
	}
	if _, err := os.Stat(dir); err == nil {
		p.Noticef("Pulumi %s must be installed again, because %v", version, damage)
	}
	pin, err := p.pulumiPin(ctx, version, platform.Host())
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
	p.record(in.folder, pin.Digest)
	p.Noticef("Installed Pulumi %s in %s", version, dir)
	return cli, nil
}

func (p *Project) pulumiInstallation(version string) installation {
	pin, _ := p.lockedPulumi(version, platform.Host())
	archive, _, _ := pulumidist.CLINames(version, platform.Host()) // the version is known to be valid
	folder := installed.Folder{Dir: p.Settings().Path("cli", version), Program: cliInArchive()}
	return installation{folder: folder, asset: archive.Asset(), pin: pin}
}

// pulumiDamage returns why an installed CLI must not run, or nil. A locked one is hashed first.
func (p *Project) pulumiDamage(ctx context.Context, in installation) (damage, err error) {
	in.folder.RestoreModes()
	program := filepath.Join(in.folder.Dir, in.folder.Program)
	if _, err := os.Stat(program); err != nil {
		return fault.Absent("%s is missing", program), nil
	}
	inspect, err := p.inspection(ctx, in, installed.Quick)
	if err != nil {
		return nil, err
	}
	if in.pin.Digest.IsZero() {
		return inspect(), nil
	}
	return inspect(), p.Standing(ctx, in.pin.Name, in.pin.Digest)
}
