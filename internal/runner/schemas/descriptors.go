package schemas

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/releases"
	"github.com/planton-mirror/planton-mirror/internal/upstream/componentname"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/derivation"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
)

// Descriptors returns a kind's descriptors, verified and cached: from the mirror, or else derived here.
// They are absent if the release has no schema for the kind.
func (f *Finder) Descriptors(ctx context.Context, ref releases.Ref) (cache.File, error) {
	pin, err := f.descriptorsPin(ref)
	if err != nil {
		return cache.File{}, err
	}
	return f.Releases.Fetcher.Pinned(ctx, pin)
}

// descriptorsPin has no digest if the lock has none, and allows that.
func (f *Finder) descriptorsPin(ref releases.Ref) (lockfile.Pin, error) {
	if pin, ok := f.lockedDescriptors(ref); ok {
		return pin, nil
	}
	if err := f.Releases.RequireVersion(ref); err != nil {
		return lockfile.Pin{}, err
	}
	what := fmt.Sprintf("the schema of %s %s of %s", ref.Component, ref.Tag, ref.Source.Name)
	if err := f.Releases.Pins.AllowUnpinned(what, "-f MANIFEST --module-version "+ref.Tag); err != nil {
		return lockfile.Pin{}, err
	}
	name, err := descriptorsName(ref)
	return lockfile.Pin{Name: name}, err
}

func descriptorsName(ref releases.Ref) (artifact.Name, error) {
	name, err := artifact.NewName(ref.Source.Name, ref.Tag, contract.DescriptorsAsset(ref.Component))
	if err != nil {
		return name, fault.Invalid("%w", err)
	}
	return name, nil
}

func (f *Finder) lockedDescriptors(ref releases.Ref) (lockfile.Pin, bool) {
	e, ok := f.Releases.Pins.Lock.Descriptor(ref.Source.Name, ref.Component)
	if !ok || e.Tag != ref.Tag {
		return lockfile.Pin{}, false
	}
	return e.On(lockfile.AnyPlatform)
}

// fromDescriptors is Find for a module that does not hold its schema.
func (f *Finder) fromDescriptors(ctx context.Context, ref releases.Ref) (*schema.Schema, error) {
	if module, _ := f.Releases.Locked(ref); module.NoSchema && module.Tag == ref.Tag {
		return nil, nil
	}
	if twin, ok := f.twinInstead(ref); ok {
		return f.read(ctx, twin, func(binary cache.File) (*schema.Schema, error) { return f.scan(binary, ref.Kind) })
	}
	pin, err := f.descriptorsPin(ref)
	if err != nil {
		return nil, err
	}
	s, err := f.read(ctx, pin, func(set cache.File) (*schema.Schema, error) {
		return schema.LoadDerived(set.Path, ref.Kind)
	})
	if errors.Is(err, derivation.ErrNoSchema) && pin.Digest.IsZero() {
		return nil, nil
	}
	return s, err
}

// inPlaceOfBinary returns nil unless the kind's descriptors are pinned, cached or served, and save a download.
func (f *Finder) inPlaceOfBinary(ctx context.Context, ref releases.Ref) (*schema.Schema, error) {
	module := ref.For(contract.TofuTool)
	if _, ok := f.lockedDescriptors(ref); ok {
		return f.fromDescriptors(ctx, module)
	}
	name, err := descriptorsName(ref)
	if err != nil || f.Releases.Pins.Strict || f.Binaries.IsAtHand(ref) {
		return nil, nil //nolint:nilerr // with no version, the binary may still be built
	}
	if f.Releases.Fetcher.Uplink.Mirror == nil && !f.isCached(name) {
		return nil, nil
	}
	s, err := f.fromDescriptors(ctx, module)
	if errors.Is(err, artifact.ErrAbsent) || errors.Is(err, fault.ErrOffline) || errors.Is(err, fault.ErrDenied) {
		return nil, nil
	}
	return s, err
}

func (f *Finder) read(
	ctx context.Context, pin lockfile.Pin, load func(cache.File) (*schema.Schema, error),
) (*schema.Schema, error) {
	release := f.Releases.Cache.Hold(ctx, pin.Name)
	defer release()
	file, err := f.Releases.Fetcher.Pinned(ctx, pin)
	if err != nil {
		return nil, err
	}
	return load(file)
}

// twinInstead returns the kind's Pulumi binary, if the lock vouches for that alone, or it saves a download.
func (f *Finder) twinInstead(ref releases.Ref) (lockfile.Pin, bool) {
	if _, ok := f.lockedDescriptors(ref); ok {
		return lockfile.Pin{}, false
	}
	if pin, ok := f.lockedTwin(ref); ok {
		return pin, true
	}
	name, err := descriptorsName(ref)
	if err != nil || f.Releases.Pins.Strict || f.isCached(name) {
		return lockfile.Pin{}, false
	}
	for _, on := range []platform.Platform{platform.Host(), derivation.TwinPlatform} {
		names, _ := componentname.Candidates(ref.Source.Name, ref.Tag, ref.Component, on) // or there are none
		if i := slices.IndexFunc(names, f.isCached); i >= 0 {
			return lockfile.Pin{Name: names[i]}, true
		}
	}
	return lockfile.Pin{}, false
}

// lockedTwin prefers a binary that is cached, and then this machine's. That of any platform has the schema.
func (f *Finder) lockedTwin(ref releases.Ref) (lockfile.Pin, bool) {
	e, ok := f.Releases.Locked(ref.For(contract.PulumiTool))
	if !ok || e.Tag != ref.Tag || len(e.Files) == 0 {
		return lockfile.Pin{}, false
	}
	for _, file := range e.Files {
		if pin, ok := e.On(file.Platform); ok && f.isCached(pin.Name) {
			return pin, true
		}
	}
	if pin, ok := e.On(platform.Host().String()); ok {
		return pin, true
	}
	return e.On(e.Files[0].Platform)
}

func (f *Finder) isCached(name artifact.Name) bool {
	_, ok := f.Releases.Cache.Lookup(name)
	return ok
}
