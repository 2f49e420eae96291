package project

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/child"
	"github.com/planton-mirror/planton-mirror/internal/download"
	"github.com/planton-mirror/planton-mirror/internal/fault"
	"github.com/planton-mirror/planton-mirror/internal/gobin"
	"github.com/planton-mirror/planton-mirror/internal/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/plugincache"
	"github.com/planton-mirror/planton-mirror/internal/source"
	"github.com/planton-mirror/planton-mirror/internal/unpack"
	"github.com/planton-mirror/planton-mirror/internal/verify"
)

// Plugins returns the plugins that a binary may need.
func (p *Project) Plugins(ref Ref, binary string) ([]source.Plugin, error) {
	if binary == "" {
		return nil, nil
	}
	info, err := gobin.ReadFile(binary)
	return info.Plugins(slices.Concat(p.Settings().Plugins, ref.Source.Plugins)), err
}

// pluginPin returns a plugin's archive, with a digest if the lock has one.
// Pulumi's cache does not tell publishers apart, so neither does the lock.
func (p *Project) pluginPin(plugin source.Plugin, on source.Platform) (lockfile.Pin, error) {
	for _, e := range p.Lock.Plugins {
		if pin, ok := e.On(on.String()); ok && e.Name == plugin.String() {
			plugin.Server = e.Server
			_, _ = p.PluginName(plugin, on) // for its effect: a server of the plugin's own becomes known
			return pin, nil
		}
	}
	if err := p.unlocked(fmt.Sprintf("the plugin %s for %s", plugin, on)); err != nil {
		return lockfile.Pin{}, err
	}
	name, err := p.PluginName(plugin, on)
	return lockfile.Pin{Name: name}, err
}

// PluginName returns the name of a plugin's archive. With no mirror there is no
// allow-list, so a server that no source has becomes a source of its own.
func (p *Project) PluginName(plugin source.Plugin, on source.Platform) (artifact.Name, error) {
	name, err := p.Sources().PluginName(plugin, on)
	if errors.Is(err, artifact.ErrRefused) && p.Mirror() == nil {
		p.Learn(source.ForServer(plugin, on))
		return p.Sources().PluginName(plugin, on)
	}
	return name, err
}

// FetchPlugin returns a plugin's archive. checksum, unless zero, must match it.
func (p *Project) FetchPlugin(ctx context.Context, plugin source.Plugin, on source.Platform, checksum artifact.Digest) (download.File, error) {
	pin, err := p.pluginPin(plugin, on)
	if err != nil {
		return download.File{}, err
	}
	if !checksum.IsZero() && !pin.Digest.IsZero() && checksum != pin.Digest {
		return download.File{}, fault.Refused("--checksum differs from the digest of %s in %s", plugin, p.LockPath)
	}
	return p.Downloader.Fetch(ctx, cmp.Or(pin.Digest, checksum), pin.Name)
}

// InstallOptions adjust InstallPlugin.
type InstallOptions struct {
	// File is a local archive to install from.
	File      string
	Checksum  artifact.Digest
	Reinstall bool
}

// InstallPlugin puts a plugin into Pulumi's cache, verified.
func (p *Project) InstallPlugin(ctx context.Context, plugin source.Plugin, opts InstallOptions) error {
	cache, archive := plugincache.Default(), opts.File
	if cache.Has(plugin) && !opts.Reinstall && archive == "" && opts.Checksum.IsZero() {
		return p.checkInstalled(ctx, plugin)
	}
	if archive == "" {
		f, err := p.FetchPlugin(ctx, plugin, source.Host(), opts.Checksum)
		if err != nil {
			return err
		}
		archive = f.Path
	} else if err := p.checkFile(plugin, opts); err != nil {
		return err
	}
	// What is already there cannot be assumed to match a checksum or a file.
	err := cache.Install(ctx, plugin, archive, opts.Reinstall || opts.File != "" || !opts.Checksum.IsZero())
	if errors.Is(err, plugincache.ErrNeedsPulumi) {
		err = p.installWithPulumi(ctx, plugin, archive)
	}
	if err == nil {
		p.Noticef("Installed %s", plugin)
	}
	return err
}

func (p *Project) checkFile(plugin source.Plugin, opts InstallOptions) error {
	blob, err := verify.File(opts.File)
	if err != nil {
		return fault.Invalid("--file: %w", err)
	}
	pin, err := p.pluginPin(plugin, source.Host())
	if err != nil && p.Settings().Locked {
		return err
	}
	for _, want := range []artifact.Digest{opts.Checksum, pin.Digest} {
		if !want.IsZero() && want != blob.Digest {
			return fault.Corrupt("%s is %s, but the lock or checksum requires %s", opts.File, blob.Digest, want)
		}
	}
	return nil
}

// installWithPulumi hands a verified archive to the CLI, which runs its language's package manager.
func (p *Project) installWithPulumi(ctx context.Context, plugin source.Plugin, archive string) error {
	pulumi, err := p.Pulumi(ctx)
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, pulumi.Path, "plugin", "install", "--file", archive, "--reinstall", "--", plugin.Kind, plugin.Name, plugin.Version)
	cmd.Env = child.PulumiEnv()
	if out, err := cmd.CombinedOutput(); err != nil {
		return errors.Join(fmt.Errorf("install the dependencies of %s: %s", plugin, cmp.Or(string(bytes.TrimSpace(out)), err.Error())),
			plugincache.Default().Remove(context.WithoutCancel(ctx), plugin))
	}
	return nil
}

// installPlugins installs several at once.
func (p *Project) installPlugins(ctx context.Context, plugins []source.Plugin) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for _, plugin := range plugins {
		group.Go(func() error { return p.InstallPlugin(ctx, plugin, InstallOptions{}) })
	}
	return group.Wait()
}

// lockedPlugins returns the plugins that the lock names.
func (p *Project) lockedPlugins() (plugins []source.Plugin) {
	for _, e := range p.Lock.Plugins {
		plugin, _ := source.ParsePlugin(e.Name) // checked when the lock was read
		plugin.Server = e.Server
		plugins = append(plugins, plugin)
	}
	return plugins
}

// CheckPlugins holds Pulumi's cache to the lock, before a run that may need these plugins.
func (p *Project) CheckPlugins(ctx context.Context, needed []source.Plugin) error {
	for _, plugin := range needed {
		if _, err := p.pluginPin(plugin, source.Host()); err != nil && p.Settings().Locked {
			return err
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, plugin := range p.lockedPlugins() {
		if plugincache.Default().Has(plugin) {
			group.Go(func() error { return p.checkInstalled(ctx, plugin) })
		}
	}
	return group.Wait()
}

// checkInstalled compares an installed plugin with its locked archive, if it has one.
func (p *Project) checkInstalled(ctx context.Context, plugin source.Plugin) error {
	pin, err := p.pluginPin(plugin, source.Host())
	if pin.Digest.IsZero() {
		if p.Settings().Locked {
			return err
		}
		return nil
	}
	listing, err := p.listing(pin, func() (download.File, error) { return p.FetchPlugin(ctx, plugin, source.Host(), artifact.Digest{}) })
	if err != nil {
		return err
	}
	if err := listing.Check(plugincache.Default().Dir(plugin), listing[plugincache.SourceMarker] != ""); err != nil {
		return fault.Corrupt("the installed plugin %s is not the locked one: %w\nTo replace it: planton plugin install %s %s %s --reinstall", plugin, err, plugin.Kind, plugin.Name, plugin.Version)
	}
	return p.Standing(ctx, pin.Name, pin.Digest)
}

// listing returns what a pinned archive holds. It is kept by digest, so that the archive itself can be pruned.
func (p *Project) listing(pin lockfile.Pin, fetch func() (download.File, error)) (listing unpack.Listing, err error) {
	kept := p.Settings().Path("listings", pin.Digest.Hex()+".json")
	if data, err := os.ReadFile(kept); err == nil && json.Unmarshal(data, &listing) == nil && len(listing) > 0 {
		return listing, nil
	}
	f, err := fetch()
	if err != nil {
		return nil, err
	}
	if listing, err = unpack.List(f.Path); err != nil {
		return nil, err
	}
	if data, err := json.Marshal(listing); err == nil {
		_ = atomicfile.WriteBytes(kept, 0o644, data) // the home may be read-only
	}
	return listing, nil
}

// fetchPluginsOf installs all that a component links, or for another platform only downloads it.
func (p *Project) fetchPluginsOf(ctx context.Context, ref Ref, f download.File, on source.Platform) error {
	plugins, err := p.Plugins(ref, f.Path)
	if err != nil || on == source.Host() {
		return cmp.Or(err, p.installPlugins(ctx, plugins))
	}
	for _, plugin := range plugins {
		if _, err := p.FetchPlugin(ctx, plugin, on, artifact.Digest{}); err != nil {
			return err
		}
	}
	return nil
}

// LatestPlugin returns the version of a plugin's newest release.
func (p *Project) LatestPlugin(ctx context.Context, plugin source.Plugin) (string, error) {
	plugin.Version = "0.0.0" // any will do, to find the source
	name, err := p.PluginName(plugin, source.Host())
	if err != nil {
		return "", err
	}
	tag, err := p.Latest(ctx, name.Source())
	return strings.TrimPrefix(tag, "v"), err
}
