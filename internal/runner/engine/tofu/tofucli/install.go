package tofucli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/mod/semver"

	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/fetch"
	"github.com/planton-mirror/planton-mirror/internal/runner/installed"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// Dir returns the folder in which planton keeps a version.
func (f *Finder) Dir(version string) string { return f.config.TofuPath("cli", version) }

func programName() string { return "tofu" + platform.Host().Exe() }

func (f *Finder) program(version string) string { return filepath.Join(f.Dir(version), programName()) }

// ownVersions returns those that planton has installed.
func (f *Finder) ownVersions() (versions []string) {
	entries, _ := os.ReadDir(f.config.TofuPath("cli")) // there may be none
	for _, entry := range entries {
		if entry.IsDir() && semver.IsValid(entry.Name()) {
			versions = append(versions, entry.Name())
		}
	}
	return versions
}

// Dirs returns the folders of the installed versions.
func (f *Finder) Dirs() (dirs []string) {
	for _, version := range f.ownVersions() {
		dirs = append(dirs, f.Dir(version))
	}
	return dirs
}

// install makes sure of a sound copy under planton's home.
func (f *Finder) install(ctx context.Context, version string) (CLI, error) {
	if err := CheckVersion(version); err != nil {
		return CLI{}, err
	}
	pin, isPinned := f.locked(version, platform.Host())
	if !isPinned {
		if err := f.allowUnpinned(version, platform.Host()); err != nil {
			return CLI{}, err
		}
	}
	release := installed.Hold(ctx, f.Dir(version))
	_, err := f.installer.Ensure(ctx, installed.Owned{
		Label:     "OpenTofu " + version,
		Dir:       f.Dir(version),
		Pin:       pin,
		Order:     func(ctx context.Context) (fetch.Order, error) { return f.order(ctx, version) },
		IsProgram: func(path string) bool { return path == programName() },
	})
	if err != nil {
		release()
		return CLI{}, err
	}
	return CLI{Tool: contract.TofuTool, Path: f.program(version), Version: version, Release: release}, nil
}

func (f *Finder) order(ctx context.Context, version string) (fetch.Order, error) {
	pin, err := f.Archive(ctx, version, platform.Host())
	if err != nil {
		return fetch.Order{}, err
	}
	order := fetch.Order{Pin: pin}
	if _, locked := f.locked(version, platform.Host()); !locked {
		order = fetch.Order{Pin: lockfile.Pin{Name: pin.Name}, Listed: pin.Digest}
	}
	for _, other := range f.ownVersions() {
		order.Held = append(order.Held, installed.Folder{Dir: f.Dir(other)}.Unpacked(other))
	}
	return order, nil
}

// Archive returns the CLI's archive, with the digest from the lock or else from the release's checksums file.
func (f *Finder) Archive(ctx context.Context, version string, on platform.Platform) (lockfile.Pin, error) {
	if pin, ok := f.locked(version, on); ok {
		return pin, nil
	}
	if err := f.allowUnpinned(version, on); err != nil {
		return lockfile.Pin{}, err
	}
	archive, checksums, err := tofudist.CLINames(version, on)
	if err != nil {
		return lockfile.Pin{}, err
	}
	return f.fetcher.Listed(ctx, checksums, archive)
}

func (f *Finder) allowUnpinned(version string, on platform.Platform) error {
	what := fmt.Sprintf("OpenTofu %s for %s", version, on)
	return f.pins.AllowUnpinned(what, "--tofu-version "+version+f.pins.PlatformFlag(on))
}

func (f *Finder) locked(version string, on platform.Platform) (lockfile.Pin, bool) {
	entries := f.pins.Lock.Tofu
	if len(entries) == 0 || entries[0].Tag != version {
		return lockfile.Pin{}, false
	}
	return entries[0].On(on.String())
}
