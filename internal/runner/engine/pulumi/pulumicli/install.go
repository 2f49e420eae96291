package pulumicli

import (
	"context"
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
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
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

func (f *Finder) installation(version string) installed.Installation {
	pin, _ := f.locked(version, platform.Host())
	archive, _, _ := pulumidist.CLINames(version, platform.Host()) // the version is known to be valid
	folder := installed.Folder{Dir: f.config.Path("cli", version), Program: pathInArchive()}
	return installed.Installation{Folder: folder, Asset: archive.Asset(), Pin: pin}
}

// install makes sure of a sound copy under planton's home.
func (f *Finder) install(ctx context.Context, version string) (CLI, error) {
	if err := CheckVersion(version); err != nil {
		return CLI{}, err
	}
	in := f.installation(version)
	if !in.IsPinned() {
		if err := f.allowUnpinned(version, platform.Host()); err != nil {
			return CLI{}, err
		}
	}
	damage, err := f.damageOf(ctx, in)
	if damage == nil || err != nil {
		return f.own(version), err
	}
	unlock, err := filelock.Lock(ctx, in.Folder.Dir+".lock", nil)
	if err != nil {
		return CLI{}, fmt.Errorf("install Pulumi %s, because %v: %w", version, damage.Error(), err)
	}
	defer unlock()
	damage, err = f.damageOf(ctx, in) // another process may have been installing it
	if damage == nil || err != nil {
		return f.own(version), err
	}
	if machine.Exists(in.Folder.Dir) {
		f.report.Noticef("Pulumi %s must be installed again, because %v", version, damage)
	}
	if err := f.unpack(ctx, version, in.Folder); err != nil {
		return CLI{}, err
	}
	f.report.Noticef("Installed Pulumi %s in %s", version, in.Folder.Dir)
	return f.own(version), nil
}

// unpack puts the official archive in place of the folder. No script is run.
func (f *Finder) unpack(ctx context.Context, version string, folder installed.Folder) error {
	pin, err := f.Archive(ctx, version, platform.Host())
	if err != nil {
		return err
	}
	archive, err := f.fetcher.Pinned(ctx, pin)
	if err != nil {
		return err
	}
	stage := f.config.Path("cli", ".stage-"+version)
	defer os.RemoveAll(stage)
	if err := machine.EmptyDir(stage, 0o755); err != nil {
		return err
	}
	if err := unpack.Extract(archive.Path, stage); err != nil {
		return err
	}
	if !machine.Exists(filepath.Join(stage, folder.Program)) {
		return fault.Corrupt("%s does not hold %s", pin.Name.Asset(), folder.Program)
	}
	if err := os.RemoveAll(folder.Dir); err != nil {
		return err
	}
	if err := os.Rename(stage, folder.Dir); err != nil {
		return err
	}
	f.inspector.Record(folder, pin.Digest)
	return nil
}

// damageOf returns why an installed CLI must not run, or nil. A locked one is hashed first.
func (f *Finder) damageOf(ctx context.Context, in installed.Installation) (damage, err error) {
	in.Folder.RestoreModes()
	program := filepath.Join(in.Folder.Dir, in.Folder.Program)
	if !machine.Exists(program) {
		return fault.Absent("%s is missing", program), nil
	}
	inspect, err := f.inspector.Prepare(ctx, in, installed.Quick)
	if err != nil {
		return nil, err
	}
	damage = inspect()
	return damage, f.inspector.CheckNotBlocked(ctx, in)
}

// Diagnose reads every CLI that planton has installed. It returns, for each, nil or an error that gives the fix.
func (f *Finder) Diagnose(ctx context.Context) (results []error) {
	for _, version := range f.ownVersions() {
		in := f.installation(version)
		fix := "delete " + in.Folder.Dir + ", and the next run installs it again"
		results = append(results, f.inspector.Diagnose(ctx, in, fix))
	}
	return results
}
