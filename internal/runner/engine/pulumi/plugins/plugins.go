// Package plugins finds the Pulumi plugins that a program needs, and puts them in Pulumi's cache, verified.
package plugins

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/codec/gobin"
	"github.com/planton-mirror/planton-mirror/internal/config/clientconfig"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/plugincache"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/pulumicli"
	"github.com/planton-mirror/planton-mirror/internal/runner/fetch"
	"github.com/planton-mirror/planton-mirror/internal/runner/installed"
	"github.com/planton-mirror/planton-mirror/internal/runner/pins"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/runner/releases"
	"github.com/planton-mirror/planton-mirror/internal/runner/report"
	"github.com/planton-mirror/planton-mirror/internal/runner/sources"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// Plugins is safe for concurrent use.
type Plugins struct {
	config    *clientconfig.Config
	pins      *pins.Pins
	sources   *sources.Sources
	archives  *cache.Cache
	fetcher   *fetch.Fetcher
	installer installed.Installer
	cli       *pulumicli.Finder
	unpacked  plugincache.Cache
	report    report.Reporter
	hasMirror bool
}

// New returns the plugins of a project.
func New(p *project.Project) *Plugins {
	return &Plugins{
		config:    p.Config,
		pins:      p.Pins,
		sources:   p.Sources,
		archives:  p.Cache,
		fetcher:   p.Fetcher,
		installer: installed.Installer{Fetcher: p.Fetcher, Cache: p.Cache, Report: p.Report},
		cli:       pulumicli.New(p),
		unpacked:  plugincache.Default(),
		report:    p.Report,
		hasMirror: p.Uplink.Mirror != nil,
	}
}

func (p *Plugins) rulesFor(ref releases.Ref) []source.Rule {
	return slices.Concat(ref.Rules, p.config.Plugins, ref.Source.Plugins)
}

// LinkedBy returns the plugins that a binary may need. There are none if its path is empty.
func (p *Plugins) LinkedBy(ref releases.Ref, binary string) ([]pulumidist.Plugin, error) {
	if binary == "" {
		return nil, nil
	}
	info, err := gobin.ReadFile(binary)
	if err != nil {
		return nil, err
	}
	return pulumidist.Plugins(info, p.rulesFor(ref)), nil
}

// AllLinkedBy is LinkedBy for a lock or a cache that must do without the network later.
// It tells the user of any that it cannot give, unless a version of it is among pinned.
func (p *Plugins) AllLinkedBy(
	ref releases.Ref, binary string, pinned []pulumidist.Plugin,
) ([]pulumidist.Plugin, error) {
	info, err := gobin.ReadFile(binary)
	if err != nil {
		return nil, err
	}
	for _, sdk := range pulumidist.Unversioned(info, p.rulesFor(ref)) {
		isThis := func(plugin pulumidist.Plugin) bool { return plugin.Name == sdk.Plugin }
		if !slices.ContainsFunc(pinned, isThis) {
			p.report.Noticef("%s: %s", ref.Component, sdk)
		}
	}
	return pulumidist.Plugins(info, p.rulesFor(ref)), nil
}

// ArchiveName returns the name of a plugin's archive. With no mirror there is no
// allow-list, so a server that no source has is added as a source of its own.
func (p *Plugins) ArchiveName(plugin pulumidist.Plugin, on platform.Platform) (artifact.Name, error) {
	if err := checkServer(plugin.Server); err != nil {
		return artifact.Name{}, err
	}
	name, err := pulumidist.PluginName(p.sources.All(), plugin, on)
	if !errors.Is(err, artifact.ErrRefused) || p.hasMirror {
		return name, err
	}
	p.sources.Add(pulumidist.ForServer(plugin, on))
	return pulumidist.PluginName(p.sources.All(), plugin, on)
}

// AddLockedServers adds as sources the servers that the lock names for its plugins, so that its pins can be fetched.
func (p *Plugins) AddLockedServers(on platform.Platform) {
	for _, plugin := range p.pins.Lock.PinnedPlugins() {
		_, _ = p.ArchiveName(plugin, on) // fetching the pin reports a server that will not do
	}
}

func (p *Plugins) locked(plugin pulumidist.Plugin, on platform.Platform) (lockfile.Pin, bool) {
	e, _ := p.pins.Lock.Plugin(plugin)
	return e.On(on.String())
}

// allow refuses a plugin that the lock lacks, if --locked is set.
func (p *Plugins) allow(plugin pulumidist.Plugin, on platform.Platform) error {
	if _, ok := p.locked(plugin, on); ok || !p.pins.Strict {
		return nil
	}
	what := fmt.Sprintf("the plugin %s for %s", plugin, on)
	return p.pins.AllowUnpinned(what, p.lockFlag(plugin, on)+p.pins.PlatformFlag(on))
}

// pin returns a plugin's archive, with a digest if the lock has one.
func (p *Plugins) pin(plugin pulumidist.Plugin, on platform.Platform) (lockfile.Pin, error) {
	if pin, ok := p.locked(plugin, on); ok {
		return pin, nil
	}
	if err := p.allow(plugin, on); err != nil {
		return lockfile.Pin{}, err
	}
	name, err := p.ArchiveName(plugin, on)
	return lockfile.Pin{Name: name}, err
}

// pinWith is pin for a user who may have given a checksum. Only the archive itself can be held to that.
func (p *Plugins) pinWith(
	plugin pulumidist.Plugin, on platform.Platform, checksum artifact.Digest,
) (lockfile.Pin, error) {
	p.AddLockedServers(on)
	pin, err := p.pin(plugin, on)
	if err != nil || checksum.IsZero() {
		return pin, err
	}
	if !pin.Allows(checksum) {
		return lockfile.Pin{}, fault.Refused("--checksum differs from the digest of %s in %s", plugin, p.pins.Path)
	}
	return lockfile.Pin{Name: pin.Name, Digest: checksum}, nil
}

// Fetch returns a plugin's archive.
func (p *Plugins) Fetch(ctx context.Context, plugin pulumidist.Plugin, on platform.Platform) (cache.File, error) {
	pin, err := p.pinWith(plugin, on, artifact.Digest{})
	if err != nil {
		return cache.File{}, err
	}
	return p.fetcher.Pinned(ctx, pin)
}

// FetchLinked installs all that a component links, or for another platform only downloads it.
func (p *Plugins) FetchLinked(ctx context.Context, ref releases.Ref, binary string, on platform.Platform) error {
	linked, err := p.AllLinkedBy(ref, binary, nil)
	if err != nil {
		return err
	}
	if on == platform.Host() {
		return p.InstallAll(ctx, linked)
	}
	for _, plugin := range linked {
		if _, err := p.Fetch(ctx, plugin, on); err != nil {
			return err
		}
	}
	return nil
}

// LatestVersion returns the version of a plugin's newest release.
func (p *Plugins) LatestVersion(ctx context.Context, plugin pulumidist.Plugin) (string, error) {
	plugin.Version = "0.0.0" // a server's URL may have a place for one, and any will do to find the source
	name, err := p.ArchiveName(plugin, platform.Host())
	if err != nil {
		return "", err
	}
	tag, err := p.fetcher.Latest(ctx, name.Source())
	return strings.TrimPrefix(tag, "v"), explainOwner(plugin, err)
}
