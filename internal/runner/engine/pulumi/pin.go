package pulumi

import (
	"context"
	"errors"
	"fmt"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/pulumicli"
	"github.com/planton-mirror/planton-mirror/internal/runner/pins"
	"github.com/planton-mirror/planton-mirror/internal/runner/releases"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
)

// Pin implements [engine.Engine].
func (e *Engine) Pin(ctx context.Context, draft *pins.Draft, refs []releases.Ref) error {
	for _, plugin := range draft.Options.Plugins {
		if err := e.pinPlugin(ctx, draft, plugin); err != nil {
			return fmt.Errorf("lock the plugin %s: %w", plugin, err)
		}
	}
	for _, ref := range refs {
		if err := e.pinComponent(ctx, draft, ref); err != nil {
			return err
		}
	}
	if err := e.keepPlugins(ctx, draft); err != nil {
		return err
	}
	if draft.Options.NoCLI {
		return nil
	}
	if err := e.pinCLI(ctx, draft); err != nil {
		return fmt.Errorf("lock the Pulumi CLI (--no-pulumi leaves it out): %w", err)
	}
	return nil
}

func (e *Engine) pinComponent(ctx context.Context, draft *pins.Draft, ref releases.Ref) error {
	var binary string
	// Every platform is downloaded, so that the lock holds digests that were checked here.
	download := func(ctx context.Context, on platform.Platform) (artifact.Record, error) {
		f, err := e.programs.Fetch(ctx, ref, on)
		if err != nil {
			return artifact.Record{}, err
		}
		f, err = e.fetcher.Pinned(ctx, lockfile.Pin{Name: f.Name, Digest: f.Content.Digest}) // by SHA-256
		if on == draft.Platforms[0] {
			binary = f.Path
		}
		return f.Record, err
	}
	entry, err := draft.Entry(ctx, ref.Component, download)
	if err != nil {
		return err
	}
	if _, added := draft.Next.Component(entry.Source, entry.Name); !added { // it may have been, under other rules
		draft.Next.Components = append(draft.Next.Components, entry)
	}
	linked, err := e.plugins.AllLinkedBy(ref, binary, append(draft.Next.PinnedPlugins(), keptPlugins(draft)...))
	if err != nil {
		return err
	}
	for _, plugin := range linked {
		if err := e.pinPlugin(ctx, draft, plugin); err != nil {
			return fmt.Errorf("lock the plugin %s, which %s links "+
				"(a plugins rule in planton.yaml can correct or exclude it): %w",
				plugin, ref.Component, err)
		}
	}
	return nil
}

// keptPlugins are those of the lock before, unless they may be dropped.
func keptPlugins(draft *pins.Draft) []pulumidist.Plugin {
	if draft.Options.Prune {
		return nil
	}
	return draft.Before.PinnedPlugins()
}

// keepPlugins adds the plugins of the lock before. One that no component is seen to
// link may come from a rule that only another machine has, or be named by a stack's state.
func (e *Engine) keepPlugins(ctx context.Context, draft *pins.Draft) error {
	for _, plugin := range keptPlugins(draft) {
		if _, linked := draft.Next.Plugin(plugin); linked {
			continue
		}
		err := e.pinPlugin(ctx, draft, plugin)
		if errors.Is(err, fault.ErrBlocked) {
			// Keeping it would stop a move to the release that no longer needs it.
			e.report.Noticef("The plugin %s cannot be kept: %v", plugin, err)
			continue
		}
		if err != nil {
			return fmt.Errorf("keep the plugin %s in the lock (--prune drops it): %w", plugin, err)
		}
		e.report.Noticef("Keeping the plugin %s, which no component is seen to link; --prune drops it", plugin)
	}
	return nil
}

// fixedEntry returns a plugin's entry in the lock before, unless it may change.
func fixedEntry(draft *pins.Draft, plugin pulumidist.Plugin) (lockfile.Entry, bool) {
	if draft.Options.Update {
		return lockfile.Entry{}, false
	}
	return draft.Before.Plugin(plugin)
}

func (e *Engine) pinPlugin(ctx context.Context, draft *pins.Draft, plugin pulumidist.Plugin) error {
	if _, added := draft.Next.Plugin(plugin); added {
		return nil
	}
	old, fixed := fixedEntry(draft, plugin)
	if fixed && old.Server != plugin.Server {
		const format = "The plugin %s still comes from %s, although another server is named here; " +
			"--update takes that one"
		e.report.Noticef(format, plugin, old.Source)
		plugin.Server = old.Server
	}
	resolve := func(ctx context.Context, on platform.Platform) (artifact.Record, error) {
		name, err := e.plugins.ArchiveName(plugin, on)
		if pin, ok := old.On(on.String()); ok && name != pin.Name {
			return pin.Record(), nil // this machine does not know its source as the one that locked it did
		}
		if err != nil {
			return artifact.Record{}, err
		}
		return e.fetcher.Resolve(ctx, name)
	}
	entry, err := draft.Entry(ctx, plugin.String(), resolve)
	if err != nil {
		return err
	}
	entry.Server = plugin.Server
	draft.Next.Plugins = append(draft.Next.Plugins, entry)
	return nil
}

func (e *Engine) pinCLI(ctx context.Context, draft *pins.Draft) error {
	version, err := e.versionToPin(ctx, draft)
	if err != nil {
		return err
	}
	if err := pulumicli.CheckVersion(version); err != nil {
		return err
	}
	resolve := func(ctx context.Context, on platform.Platform) (artifact.Record, error) {
		return e.resolveCLI(ctx, version, on)
	}
	entry, err := draft.Entry(ctx, "pulumi", resolve)
	if err != nil {
		return err
	}
	_, checksums, _ := pulumidist.CLINames(version, platform.Host()) // the version is valid
	r, err := e.fetcher.Resolve(ctx, checksums)
	if err != nil {
		return err
	}
	file, err := draft.File(ctx, r, lockfile.AnyPlatform)
	if err != nil {
		return err
	}
	entry.Files = append(entry.Files, file)
	draft.Next.Pulumi = []lockfile.Entry{entry}
	return nil
}

func (e *Engine) versionToPin(ctx context.Context, draft *pins.Draft) (string, error) {
	if version := e.cli.Named(draft.Before); version != "" {
		return version, nil
	}
	return e.cli.Available(ctx)
}

func (e *Engine) resolveCLI(ctx context.Context, version string, on platform.Platform) (artifact.Record, error) {
	listed, err := e.cli.Archive(ctx, version, on)
	if err != nil {
		return artifact.Record{}, err
	}
	return e.fetcher.ResolveListed(ctx, listed)
}
