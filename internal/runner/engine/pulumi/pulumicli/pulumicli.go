// Package pulumicli chooses the Pulumi CLI, installs it, and gives it its environment.
package pulumicli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/mod/semver"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/config/clientconfig"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/child"
	"github.com/planton-mirror/planton-mirror/internal/runner/fetch"
	"github.com/planton-mirror/planton-mirror/internal/runner/installed"
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
	"github.com/planton-mirror/planton-mirror/internal/runner/pins"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/runner/report"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
)

const (
	// Oldest is the oldest CLI that planton is tested with, and will run.
	Oldest = "v3.209.0"
	// usual is installed when nothing names a version.
	usual = "v3.277.0"
)

// CLI is a Pulumi executable.
type CLI struct{ Path, Version string }

// Finder is safe for concurrent use.
type Finder struct {
	config    *clientconfig.Config
	pins      *pins.Pins
	fetcher   *fetch.Fetcher
	installer installed.Installer
	report    report.Reporter
}

// New returns the Finder of a project.
func New(p *project.Project) *Finder {
	return &Finder{
		config:    p.Config,
		pins:      p.Pins,
		fetcher:   p.Fetcher,
		installer: installed.Installer{Fetcher: p.Fetcher, Cache: p.Cache, Report: p.Report},
		report:    p.Report,
	}
}

// Get returns the CLI to run: the version that the flag, the lock or the
// settings name; else the one on PATH; else one that it installs.
func (f *Finder) Get(ctx context.Context, parts Parts) (CLI, error) {
	onPath, own, err := f.choose(ctx)
	if err != nil || own == "" {
		return onPath, err
	}
	if f.config.LanguageHosts {
		parts = Everything
	}
	return f.install(ctx, own, parts)
}

// Begin starts to install a CLI that is named and not yet here, beside whatever the caller does before Get.
// stop ends that. Get meets any error again, and reports it.
func (f *Finder) Begin(ctx context.Context) (stop func()) {
	version := f.Named(f.pins.Lock)
	if CheckVersion(version) != nil || machine.Exists(f.Dir(version)) {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	var installing sync.WaitGroup
	installing.Go(func() { _, _ = f.Get(ctx, Core) })
	return func() {
		cancel()
		installing.Wait()
	}
}

// Dir returns the folder in which planton keeps a version.
func (f *Finder) Dir(version string) string { return f.config.Path("cli", version) }

// Locate is Get that installs nothing: it names the version that would be.
func (f *Finder) Locate(ctx context.Context) (found CLI, toInstall string, err error) {
	onPath, own, err := f.choose(ctx)
	if err != nil || own == "" {
		return onPath, "", err
	}
	if cli := f.own(own); machine.Exists(cli.Path) {
		return cli, "", nil
	}
	if _, err := f.Archive(ctx, own, platform.Host()); err != nil {
		return CLI{}, "", err
	}
	return CLI{}, own, CheckVersion(own)
}

// pathInArchive is where the executable lies in Pulumi's release archive.
func pathInArchive() string {
	if runtime.GOOS == "windows" {
		return "pulumi/bin/pulumi.exe"
	}
	return "pulumi/pulumi"
}

func (f *Finder) own(version string) CLI {
	return CLI{Path: f.config.Path("cli", version, pathInArchive()), Version: version}
}

// ownVersions returns those that planton has installed.
func (f *Finder) ownVersions() (versions []string) {
	entries, _ := os.ReadDir(f.config.Path("cli")) // there may be none
	for _, entry := range entries {
		if entry.IsDir() && semver.IsValid(entry.Name()) {
			versions = append(versions, entry.Name())
		}
	}
	return versions
}

// choose returns the CLI on PATH, or else the version that planton keeps itself.
func (f *Finder) choose(ctx context.Context) (onPath CLI, own string, err error) {
	if version := f.Named(f.pins.Lock); version != "" {
		return CLI{}, version, nil
	}
	if err := f.pins.AllowUnpinned("the Pulumi CLI", "--pulumi-version "+usual); err != nil {
		return CLI{}, "", err
	}
	onPath, err = f.onPath(ctx)
	if err != nil || onPath.Path != "" {
		return onPath, "", err
	}
	if versions := f.ownVersions(); len(versions) > 0 {
		return CLI{}, slices.MaxFunc(versions, semver.Compare), nil
	}
	own, err = f.Available(ctx)
	if err != nil {
		return CLI{}, "", fmt.Errorf("pulumi is not on PATH, and cannot be installed: %w", err)
	}
	return CLI{}, own, nil
}

// Named returns the version that the flag, a lock or the settings name, in that order. It is empty if none does.
func (f *Finder) Named(lock *lockfile.Lock) string {
	version := f.config.PulumiVersion
	if len(lock.Pulumi) == 1 && !f.config.IsFlag("pulumi-version") {
		version = lock.Pulumi[0].Tag
	}
	if version == "" {
		return ""
	}
	return "v" + strings.TrimPrefix(version, "v")
}

// Available returns a version that can be installed. It prefers the tested one, but takes what a mirror has.
func (f *Finder) Available(ctx context.Context) (string, error) {
	_, checksums, _ := pulumidist.CLINames(usual, platform.Host()) // the version is valid
	_, err := f.fetcher.Named(ctx, checksums)
	if errors.Is(err, artifact.ErrAbsent) || errors.Is(err, fault.ErrOffline) || errors.Is(err, fault.ErrBlocked) {
		if latest, err := f.fetcher.Latest(ctx, pulumidist.CLISource); err == nil {
			return latest, nil
		}
	}
	return usual, err
}

// CheckVersion refuses a version that planton will not run.
func CheckVersion(version string) error { return checkVersionAt(version, "") }

func checkVersionAt(version, where string) error {
	if !semver.IsValid(version) {
		return fault.Invalid("%q is not a Pulumi version such as %s", version, usual)
	}
	if semver.Compare(version, Oldest) < 0 {
		const format = "Pulumi %s%s is older than %s, the oldest supported: upgrade it, or pass --pulumi-version %s"
		return fault.Refused(format, version, where, Oldest, usual)
	}
	return nil
}

// onPath returns the CLI on PATH. Its path is empty if there is none.
func (f *Finder) onPath(ctx context.Context) (CLI, error) {
	path, err := exec.LookPath("pulumi")
	if err != nil {
		return CLI{}, nil //nolint:nilerr // there is none
	}
	printed, err := child.PrintedVersion(ctx, path, f.config.Path("versions"), skipUpdateCheck)
	if err != nil {
		return CLI{}, fmt.Errorf("run %s version: %w", path, err)
	}
	version := "v" + strings.TrimPrefix(strings.TrimSpace(string(printed)), "v")
	if !semver.IsValid(version) {
		return CLI{Path: path, Version: usual}, nil // an unstamped build from source
	}
	return CLI{Path: path, Version: version}, checkVersionAt(version, " at "+path)
}
