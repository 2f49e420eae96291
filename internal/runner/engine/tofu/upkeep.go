package tofu

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/backend"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/workspace"
	"github.com/planton-mirror/planton-mirror/internal/runner/installed"
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
	"github.com/planton-mirror/planton-mirror/internal/runner/manifest"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

func (e *Engine) installedDirs() []string { return slices.Concat(e.cli.Dirs(), e.providers.Dirs()) }

// Installed lists the CLIs and providers that planton has unpacked, unchecked.
func (e *Engine) Installed() (files []cache.File) {
	for _, dir := range e.installedDirs() {
		if file := installed.Describe(dir); !file.Name.IsZero() {
			files = append(files, file)
		}
	}
	return files
}

// Diagnose reads all that is installed. It returns, for each, nil or an error that gives the fix.
func (e *Engine) Diagnose(ctx context.Context) []error { return e.examine(ctx, e.installedDirs()) }

func (e *Engine) examine(ctx context.Context, dirs []string) (results []error) {
	installer := installed.Installer{Fetcher: e.fetcher, Cache: e.fetcher.Cache, Report: e.report}
	pinned := map[artifact.Name]lockfile.Pin{}
	for _, pin := range e.pins.Lock.Pins(nil) {
		pinned[pin.Name] = pin
	}
	for _, dir := range dirs {
		results = append(results, installer.Examine(ctx, dir, pinned[installed.Describe(dir).Name]))
	}
	return results
}

// Verify is Diagnose that lists what is sound.
func (e *Engine) Verify(ctx context.Context) (sound []cache.File, damage []error) {
	dirs := e.installedDirs()
	for i, err := range e.examine(ctx, dirs) {
		if err != nil {
			damage = append(damage, err)
			continue
		}
		sound = append(sound, installed.Describe(dirs[i]))
	}
	return sound, damage
}

// UnsavedStates returns the files in which runs have left states that their backends did not take.
func (e *Engine) UnsavedStates() []string {
	return workspace.UnsavedStates(e.config.TofuPath("workspaces"))
}

// Prune removes what has not been used for a time, except what is running, and returns it.
func (e *Engine) Prune(unusedFor time.Duration) (removed []cache.File, err error) {
	for _, dir := range e.installedDirs() {
		file := installed.Describe(dir)
		if time.Since(file.Used) < unusedFor {
			continue
		}
		gone, err := installed.Prune(dir)
		switch {
		case err != nil:
			return removed, err
		case !gone:
			e.report.Noticef("Keeping %s, which is in use", dir)
		case !file.Name.IsZero():
			removed = append(removed, file)
		}
	}
	return removed, workspace.Prune(e.config.TofuPath("workspaces"), unusedFor)
}

// DescribeCLI says which CLI a tool would run as, and fails if there is none to be had. It installs nothing.
func (e *Engine) DescribeCLI(ctx context.Context, tool contract.Tool) (string, error) {
	cli, err := e.cli.Locate(ctx, tool)
	if err != nil {
		return "", err
	}
	if cli.Path == "" {
		return cli.Version + " will be installed on first use", nil
	}
	return cli.Version + " at " + cli.Path, machine.CheckExecutable(cli.Path, "PLANTON_HOME")
}

// DescribeBackend says where the settings put a state, and fails if they make no sense. It opens nothing.
func (e *Engine) DescribeBackend() (string, error) {
	sample := backend.Question{Kind: "KIND", Identity: manifest.Identity{Env: "ENV", Name: "NAME"}}
	found, err := e.backends.Find(sample)
	if errors.Is(err, backend.ErrNone) {
		return "the settings name none, so each manifest or command must", nil
	}
	if err != nil {
		return "", err
	}
	return found.String() + ", unless a manifest names another; not opened", nil
}
