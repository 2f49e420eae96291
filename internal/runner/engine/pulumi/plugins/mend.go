package plugins

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/installed"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
)

func (p *Plugins) installation(plugin pulumidist.Plugin) installed.Installation {
	pin, _ := p.locked(plugin, platform.Host())
	return installed.Installation{
		Folder:       p.unpacked.Folder(plugin),
		Asset:        plugin.Archive(platform.Host()),
		Pin:          pin,
		SourceMarker: pulumidist.SourceMarker,
	}
}

// Check mends Pulumi's cache and holds it to the lock, before a run that may need these plugins.
// It reads all of theirs, and looks at the others too, since the stack's state or the program can ask for any.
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
			isThis := func(other pulumidist.Plugin) bool { return other.String() == plugin.String() }
			if _, locked := p.locked(plugin, platform.Host()); locked || slices.ContainsFunc(needed, isThis) {
				return p.mend(ctx, plugin, installed.Full)
			}
			if err := p.mend(ctx, plugin, installed.Quick); err != nil {
				p.report.Notice(err.Error()) // the run may not use it
			}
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
	inspect, err := p.installer.Prepare(ctx, in, depth)
	if err != nil {
		return err
	}
	if damage := inspect(); damage != nil {
		if err := p.replace(ctx, plugin, in, inspect); err != nil {
			const format = "the installed plugin %s is damaged: %w\nIt cannot be replaced: %w"
			return fault.Corrupt(format, plugin, damage, err)
		}
	}
	return p.removeIfBlocked(ctx, plugin, in)
}

// removeIfBlocked keeps a plugin refused when the mirror is out of reach.
// With no lock that is no error yet, since a run need not use it.
func (p *Plugins) removeIfBlocked(ctx context.Context, plugin pulumidist.Plugin, in installed.Installation) error {
	err := p.installer.CheckNotBlocked(ctx, in)
	if !errors.Is(err, fault.ErrBlocked) {
		return err
	}
	if p.unpacked.Remove(ctx, plugin) != nil || in.IsPinned() {
		return err
	}
	p.report.Noticef("Removed the plugin %s, which is blocked", plugin)
	return nil
}

func (p *Plugins) replace(
	ctx context.Context, plugin pulumidist.Plugin, in installed.Installation, inspect installed.Inspection,
) error {
	pin, err := p.pinToMend(ctx, in)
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
	if err != nil || pin.Name.IsZero() {
		return err
	}
	return p.put(ctx, plugin, false, p.fetching(ctx, plugin, pin))
}

// pinToMend returns the lock's pin, or else that of the recorded archive if it is cached and sound.
// Otherwise its name is zero.
func (p *Plugins) pinToMend(ctx context.Context, in installed.Installation) (lockfile.Pin, error) {
	if in.IsPinned() {
		return in.Pin, nil
	}
	recorded := in.Folder.Archive()
	for _, f := range p.archives.List() {
		if f.Content.Digest == recorded && f.Prove() == nil {
			pin := lockfile.Pin{Name: f.Name, Digest: recorded}
			return pin, p.fetcher.CheckNotBlocked(ctx, pin)
		}
	}
	return lockfile.Pin{}, nil
}

// Diagnose reads every installed plugin, and mends nothing. It returns, for each, nil or an error that gives the fix.
func (p *Plugins) Diagnose(ctx context.Context) (results []error) {
	p.AddLockedServers(platform.Host())
	for _, plugin := range p.unpacked.Installed() {
		fix := fmt.Sprintf("run 'planton plugin install %s %s %s'", plugin.Kind, plugin.Name, plugin.Version)
		results = append(results, p.installer.Diagnose(ctx, p.installation(plugin), fix))
	}
	return results
}
