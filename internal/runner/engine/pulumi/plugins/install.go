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
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/plugincache"
	"github.com/planton-mirror/planton-mirror/internal/runner/fetch"
	"github.com/planton-mirror/planton-mirror/internal/runner/installed"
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

// InstallAll installs several at once.
func (p *Plugins) InstallAll(ctx context.Context, all []pulumidist.Plugin) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(fetch.AtOnce)
	for _, plugin := range all {
		group.Go(func() error { return p.install(ctx, plugin, InstallOptions{}) })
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
	archive, err := p.archiveToInstall(ctx, plugin, opts)
	if err != nil {
		return err
	}
	return p.unpack(ctx, plugin, archive, replace)
}

// archiveToInstall returns a verified archive. One that is the user's own file has no name.
func (p *Plugins) archiveToInstall(
	ctx context.Context, plugin pulumidist.Plugin, opts InstallOptions,
) (cache.File, error) {
	if opts.File == "" {
		return p.Fetch(ctx, plugin, platform.Host(), opts.Checksum)
	}
	blob, err := verify.File(opts.File)
	if err != nil {
		return cache.File{}, fault.Invalid("--file: %w", err)
	}
	pin, _ := p.locked(plugin, platform.Host())
	for _, want := range []artifact.Digest{opts.Checksum, pin.Digest} {
		if !want.IsZero() && want != blob.Digest {
			const format = "%s is %s, but the lock or checksum requires %s"
			return cache.File{}, fault.Corrupt(format, opts.File, blob.Digest, want)
		}
	}
	return cache.File{Path: opts.File, Record: artifact.Record{Content: blob}}, nil
}

func (p *Plugins) unpack(ctx context.Context, plugin pulumidist.Plugin, archive cache.File, replace bool) error {
	err := p.unpacked.Install(ctx, plugin, archive.Path, replace)
	if errors.Is(err, plugincache.ErrNeedsPulumi) {
		err = p.installWithPulumi(ctx, plugin, archive.Path)
	}
	if err != nil {
		return err
	}
	p.record(plugin, archive.Content.Digest)
	p.report.Noticef("Installed %s", plugin)
	return nil
}

// record notes what a plugin's folder holds, if it has one, just after this archive was unpacked into it.
func (p *Plugins) record(plugin pulumidist.Plugin, archive artifact.Digest) {
	if p.unpacked.Has(plugin) {
		p.inspector.Record(p.unpacked.Folder(plugin), archive)
	}
}

// installWithPulumi hands a verified archive to the CLI, which runs its language's package manager.
func (p *Plugins) installWithPulumi(ctx context.Context, plugin pulumidist.Plugin, archive string) error {
	pulumi, err := p.cli.Get(ctx)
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
