package project

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/download"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
)

// LockOptions adjust WriteLocks.
type LockOptions struct {
	// Platforms are added to those in the lock. With none in either, this machine's is used.
	Platforms []platform.Platform
	// Update accepts other bytes under a name that is already locked.
	Update bool
	// Prune drops the components, plugins and platforms that are not asked for.
	// A component stays if another manifest below the lock uses it.
	Prune    bool
	NoPulumi bool
	// Plugins are pinned beside those that the components link.
	Plugins []pulumidist.Plugin
}

// nextLock pins the given components, their plugins and the Pulumi CLI, beside what the lock has.
func (p *Project) nextLock(ctx context.Context, refs []Ref, opts LockOptions) (*lockfile.Lock, error) {
	l := locker{
		Project:   &Project{Downloader: p.Downloader, Lock: &lockfile.Lock{}},
		platforms: slices.Clone(opts.Platforms),
		before:    map[artifact.Name]artifact.Digest{},
	}
	if !opts.Update {
		l.pinnedPlugins = p.Lock.Plugins
	}
	if !opts.Prune {
		l.keptPlugins = p.Lock.Plugins
	}
	for _, pin := range p.Lock.Pins(nil) {
		if !opts.Update {
			l.before[pin.Name] = pin.Digest
		}
	}
	for _, e := range p.Lock.Components {
		if !opts.Prune && !slices.ContainsFunc(refs, func(r Ref) bool { return r.Component == e.Name && r.Source.Name == e.Source }) {
			refs = append(refs, Ref{Component: e.Name, Source: p.Sources().Get(e.Source), Tag: e.Tag})
		}
		for _, f := range e.Files {
			if on, _ := platform.Parse(f.Platform); (!opts.Prune || len(opts.Platforms) == 0) && !slices.Contains(l.platforms, on) {
				l.platforms = append(l.platforms, on)
			}
		}
	}
	if len(l.platforms) == 0 {
		l.platforms = []platform.Platform{platform.Host()}
	}
	next := &lockfile.Lock{}
	for _, plugin := range opts.Plugins {
		if err := l.addPlugin(ctx, next, plugin); err != nil {
			return nil, fmt.Errorf("lock the plugin %s: %w", plugin, err)
		}
	}
	for _, ref := range refs {
		if !slices.ContainsFunc(next.Components, func(e lockfile.Entry) bool { return e.Name == ref.Component && e.Source == ref.Source.Name }) {
			if err := l.addComponent(ctx, next, ref); err != nil {
				return nil, err
			}
		}
	}
	if err := l.keepPlugins(ctx, next); err != nil {
		return nil, err
	}
	if !opts.NoPulumi {
		if err := l.addPulumi(ctx, next, p.wantedPulumi()); err != nil {
			return nil, fmt.Errorf("lock the Pulumi CLI (--no-pulumi leaves it out): %w", err)
		}
	}
	return next, nil
}

// locker is a Project under no lock, which remembers the digests of the one before.
type locker struct {
	*Project
	platforms []platform.Platform
	before    map[artifact.Name]artifact.Digest
	// pinnedPlugins are those of the lock before, unless they may change.
	pinnedPlugins []lockfile.Entry
	// keptPlugins are those of the lock before, unless they may be dropped.
	keptPlugins []lockfile.Entry
}

// entry resolves something on every platform at once.
func (l locker) entry(ctx context.Context, name string, resolve func(context.Context, platform.Platform) (artifact.Record, error)) (lockfile.Entry, error) {
	records := make([]artifact.Record, len(l.platforms))
	group, ctx := errgroup.WithContext(ctx)
	for i, on := range l.platforms {
		group.Go(func() (err error) {
			records[i], err = resolve(ctx, on)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return lockfile.Entry{}, err
	}
	e := lockfile.Entry{Name: name, Source: records[0].Name.Source(), Tag: records[0].Name.Tag()}
	for i, r := range records {
		if r.Name.Source() != e.Source || r.Name.Tag() != e.Tag {
			return e, fault.Refused("%s comes from %s for %s but from %s for %s, and a lock holds one source for it: "+
				"define a source that serves every platform", name, e.Source, l.platforms[0], r.Name.Source(), l.platforms[i])
		}
		if old, ok := l.before[r.Name]; ok && old != r.Content.Digest {
			return e, fault.Corrupt("%s is now %s, but was locked as %s; if the change is expected, pass --update", r.Name, r.Content.Digest, old)
		}
		e.Files = append(e.Files, lockfile.File{Platform: l.platforms[i].String(), Asset: r.Name.Asset(), Digest: r.Content.Digest})
	}
	return e, nil
}

func (l locker) addComponent(ctx context.Context, next *lockfile.Lock, ref Ref) error {
	var binary string
	e, err := l.entry(ctx, ref.Component, func(ctx context.Context, on platform.Platform) (artifact.Record, error) {
		// Every platform is downloaded, so that the lock holds digests that were checked here.
		f, err := l.Fetch(ctx, ref, on)
		if on == l.platforms[0] {
			binary = f.Path
		}
		return f.Record, err
	})
	if err != nil {
		return err
	}
	next.Components = append(next.Components, e)
	plugins, err := l.allPlugins(ref, binary, slices.Concat(next.Plugins, l.keptPlugins))
	if err != nil {
		return err
	}
	for _, plugin := range plugins {
		if err := l.addPlugin(ctx, next, plugin); err != nil {
			return fmt.Errorf("lock the plugin %s, which %s links "+
				"(a plugins rule in planton.yaml can correct or exclude it): %w",
				plugin, ref.Component, err)
		}
	}
	return nil
}

// keepPlugins adds the plugins of the lock before. One that no component is seen to
// link may come from a rule that only another machine has, or be named by a stack's state.
func (l locker) keepPlugins(ctx context.Context, next *lockfile.Lock) error {
	for _, plugin := range pluginsOf(l.keptPlugins) {
		if _, linked := pluginEntry(next.Plugins, plugin); linked {
			continue
		}
		err := l.addPlugin(ctx, next, plugin)
		if errors.Is(err, fault.ErrBlocked) {
			// Keeping it would stop a move to the release that no longer needs it.
			l.Noticef("The plugin %s cannot be kept: %v", plugin, err)
			continue
		}
		if err != nil {
			return fmt.Errorf("keep the plugin %s in the lock (--prune drops it): %w", plugin, err)
		}
		l.Noticef("Keeping the plugin %s, which no component is seen to link; --prune drops it", plugin)
	}
	return nil
}

func (l locker) addPlugin(ctx context.Context, next *lockfile.Lock, plugin pulumidist.Plugin) error {
	if _, added := pluginEntry(next.Plugins, plugin); added {
		return nil
	}
	old, pinned := pluginEntry(l.pinnedPlugins, plugin)
	if pinned && old.Server != plugin.Server {
		l.Noticef("The plugin %s still comes from %s, although another server is named here; --update takes that one",
			plugin, old.Source)
		plugin.Server = old.Server
	}
	e, err := l.entry(ctx, plugin.String(), func(ctx context.Context, on platform.Platform) (artifact.Record, error) {
		name, err := l.PluginName(plugin, on)
		pin, hasPin := old.On(on.String())
		if hasPin && name != pin.Name {
			// This machine does not know its source as the one that locked it did.
			return artifact.Record{Name: pin.Name, Content: artifact.Blob{Digest: pin.Digest}}, nil
		}
		if err != nil {
			return artifact.Record{}, err
		}
		return l.Resolve(ctx, name)
	})
	if err != nil {
		return err
	}
	e.Server = plugin.Server
	next.Plugins = append(next.Plugins, e)
	return nil
}

func (l locker) addPulumi(ctx context.Context, next *lockfile.Lock, version string) (err error) {
	if version == "" {
		if version, err = l.availablePulumi(ctx); err != nil {
			return err
		}
	}
	if err := checkPulumiVersion(version, ""); err != nil {
		return err
	}
	e, err := l.entry(ctx, "pulumi", func(ctx context.Context, on platform.Platform) (artifact.Record, error) {
		pin, err := l.pulumiPin(ctx, version, on)
		if err != nil {
			return artifact.Record{}, err
		}
		r, err := l.Resolve(ctx, pin.Name)
		if err == nil && r.Content.Digest != pin.Digest {
			err = fault.Corrupt("%s is %s, but the release's checksums file says %s", pin.Name, r.Content.Digest, pin.Digest)
		}
		return r, err
	})
	if err != nil {
		return err
	}
	_, checksums, _ := pulumidist.CLINames(version, platform.Host())
	r, err := l.Resolve(ctx, checksums)
	e.Files = append(e.Files, lockfile.File{Platform: lockfile.AnyPlatform, Asset: checksums.Asset(), Digest: r.Content.Digest})
	next.Pulumi = []lockfile.Entry{e}
	return err
}

// FetchLock downloads all that the lock names for a platform. For this
// machine's, it also installs the plugins and the CLI.
func (p *Project) FetchLock(ctx context.Context, on platform.Platform) ([]download.File, error) {
	if p.LockPath == "" {
		return nil, fault.Invalid("there is no %s here or above: %s", lockfile.FileName, writeLock)
	}
	if err := p.Lock.Covers(on.String()); err != nil {
		return nil, err
	}
	for _, plugin := range pluginsOf(p.Lock.Plugins) {
		if _, err := p.pluginPin(plugin, on); err != nil {
			return nil, err
		}
	}
	pins := p.Lock.Pins([]string{on.String()})
	files := make([]download.File, len(pins))
	group, fetching := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for i, pin := range pins {
		group.Go(func() (err error) {
			files[i], err = p.Downloader.Fetch(fetching, pin.Digest, pin.Name)
			return err
		})
	}
	if err := group.Wait(); err != nil || on != platform.Host() {
		return files, err
	}
	if len(p.Lock.Pulumi) > 0 {
		if _, err := p.Pulumi(ctx); err != nil {
			return nil, err
		}
	}
	return files, p.installPlugins(ctx, pluginsOf(p.Lock.Plugins))
}
