package supply

import (
	"context"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/ident"
	"github.com/planton-mirror/planton-mirror/internal/upstream/origin"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// Zips is what a supplier has of a provider.
type Zips struct {
	// Digests are zero in a list of every version.
	Digests map[tofudist.Package]artifact.Digest
	// HeldOnly marks a parent's list of what it happens to hold. Outage is its reason, if that may pass.
	HeldOnly bool
	Outage   string
	// Private says that the registry was asked with a credential.
	Private bool
}

func zipsOf(packages []tofudist.Package) Zips {
	zips := Zips{Digests: map[tofudist.Package]artifact.Digest{}}
	for _, zip := range packages {
		zips.Digests[zip] = artifact.Digest{}
	}
	return zips
}

func providerOf(src source.Source) tofudist.Provider {
	provider, _ := tofudist.ProviderOf(src.Name) // no other source is asked for its zips
	return provider
}

func (d direct) Zips(ctx context.Context, version ident.Tag) (Zips, error) {
	if !d.src.Uses(source.FromRegistry) {
		return Zips{}, fault.New(origin.ErrNoList, "the mirror holds no such version of %s", providerOf(d.src))
	}
	zips, err := d.zipsAtRegistry(ctx, version)
	if err != nil {
		return Zips{}, err
	}
	zips.Private, err = d.NeedsCredential(ctx)
	return zips, err
}

func (d direct) zipsAtRegistry(ctx context.Context, version ident.Tag) (Zips, error) {
	if version.IsZero() {
		versions, err := d.origins.ProviderVersions(ctx, d.src)
		return zipsOf(providerOf(d.src).Packages(versions)), err
	}
	listing, err := d.List(ctx, version)
	if err != nil {
		return Zips{}, err
	}
	zips := zipsOf(nil)
	for _, asset := range listing.Assets {
		name, err := artifact.NewName(d.src.Name, version.String(), asset.Name)
		if err != nil {
			return Zips{}, err
		}
		zip, _ := tofudist.PackageOf(name) // a registry lists nothing else
		zips.Digests[zip] = asset.Digest
	}
	return zips, nil
}

func (p parent) Zips(ctx context.Context, version ident.Tag) (Zips, error) {
	provider := providerOf(p.src)
	if version.IsZero() {
		list, err := p.mirror.ProviderVersions(ctx, provider)
		zips := zipsOf(list.Packages(provider))
		zips.HeldOnly = list.HeldOnly
		zips.Outage = list.Outage
		zips.Private = list.Private
		return zips, err
	}
	described, err := p.mirror.ProviderArchives(ctx, provider, version.String())
	if err != nil {
		return Zips{}, err
	}
	zips := zipsOf(nil)
	zips.Private = described.Private
	for target, archive := range described.Archives {
		on, ok := tofudist.ParseTarget(target)
		if !ok || archive.Digest().IsZero() {
			return Zips{}, fault.Corrupt("the parent gives no zh: hash for %s %s on %.40q", provider, version, target)
		}
		zips.Digests[tofudist.Package{Provider: provider, Version: version.String(), Platform: on}] = archive.Digest()
	}
	return zips, nil
}

func (n nowhere) Zips(_ context.Context, version ident.Tag) (Zips, error) {
	wanted := strings.TrimSpace(providerOf(n.src).String() + " " + version.String())
	const format = "the mirror is offline and does not hold %s: import a bundle that has it"
	return Zips{}, fault.New(ErrOffline, format, wanted)
}
