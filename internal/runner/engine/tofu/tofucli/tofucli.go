// Package tofucli chooses the OpenTofu CLI and installs it. It finds Terraform's, and never downloads that.
package tofucli

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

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
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// Oldest is the first OpenTofu that locks state in S3 by itself, and the oldest that planton will run.
const Oldest = "v1.10.0"

// CLI is an executable of tofu or terraform.
type CLI struct {
	Tool          contract.Tool
	Path, Version string
	// Release lets it be pruned.
	Release func()
}

// LocksS3 reports whether the CLI can lock state in S3 with no other service. Both tools learned that in 1.10.
func (c CLI) LocksS3() bool { return semver.Compare(c.Version, "v1.10.0-0") >= 0 }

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

// Get returns the CLI to run. For tofu that is the version that the flag, the
// lock or the settings name; else the one on PATH; else one that it installs.
func (f *Finder) Get(ctx context.Context, tool contract.Tool) (CLI, error) {
	onPath, own, err := f.choose(ctx, tool)
	if err != nil || own == "" {
		return onPath, err
	}
	return f.install(ctx, own)
}

// Locate is Get that installs nothing. The path is empty for a version that would be installed.
func (f *Finder) Locate(ctx context.Context, tool contract.Tool) (CLI, error) {
	onPath, own, err := f.choose(ctx, tool)
	if err != nil || own == "" {
		return onPath, err
	}
	if err := CheckVersion(own); err != nil {
		return CLI{}, err
	}
	if machine.Exists(f.program(own)) {
		return CLI{Tool: tool, Path: f.program(own), Version: own}, nil
	}
	_, err = f.Archive(ctx, own, platform.Host())
	return CLI{Tool: tool, Version: own}, err
}

// choose returns the CLI on PATH, or else the version that planton keeps itself.
func (f *Finder) choose(ctx context.Context, tool contract.Tool) (onPath CLI, own string, err error) {
	if tool == contract.TerraformTool {
		onPath, err = f.terraform(ctx)
		return onPath, "", err
	}
	if version := f.Named(f.pins.Lock); version != "" {
		return CLI{}, version, nil
	}
	if err := f.pins.AllowUnpinned("the OpenTofu CLI", "--tofu-version "+tofudist.UsualCLI); err != nil {
		return CLI{}, "", err
	}
	onPath, err = f.onPath(ctx, tool)
	if err != nil {
		return CLI{}, "", err
	}
	if onPath.Path != "" {
		return onPath, "", checkNotTooOld(onPath.Version, " at "+onPath.Path)
	}
	if versions := f.ownVersions(); len(versions) > 0 {
		return CLI{}, slices.MaxFunc(versions, semver.Compare), nil
	}
	own, err = f.Available(ctx)
	if err != nil {
		return CLI{}, "", fmt.Errorf("tofu is not on PATH, and cannot be installed: %w", err)
	}
	return CLI{}, own, nil
}

func (f *Finder) terraform(ctx context.Context) (CLI, error) {
	cli, err := f.onPath(ctx, contract.TerraformTool)
	if err == nil && cli.Path == "" {
		return CLI{}, fault.Absent("terraform is not on PATH, and planton never downloads it: " +
			"install it, or deploy with 'planton tofu'")
	}
	return cli, err
}

// Named returns the version that the flag, a lock or the settings name, in that order. It is empty if none does.
func (f *Finder) Named(lock *lockfile.Lock) string {
	version := f.config.TofuVersion
	if len(lock.Tofu) == 1 && !f.config.IsFlag("tofu-version") {
		version = lock.Tofu[0].Tag
	}
	if version == "" {
		return ""
	}
	return "v" + strings.TrimPrefix(version, "v")
}

// Available returns a version that can be installed. It prefers the tested one, but takes what a mirror has.
func (f *Finder) Available(ctx context.Context) (string, error) {
	if _, imported := f.fetcher.Cache.ImportedLatest(tofudist.CLISource); imported && f.fetcher.Uplink.Mirror == nil {
		return f.fetcher.Latest(ctx, tofudist.CLISource)
	}
	_, checksums, _ := tofudist.CLINames(tofudist.UsualCLI, platform.Host()) // the version is valid
	_, err := f.fetcher.Named(ctx, checksums)
	if errors.Is(err, artifact.ErrAbsent) || errors.Is(err, fault.ErrOffline) || errors.Is(err, fault.ErrBlocked) {
		if latest, err := f.fetcher.Latest(ctx, tofudist.CLISource); err == nil {
			return latest, nil
		}
	}
	return tofudist.UsualCLI, err
}

// CheckVersion refuses a version of OpenTofu that planton will not run.
func CheckVersion(version string) error {
	if !tofudist.IsVersion(strings.TrimPrefix(version, "v")) {
		return fault.Invalid("%q is not an OpenTofu version such as %s", version, tofudist.UsualCLI)
	}
	return checkNotTooOld(version, "")
}

func checkNotTooOld(version, where string) error {
	if semver.Compare(version, Oldest) >= 0 {
		return nil
	}
	const format = "OpenTofu %s%s is older than %s, the oldest supported: upgrade it, or pass --tofu-version %s"
	return fault.Refused(format, version, where, Oldest, tofudist.UsualCLI)
}

// onPath returns a tool's CLI on PATH. Its path is empty if there is none.
func (f *Finder) onPath(ctx context.Context, tool contract.Tool) (CLI, error) {
	path, err := exec.LookPath(string(tool))
	if err != nil {
		return CLI{}, nil // there is none
	}
	printed, err := child.PrintedVersion(ctx, path, f.config.Path("versions"), "CHECKPOINT_DISABLE=1", "TF_CLI_ARGS=")
	if err != nil {
		return CLI{}, fmt.Errorf("run %s version: %w", path, err)
	}
	for line := range strings.Lines(string(printed)) {
		words := strings.Fields(line)
		if len(words) == 2 && semver.IsValid(words[1]) {
			return CLI{Tool: tool, Path: path, Version: words[1], Release: func() {}}, nil
		}
	}
	return CLI{}, fmt.Errorf("'%s version' prints no version: check that it is %s", path, tool)
}
