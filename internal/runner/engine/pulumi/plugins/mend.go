package plugins

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/plugincache"
	"github.com/planton-mirror/planton-mirror/internal/runner/installed"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
)

func (p *Plugins) installation(plugin pulumidist.Plugin) installed.Installation {
	pin, _ := p.locked(plugin, platform.Host())
	return installed.Installation{
		Folder:       p.unpacked.Folder(plugin),
		Asset:        plugin.Archive(platform.Host()),
		Pin:          pin,
		SourceMarker: plugincache.SourceMarker,
	}
}

// Check mends Pulumi's cache and holds it to the lock, before a run that may need these plugins.
// It looks at all the others too, since the stack's state or the program can ask for any.
func (p *Plugins) Check(ctx context.Context, needed []pulumidist.Plugin) error {
	for _, plugin := range needed {
		if err := p.allow(plugin, platform.Host()); err != nil {
			return err
		}
	}
	p.AddLockedServers(platform.Host())
	group, ctx := errgroup.WithContext(ctx)
	for _, plugin := range p.unpacked.Installed() {
		group.Go(func() error {
			err := p.mend(ctx, plugin, installed.Quick)
			_, locked := p.locked(plugin, platform.Host())
			isThis := func(other pulumidist.Plugin) bool { return other.String() == plugin.String() }
			if err == nil || locked || slices.ContainsFunc(needed, isThis) {
				return err
			}
			p.report.Notice(err.Error()) // the run may not use it
			return nil
		})
	}
	return group.Wait()
}

// mend checks an installed plugin, and installs a damaged one again if its archive is locked or cached.
// Any other is left marked as not installed, so that whatever needs it next downloads it.
func (p *Plugins) mend(ctx context.Context, plugin pulumidist.Plugin, depth installed.Depth) error {
	in := p.installation(plugin)
	in.Folder.RestoreModes()
	inspect, err := p.inspector.Prepare(ctx, in, depth)
	if err != nil {
		return err
	}
	if damage := inspect(); damage != nil {
		if err := p.replace(ctx, plugin, in, inspect); err != nil {
			const format = "the installed plugin %s is damaged: %w\nIt cannot be replaced: %w"
			return fault.Corrupt(format, plugin, damage, err)
		}
	}
	return p.inspector.CheckNotBlocked(ctx, in)
}

func (p *Plugins) replace(
	ctx context.Context, plugin pulumidist.Plugin, in installed.Installation, inspect installed.Inspection,
) error {
	archive, err := p.archiveOf(ctx, in)
	if err != nil {
		return err
	}
	err = p.unpacked.DisownIf(ctx, plugin, func() bool {
		damage := inspect() // another process may have been installing it
		if damage != nil {
			p.report.Noticef("The plugin %s must be installed again, because %v", plugin, damage)
		}
		return damage != nil
	})
	if err != nil || archive.Path == "" {
		return err
	}
	return p.unpack(ctx, plugin, archive, false)
}

// archiveOf returns the locked archive, or else the recorded one if it is cached and sound.
// Otherwise its path is empty.
func (p *Plugins) archiveOf(ctx context.Context, in installed.Installation) (cache.File, error) {
	if in.IsPinned() {
		return p.fetcher.Pinned(ctx, in.Pin)
	}
	recorded := in.Folder.Archive()
	for _, f := range p.archives.List() {
		if f.Content.Digest == recorded && f.Check() == nil {
			return f, p.fetcher.CheckNotBlocked(ctx, lockfile.Pin{Name: f.Name, Digest: recorded})
		}
	}
	return cache.File{}, nil
}

// Diagnose reads every installed plugin, and mends nothing. It returns, for each, nil or an error that gives the fix.
func (p *Plugins) Diagnose(ctx context.Context) (results []error) {
	p.AddLockedServers(platform.Host())
	for _, plugin := range p.unpacked.Installed() {
		fix := fmt.Sprintf("run 'planton plugin install %s %s %s'", plugin.Kind, plugin.Name, plugin.Version)
		results = append(results, p.inspector.Diagnose(ctx, p.installation(plugin), fix))
	}
	return results
}
