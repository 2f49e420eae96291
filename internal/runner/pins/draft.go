package pins

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// Options are the lock command's.
type Options struct {
	// Platforms are added to those in the lock. With none in either, this machine's is used.
	Platforms []platform.Platform
	// Update accepts other bytes under a name that is already locked.
	Update bool
	// Upgrade moves components, modules, providers and CLIs to the newest that is allowed.
	// Only, unless empty, names those that may move.
	Upgrade bool
	Only    []string
	// Prune drops the components, plugins and platforms that are not asked for.
	// A component stays if another manifest below the lock uses it.
	Prune bool
	// Format is the one to write. Zero keeps that of a lock that exists, and gives a new one the newest.
	// To name it also derives all that the lock says of each digest again.
	Format int
	// NoCLI leaves Pulumi's CLI out, and NoTofu OpenTofu's.
	NoCLI, NoTofu bool
	// Downloads starts to pin what the programs download as they deploy, and NoDownloads stops that.
	Downloads, NoDownloads bool
	// Tool, unless empty, is the one that the named manifests are deployed with, whatever they say.
	Tool contract.Tool
	// Plugins are pinned beside those that the components link.
	Plugins []pulumidist.Plugin
	// Providers are pinned for the modules that allow them, and else beside those that modules need.
	Providers []ProviderWish
}

// ProviderWish is a provider that the user names. With no version, it is the newest that each module allows.
type ProviderWish struct {
	Provider tofudist.Provider
	Version  string
}

// Draft is a lock that is being written, to which each engine adds its entries.
type Draft struct {
	Options Options
	// Before is the lock that Next will replace. It is only read.
	Before *lockfile.Lock
	Next   *lockfile.Lock
	// Platforms are those that every entry must cover. There is at least one.
	Platforms []platform.Platform
	// Renews, unless nil, reports whether a module is to take a newer version of a provider, if it allows one.
	Renews func(module lockfile.Entry, provider tofudist.Provider) bool

	describe Describer
}

// Describer returns all that a lock says of a record, from bytes that it has verified itself.
type Describer func(context.Context, artifact.Record) (lockfile.Pin, error)

// NewDraft starts an empty successor to a lock.
func NewDraft(before *lockfile.Lock, opts Options, describe Describer) *Draft {
	platforms := slices.Clone(opts.Platforms)
	if !opts.Prune || len(platforms) == 0 {
		for _, on := range before.Platforms() {
			if !slices.Contains(platforms, on) {
				platforms = append(platforms, on)
			}
		}
	}
	if len(platforms) == 0 {
		platforms = []platform.Platform{platform.Host()}
	}
	next := &lockfile.Lock{Format: cmp.Or(opts.Format, before.Format, lockfile.NewestFormat)}
	return &Draft{Options: opts, Before: before, Next: next, Platforms: platforms, describe: describe}
}

// Resolver returns the record of one thing on a platform.
type Resolver func(context.Context, platform.Platform) (artifact.Record, error)

// Entry resolves something on every platform at once.
func (d *Draft) Entry(ctx context.Context, name string, resolve Resolver) (lockfile.Entry, error) {
	records := make([]artifact.Record, len(d.Platforms))
	group, resolving := errgroup.WithContext(ctx)
	for i, on := range d.Platforms {
		group.Go(func() (err error) {
			records[i], err = resolve(resolving, on)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return lockfile.Entry{}, err
	}
	e := lockfile.Entry{Name: name, Source: records[0].Name.Source(), Tag: records[0].Name.Tag()}
	for i, r := range records {
		on := d.Platforms[i]
		if r.Name.Source() != e.Source || r.Name.Tag() != e.Tag {
			return e, fault.Refused("%s comes from %s for %s but from %s for %s, and a lock holds one source for it: "+
				"define a source that serves every platform", name, e.Source, d.Platforms[0], r.Name.Source(), on)
		}
		if err := d.checkUnchanged(r); err != nil {
			return e, err
		}
	}
	e.Files = make([]lockfile.File, len(records))
	var describing errgroup.Group
	for i, r := range records {
		describing.Go(func() (err error) {
			e.Files[i], err = d.File(ctx, r, d.Platforms[i].String())
			return err
		})
	}
	return e, describing.Wait()
}

// Portable is Entry for what is the same on every platform.
func (d *Draft) Portable(ctx context.Context, name string, r artifact.Record) (lockfile.Entry, error) {
	if err := d.checkUnchanged(r); err != nil {
		return lockfile.Entry{}, err
	}
	file, err := d.File(ctx, r, lockfile.AnyPlatform)
	return lockfile.Entry{Name: name, Source: r.Name.Source(), Tag: r.Name.Tag(), Files: []lockfile.File{file}}, err
}

// NeedNewestFormat moves the draft to the format that can pin what, unless the first was asked for.
func (d *Draft) NeedNewestFormat(what string) error {
	if d.Options.Format == lockfile.FirstFormat {
		return fault.Invalid("a lock of format %d cannot pin %s: leave out --format", lockfile.FirstFormat, what)
	}
	d.Next.Format = lockfile.NewestFormat
	return nil
}

// File returns what the lock is to say of a record. What it has said of the same bytes before costs no download.
func (d *Draft) File(ctx context.Context, r artifact.Record, on string) (lockfile.File, error) {
	if d.Next.Format == lockfile.FirstFormat {
		return lockfile.Pin{Name: r.Name, Digest: r.Content.Digest}.File(on), nil
	}
	afresh := d.Options.Update || d.Options.Format != 0
	for _, old := range d.Before.Pins(nil) {
		if !afresh && old.Name == r.Name && old.Digest == r.Content.Digest && !old.Blake3.IsZero() {
			return old.File(on), nil
		}
	}
	pin, err := d.describe(ctx, r)
	return pin.File(on), err
}

func (d *Draft) checkUnchanged(r artifact.Record) error {
	if d.Options.Update {
		return nil
	}
	for _, old := range d.Before.Pins(nil) {
		if old.Name == r.Name && old.Digest != r.Content.Digest {
			return fault.Corrupt("%s is now %s, but was locked as %s; if the change is expected, pass --update",
				r.Name, r.Content.Digest, old.Digest)
		}
	}
	return nil
}
