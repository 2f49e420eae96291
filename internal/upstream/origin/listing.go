package origin

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// Listing is what an origin says a release holds.
type Listing struct {
	Assets []Asset
	// Unlisted are the engines whose modules are missing from Assets: they are
	// still being published, or the release is older than manifests.
	Unlisted []contract.Engine
	// HeldOnly marks a parent mirror's list of what it happens to hold.
	HeldOnly bool
	// MayBeShort marks the list of a parent mirror that is too old to report its origin's outages.
	MayBeShort bool
}

// Names returns the assets' names.
func (l Listing) Names() (names []string) {
	for _, asset := range l.Assets {
		names = append(names, asset.Name)
	}
	return names
}

// List returns the assets of a release, from its manifests or else from GitHub.
// It is absent if no origin has a list of it.
func (o *Origins) List(ctx context.Context, src source.Source, tag string) (Listing, error) {
	var outage error
	if src.HasManifests() {
		listing, err := o.listOnHosts(ctx, src, tag, o.hosts(src))
		if err == nil || errors.Is(err, errFinal) {
			return listing, err
		}
		if !errors.Is(err, artifact.ErrAbsent) {
			outage = err
		}
	}
	listing, err := o.listOnGitHub(ctx, src, tag)
	if !src.Uses(source.Downloads) || slices.ContainsFunc(listing.Assets, isModule) {
		return listing, err
	}
	// The modules, if there are any, are on the download hosts.
	if outage != nil {
		return Listing{}, outage
	}
	listing.Unlisted = contract.Engines
	return listing, err
}

func isModule(a Asset) bool {
	_, ok := contract.ParseModule(a.Name)
	return ok
}

func (o *Origins) listOnGitHub(ctx context.Context, src source.Source, tag string) (Listing, error) {
	if !src.Uses(source.GitHub) {
		return Listing{}, fault.Absent("%s has no list of the assets of %s", src.Name, tag)
	}
	assets, err := o.assetsOnGitHub(ctx, src, tag)
	return Listing{Assets: assets}, err
}

func (o *Origins) listOnHosts(ctx context.Context, src source.Source, tag string, hosts []host) (listing Listing, err error) {
	err = o.findRelease(src, tag, hosts, func(at home) (err error) {
		listing, err = o.listOnHost(ctx, src, at, tag)
		return err
	})
	return listing, err
}

func (o *Origins) listOnHost(ctx context.Context, src source.Source, at home, tag string) (Listing, error) {
	var listing Listing
	all := contract.Manifest{}
	for _, engine := range contract.Engines {
		o.manifests.Forget(manifestKey{at.host, tag, engine}) // a listing is how a replaced asset is noticed
		m, err := o.manifest(ctx, src, at, tag, engine)
		if errors.Is(err, artifact.ErrAbsent) {
			listing.Unlisted = append(listing.Unlisted, engine)
		} else if err != nil {
			return Listing{}, err
		}
		maps.Copy(all, m)
	}
	if len(listing.Unlisted) == len(contract.Engines) {
		return Listing{}, artifact.ErrAbsent
	}
	for _, asset := range slices.Sorted(maps.Keys(all)) {
		listing.Assets = append(listing.Assets, Asset{Name: asset, Digest: all[asset]})
	}
	return listing, nil
}
