package plugins

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"

	"golang.org/x/sync/errgroup"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/codec/tree"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/plugincache"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/pulumicli"
	"github.com/planton-mirror/planton-mirror/internal/runner/fetch"
	"github.com/planton-mirror/planton-mirror/internal/runner/installed"
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
)

// InstallOptions adjust Install.
type InstallOptions struct {
	// File is a local archive to install from.
	File      string
	Checksum  artifact.Digest
	Reinstall bool
}

// Install puts a plugin into Pulumi's cache, verified, or mends the one that is there.
func (p *Plugins) Install(ctx context.Context, plugin pulumidist.Plugin, opts InstallOptions) error {
	return explainOwner(plugin, p.install(ctx, plugin, opts))
}

// Ensure is Install for a plugin that a lock or a component names.
func (p *Plugins) Ensure(ctx context.Context, plugin pulumidist.Plugin) error {
	return p.install(ctx, plugin, InstallOptions{})
}

// InstallAll installs several at once.
func (p *Plugins) InstallAll(ctx context.Context, all []pulumidist.Plugin) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(fetch.AtOnce)
	for _, plugin := range all {
		group.Go(func() error { return p.Ensure(ctx, plugin) })
	}
	return group.Wait()
}

func (p *Plugins) install(ctx context.Context, plugin pulumidist.Plugin, opts InstallOptions) error {
	if err := p.allow(plugin, platform.Host()); err != nil {
		return err
	}
	p.AddLockedServers(platform.Host())

	// What is already there cannot be assumed to match a checksum or a file.
	replace := opts != InstallOptions{}
	if !replace && p.unpacked.Has(plugin) {
		err := p.mend(ctx, plugin, installed.Thorough)
		if err != nil || p.unpacked.Has(plugin) {
			return err
		}
	}
	if opts.File != "" {
		return p.installFile(ctx, plugin, opts)
	}
	pin, err := p.pinWith(plugin, platform.Host(), opts.Checksum)
	if err != nil {
		return err
	}
	return p.put(ctx, plugin, replace, p.fetching(ctx, plugin, pin))
}

// stager fills a folder with a plugin's files, verified.
type stager func(dir string) (installed.Staged, error)

// fetching returns the stager that downloads a plugin. Its other versions here are bases for deltas.
func (p *Plugins) fetching(ctx context.Context, plugin pulumidist.Plugin, pin lockfile.Pin) stager {
	return func(dir string) (installed.Staged, error) {
		order := fetch.Order{Pin: pin, WholeIfHolds: pulumidist.SourceMarker}
		for _, other := range p.unpacked.Installed() {
			if other.Kind == plugin.Kind && other.Name == plugin.Name {
				order.Held = append(order.Held, p.unpacked.Folder(other).Unpacked("v"+other.Version))
			}
		}
		return p.installer.Stage(ctx, order, dir)
	}
}

// installFile installs the user's own archive.
func (p *Plugins) installFile(ctx context.Context, plugin pulumidist.Plugin, opts InstallOptions) error {
	blob, err := verify.File(opts.File)
	if err != nil {
		return fault.Invalid("--file: %w", err)
	}
	pin, _ := p.locked(plugin, platform.Host())
	for _, want := range []artifact.Digest{opts.Checksum, pin.Digest} {
		if !want.IsZero() && want != blob.Digest {
			return fault.Corrupt("%s is %s, but the lock or checksum requires %s", opts.File, blob.Digest, want)
		}
	}
	archive := cache.File{Path: opts.File, Record: artifact.Record{Content: blob}}
	return p.put(ctx, plugin, true, func(dir string) (installed.Staged, error) {
		return p.installer.StageArchive(archive, pin, dir)
	})
}

// put installs what stage brings. If that is source code, Pulumi does.
func (p *Plugins) put(ctx context.Context, plugin pulumidist.Plugin, replace bool, stage stager) error {
	archive, err := p.putBinary(ctx, plugin, replace, stage)
	if !errors.Is(err, plugincache.ErrNeedsPulumi) {
		return err
	}
	err = p.withArchive(ctx, archive, func(path string) error { return p.installWithPulumi(ctx, plugin, path) })
	if err != nil {
		return err
	}
	p.record(plugin, archive)
	p.report.Noticef("Installed %s", plugin)
	return nil
}

// withArchive keeps other runs from dropping an archive while use reads it, and fetches it again if one just has.
func (p *Plugins) withArchive(ctx context.Context, archive cache.File, use func(path string) error) error {
	if archive.Name.IsZero() {
		return use(archive.Path) // it is the user's own
	}
	release := p.archives.Hold(ctx, archive.Name)
	defer release()
	if !machine.Exists(archive.Path) {
		pin := lockfile.Pin{Name: archive.Name, Digest: archive.Content.Digest}
		if _, err := p.fetcher.Pinned(ctx, pin); err != nil {
			return err
		}
	}
	return use(archive.Path)
}

// putBinary is put that returns [plugincache.ErrNeedsPulumi] for source code, with its archive.
func (p *Plugins) putBinary(
	ctx context.Context, plugin pulumidist.Plugin, replace bool, stage stager,
) (cache.File, error) {
	var staged installed.Staged
	err := p.unpacked.Install(ctx, plugin, plugincache.Steps{
		Replace: replace,
		Fill: func(dir string) (err error) {
			staged, err = stage(dir)
			return err
		},
		Placed: func() {
			p.installer.Settle(p.installation(plugin), staged)
			p.report.Noticef("Installed %s", plugin)
		},
	})
	return staged.File, err
}

// record notes what a plugin's folder holds, if it has one, just after Pulumi has unpacked this archive into it.
func (p *Plugins) record(plugin pulumidist.Plugin, archive cache.File) {
	if p.unpacked.Has(plugin) {
		p.installer.Settle(p.installation(plugin), p.installer.OfArchive(archive, tree.Tree{}))
	}
}

// installWithPulumi hands a verified archive to the CLI, which runs its language's package manager.
func (p *Plugins) installWithPulumi(ctx context.Context, plugin pulumidist.Plugin, archive string) error {
	pulumi, err := p.cli.Get(ctx, pulumicli.Everything)
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, pulumi.Path,
		"plugin", "install", "--file", archive, "--reinstall", "--", plugin.Kind, plugin.Name, plugin.Version)
	cmd.Env = p.cli.Env()
	out, err := cmd.CombinedOutput()
	if err == nil {
		return nil
	}
	printed := cmp.Or(string(bytes.TrimSpace(out)), err.Error())
	removeErr := p.unpacked.Remove(context.WithoutCancel(ctx), plugin)
	return errors.Join(fmt.Errorf("install the dependencies of %s: %s", plugin, printed), removeErr)
}
