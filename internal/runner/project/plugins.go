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
	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/codec/gobin"
	"github.com/planton-mirror/planton-mirror/internal/codec/unpack"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/download"
	"github.com/planton-mirror/planton-mirror/internal/runner/installed"
	"github.com/planton-mirror/planton-mirror/internal/runner/plugincache"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
)

// Plugins returns the plugins that a binary may need.
func (p *Project) Plugins(ref Ref, binary string) ([]pulumidist.Plugin, error) {
	if binary == "" {
		return nil, nil
	}
	info, err := gobin.ReadFile(binary)
	return pulumidist.Plugins(info, slices.Concat(p.Settings().Plugins, ref.Source.Plugins)), err
}

// allPlugins is Plugins for a lock or a cache that must do without the network later.
// It names any that it cannot give, unless a version of it is pinned.
func (p *Project) allPlugins(ref Ref, binary string, pinned []lockfile.Entry) ([]pulumidist.Plugin, error) {
	info, err := gobin.ReadFile(binary)
	if err != nil {
		return nil, err
	}
	rules := slices.Concat(p.Settings().Plugins, ref.Source.Plugins)
	for _, sdk := range pulumidist.Unversioned(info, rules) {
		isThis := func(plugin pulumidist.Plugin) bool { return plugin.Name == sdk.Plugin }
		if !slices.ContainsFunc(pluginsOf(pinned), isThis) {
			p.Noticef("%s: %s", ref.Component, sdk)
		}
	}
	return pulumidist.Plugins(info, rules), nil
}

// pluginEntry finds a plugin. Pulumi's cache does not tell publishers apart, so neither does the lock.
func pluginEntry(entries []lockfile.Entry, plugin pulumidist.Plugin) (lockfile.Entry, bool) {
	i := slices.IndexFunc(entries, func(e lockfile.Entry) bool { return e.Name == plugin.String() })
	if i < 0 {
		return lockfile.Entry{}, false
	}
	return entries[i], true
}

func (p *Project) lockedPlugin(plugin pulumidist.Plugin, on platform.Platform) (lockfile.Pin, bool) {
	e, _ := pluginEntry(p.Lock.Plugins, plugin)
	pin, ok := e.On(on.String())
	if ok {
		plugin.Server = e.Server
		_, _ = p.PluginName(plugin, on) // for its effect: a server of the plugin's own becomes known
	}
	return pin, ok
}

// pluginPin returns a plugin's archive, with a digest if the lock has one.
func (p *Project) pluginPin(plugin pulumidist.Plugin, on platform.Platform) (lockfile.Pin, error) {
	if pin, ok := p.lockedPlugin(plugin, on); ok {
		return pin, nil
	}
	what := fmt.Sprintf("the plugin %s for %s", plugin, on)
	if err := p.unlocked(what, p.pluginFlag(plugin, on)+p.platformFlag(on)); err != nil {
		return lockfile.Pin{}, err
	}
	name, err := p.PluginName(plugin, on)
	return lockfile.Pin{Name: name}, err
}

// PluginName returns the name of a plugin's archive. With no mirror there is no
// allow-list, so a server that no source has becomes a source of its own.
func (p *Project) PluginName(plugin pulumidist.Plugin, on platform.Platform) (artifact.Name, error) {
	if err := checkServer(plugin.Server); err != nil {
		return artifact.Name{}, err
	}
	name, err := pulumidist.PluginName(p.Sources(), plugin, on)
	if errors.Is(err, artifact.ErrRefused) && p.Mirror() == nil {
		p.Learn(pulumidist.ForServer(plugin, on))
		return pulumidist.PluginName(p.Sources(), plugin, on)
	}
	return name, err
}

// FetchPlugin returns a plugin's archive. checksum, unless zero, must match it.
func (p *Project) FetchPlugin(ctx context.Context, plugin pulumidist.Plugin, on platform.Platform, checksum artifact.Digest) (download.File, error) {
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

// InstallPlugin puts a plugin into Pulumi's cache, verified, or mends the one that is there.
func (p *Project) InstallPlugin(ctx context.Context, plugin pulumidist.Plugin, opts InstallOptions) error {
	return explainOwner(plugin, p.installPlugin(ctx, plugin, opts))
}

func (p *Project) installPlugin(ctx context.Context, plugin pulumidist.Plugin, opts InstallOptions) error {
	if _, err := p.pluginPin(plugin, platform.Host()); err != nil && p.Settings().Locked {
		return err
	}
	// What is already there cannot be assumed to match a checksum or a file.
	replace := opts != InstallOptions{}
	cache := plugincache.Default()
	if !replace && cache.Has(plugin) {
		err := p.mendPlugin(ctx, plugin, installed.Thorough)
		if err != nil || cache.Has(plugin) {
			return err
		}
	}
	archive, err := p.pluginArchive(ctx, plugin, opts)
	if err != nil {
		return err
	}
	return p.unpackPlugin(ctx, plugin, archive, replace)
}

// pluginArchive returns the archive to install. One that is the user's own file has no name.
func (p *Project) pluginArchive(ctx context.Context, plugin pulumidist.Plugin, opts InstallOptions) (download.File, error) {
	if opts.File == "" {
		return p.FetchPlugin(ctx, plugin, platform.Host(), opts.Checksum)
	}
	blob, err := verify.File(opts.File)
	if err != nil {
		return download.File{}, fault.Invalid("--file: %w", err)
	}
	pin, _ := p.lockedPlugin(plugin, platform.Host())
	for _, want := range []artifact.Digest{opts.Checksum, pin.Digest} {
		if !want.IsZero() && want != blob.Digest {
			return download.File{}, fault.Corrupt("%s is %s, but the lock or checksum requires %s", opts.File, blob.Digest, want)
		}
	}
	return download.File{Path: opts.File, Record: artifact.Record{Content: blob}}, nil
}

func (p *Project) unpackPlugin(ctx context.Context, plugin pulumidist.Plugin, archive download.File, replace bool) error {
	err := plugincache.Default().Install(ctx, plugin, archive.Path, replace)
	if errors.Is(err, plugincache.ErrNeedsPulumi) {
		err = p.installWithPulumi(ctx, plugin, archive.Path)
	}
	if err != nil {
		return err
	}
	p.RecordPlugin(plugin, archive.Content.Digest)
	p.Noticef("Installed %s", plugin)
	return nil
}

// installWithPulumi hands a verified archive to the CLI, which runs its language's package manager.
func (p *Project) installWithPulumi(ctx context.Context, plugin pulumidist.Plugin, archive string) error {
	pulumi, err := p.Pulumi(ctx)
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, pulumi.Path, "plugin", "install", "--file", archive, "--reinstall", "--", plugin.Kind, plugin.Name, plugin.Version)
	cmd.Env = p.PulumiEnv()
	if out, err := cmd.CombinedOutput(); err != nil {
		return errors.Join(fmt.Errorf("install the dependencies of %s: %s", plugin, cmp.Or(string(bytes.TrimSpace(out)), err.Error())),
			plugincache.Default().Remove(context.WithoutCancel(ctx), plugin))
	}
	return nil
}

// installPlugins installs several at once.
func (p *Project) installPlugins(ctx context.Context, plugins []pulumidist.Plugin) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for _, plugin := range plugins {
		group.Go(func() error { return p.installPlugin(ctx, plugin, InstallOptions{}) })
	}
	return group.Wait()
}

// pluginsOf returns the plugins that a lock's entries name.
func pluginsOf(entries []lockfile.Entry) (plugins []pulumidist.Plugin) {
	for _, e := range entries {
		plugin, _ := pulumidist.ParsePlugin(e.Name) // checked when the lock was read
		plugin.Server = e.Server
		plugins = append(plugins, plugin)
	}
	return plugins
}

// listing returns what a pinned archive holds. It is kept by digest, so that the archive itself can be pruned.
func (p *Project) listing(ctx context.Context, pin lockfile.Pin) (listing unpack.Listing, err error) {
	kept := p.Settings().Path("listings", pin.Digest.Hex()+".json")
	if data, err := os.ReadFile(kept); err == nil && json.Unmarshal(data, &listing) == nil && len(listing) > 0 {
		return listing, nil
	}
	f, err := p.Downloader.Fetch(ctx, pin.Digest, pin.Name)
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
func (p *Project) fetchPluginsOf(ctx context.Context, ref Ref, f download.File, on platform.Platform) error {
	plugins, err := p.allPlugins(ref, f.Path, nil)
	if err != nil {
		return err
	}
	if on == platform.Host() {
		return p.installPlugins(ctx, plugins)
	}
	for _, plugin := range plugins {
		if _, err := p.FetchPlugin(ctx, plugin, on, artifact.Digest{}); err != nil {
			return err
		}
	}
	return nil
}

// LatestPlugin returns the version of a plugin's newest release.
func (p *Project) LatestPlugin(ctx context.Context, plugin pulumidist.Plugin) (string, error) {
	plugin.Version = "0.0.0" // any will do, to find the source
	name, err := p.PluginName(plugin, platform.Host())
	if err != nil {
		return "", err
	}
	tag, err := p.Latest(ctx, name.Source())
	return strings.TrimPrefix(tag, "v"), explainOwner(plugin, err)
}
