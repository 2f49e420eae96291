package project

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/mod/semver"
	"golang.org/x/sync/errgroup"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/codec/unpack"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/download"
	"github.com/planton-mirror/planton-mirror/internal/runner/installed"
	"github.com/planton-mirror/planton-mirror/internal/runner/plugincache"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
)

// installation is an unpacked plugin or CLI, and what it is held to.
type installation struct {
	folder installed.Folder
	// asset is the file name of its archive.
	asset string
	// pin is the lock's. Its digest is zero if the lock has none.
	pin lockfile.Pin
}

// inspection finds an installation's damage, which is nil if it is sound.
type inspection func() (damage error)

// inspection does what may take a download, and leaves only the reading of local files.
func (p *Project) inspection(ctx context.Context, in installation, depth installed.Depth) (inspection, error) {
	if !in.pin.Digest.IsZero() {
		listing, err := p.listing(ctx, in.pin)
		if err != nil {
			return nil, err
		}
		return against(listing, in.folder, listing[plugincache.SourceMarker] != ""), nil
	}
	if depth == installed.Thorough && in.folder.Archive().IsZero() {
		// Something else unpacked it, perhaps from an archive that is still here.
		archives := slices.DeleteFunc(p.Cached(), func(f download.File) bool { return f.Name.Asset() != in.asset })
		if len(archives) == 1 {
			listing, err := p.listing(ctx, lockfile.Pin{Name: archives[0].Name, Digest: archives[0].Content.Digest})
			return against(listing, in.folder, true), err
		}
	}
	return func() error { return in.folder.Check(depth) }, nil
}

func against(listing unpack.Listing, folder installed.Folder, extra bool) inspection {
	return func() error {
		if err := folder.CheckModes(); err != nil {
			return err
		}
		return listing.Check(folder.Dir, extra)
	}
}

func (p *Project) pluginInstallation(plugin pulumidist.Plugin) installation {
	pin, _ := p.lockedPlugin(plugin, platform.Host())
	return installation{folder: plugincache.Default().Folder(plugin), asset: plugin.Archive(platform.Host()), pin: pin}
}

// CheckPlugins mends Pulumi's cache and holds it to the lock, before a run that may need these plugins.
// It looks at all the others too, since the stack's state or the program can ask for any.
func (p *Project) CheckPlugins(ctx context.Context, needed []pulumidist.Plugin) error {
	for _, plugin := range needed {
		if _, err := p.pluginPin(plugin, platform.Host()); err != nil && p.Settings().Locked {
			return err
		}
	}
	cache := plugincache.Default()
	group, ctx := errgroup.WithContext(ctx)
	for _, plugin := range cache.Installed() {
		group.Go(func() error {
			err := p.mendPlugin(ctx, plugin, installed.Quick)
			_, locked := p.lockedPlugin(plugin, platform.Host())
			isThis := func(other pulumidist.Plugin) bool { return other.String() == plugin.String() }
			if err == nil || locked || slices.ContainsFunc(needed, isThis) {
				return err
			}
			p.Noticef("%v", err) // the run may not use it
			return nil
		})
	}
	return group.Wait()
}

// mendPlugin checks an installed plugin, and installs a damaged one again if its archive is locked or cached.
// Any other is left marked as not installed, so that whatever needs it next downloads it.
func (p *Project) mendPlugin(ctx context.Context, plugin pulumidist.Plugin, depth installed.Depth) error {
	in := p.pluginInstallation(plugin)
	in.folder.RestoreModes()
	inspect, err := p.inspection(ctx, in, depth)
	if err != nil {
		return err
	}
	damage := inspect()
	if damage != nil {
		err = p.replaceDamaged(ctx, plugin, in, inspect)
	}
	if err != nil {
		return fault.Corrupt("the installed plugin %s is damaged: %w\nIt cannot be replaced: %w", plugin, damage, err)
	}
	if in.pin.Digest.IsZero() {
		return nil
	}
	return p.Standing(ctx, in.pin.Name, in.pin.Digest)
}

func (p *Project) replaceDamaged(ctx context.Context, plugin pulumidist.Plugin, in installation, inspect inspection) error {
	archive, err := p.archiveOf(ctx, in)
	if err != nil {
		return err
	}
	err = plugincache.Default().DisownIf(ctx, plugin, func() bool {
		damage := inspect() // another process may have been installing it
		if damage != nil {
			p.Noticef("The plugin %s must be installed again, because %v", plugin, damage)
		}
		return damage != nil
	})
	if err != nil || archive.Path == "" {
		return err
	}
	return p.unpackPlugin(ctx, plugin, archive, false)
}

// archiveOf returns the locked archive, or else the recorded one if it is cached and sound.
// Otherwise its path is empty.
func (p *Project) archiveOf(ctx context.Context, in installation) (download.File, error) {
	if !in.pin.Digest.IsZero() {
		return p.Downloader.Fetch(ctx, in.pin.Digest, in.pin.Name)
	}
	recorded := in.folder.Archive()
	for _, f := range p.Cached() {
		if f.Content.Digest == recorded && f.Check() == nil {
			return f, p.Standing(ctx, f.Name, recorded)
		}
	}
	return download.File{}, nil
}

// CheckInstalled reads every installed plugin, and every CLI that planton has installed. It mends nothing.
// It returns how many there are, and an error that gives the fix for each damaged one.
func (p *Project) CheckInstalled(ctx context.Context) (int, error) {
	var results []error
	for _, plugin := range plugincache.Default().Installed() {
		fix := fmt.Sprintf("run 'planton plugin install %s %s %s'", plugin.Kind, plugin.Name, plugin.Version)
		results = append(results, p.diagnose(ctx, p.pluginInstallation(plugin), fix))
	}
	entries, _ := os.ReadDir(p.Settings().Path("cli")) // there may be none
	for _, entry := range entries {
		if entry.IsDir() && semver.IsValid(entry.Name()) {
			in := p.pulumiInstallation(entry.Name())
			results = append(results, p.diagnose(ctx, in, "delete "+in.folder.Dir+", and the next run installs it again"))
		}
	}
	return len(results), errors.Join(results...)
}

func (p *Project) diagnose(ctx context.Context, in installation, fix string) error {
	inspect, err := p.inspection(ctx, in, installed.Thorough)
	if err != nil {
		return fmt.Errorf("check %s: %w", in.folder.Dir, err)
	}
	if damage := inspect(); damage != nil {
		return fmt.Errorf("%w\nFix: %s", damage, fix)
	}
	return nil
}

// record keeps what a folder holds, just after an archive was unpacked into it.
func (p *Project) record(folder installed.Folder, archive artifact.Digest) {
	if err := folder.Record(archive); err != nil {
		p.Noticef("Damage to %s may go unnoticed, since its files cannot be recorded: %v", folder.Dir, err)
	}
}

// RecordPlugin notes that Pulumi has been given this archive to install.
func (p *Project) RecordPlugin(plugin pulumidist.Plugin, archive artifact.Digest) {
	cache := plugincache.Default()
	if cache.Has(plugin) {
		p.record(cache.Folder(plugin), archive)
	}
}
