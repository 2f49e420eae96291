package origin

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/base/ident"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// registry is the provider registry at the host in a provider's address. A version is a release, and a zip an asset.
type registry struct {
	origins  *Origins
	src      source.Source
	provider tofudist.Provider
}

func (o *Origins) registryOf(src source.Source) registry {
	provider, _ := tofudist.ProviderOf(src.Name) // no other source has this origin
	return registry{origins: o, src: src, provider: provider}
}

// ProviderVersions returns all the versions of a provider, oldest first.
// It returns [ErrNoList] for a source that has been given other origins than its registry.
func (o *Origins) ProviderVersions(ctx context.Context, src source.Source) ([]tofudist.Version, error) {
	if !src.Uses(source.FromRegistry) {
		return nil, ErrNoList
	}
	api, err := o.registryOf(src).connect(ctx)
	if err != nil {
		return nil, err
	}
	return api.versions(ctx)
}

// Open downloads nothing until the zip's digest is known to be signed.
func (r registry) Open(ctx context.Context, want Want) (*Download, error) {
	zip, ok := tofudist.PackageOf(want.Name)
	if !ok {
		return nil, artifact.ErrAbsent
	}
	api, err := r.connect(ctx)
	if err != nil {
		return nil, err
	}
	offer, err := api.verifiedOffer(ctx, zip.Version, zip.Platform)
	if errors.Is(err, artifact.ErrAbsent) {
		return nil, finalError{err}
	}
	if err != nil {
		return nil, err
	}
	d := &Download{From: httpget.Redact(offer.zipURL), Digest: offer.digest, Private: api.token != ""}
	if want.holds(offer.digest) {
		return d, nil
	}
	d.Body, err = want.Open(ctx, api.request(offer.zipURL))
	if err != nil {
		return nil, api.explainMissingFile(err)
	}
	return d, nil
}

// List gives every platform's digest, which one signed SHA256SUMS usually has.
func (r registry) List(ctx context.Context, tag ident.Tag) (Listing, error) {
	api, err := r.connect(ctx)
	if err != nil {
		return Listing{}, err
	}
	versions, err := api.versions(ctx)
	if err != nil {
		return Listing{}, err
	}
	i := slices.IndexFunc(versions, func(v tofudist.Version) bool { return v.Number == tag.String() })
	if i < 0 {
		return Listing{}, fault.Absent("%s has no version %s", r.provider, tag)
	}
	var listing Listing
	var last offer
	for _, on := range versions[i].Platforms {
		name, err := tofudist.Package{Provider: r.provider, Version: tag.String(), Platform: on}.Name()
		if err != nil {
			return Listing{}, err
		}
		digest := last.digestFor(on)
		if digest.IsZero() {
			last, err = api.verifiedOffer(ctx, tag.String(), on)
			digest = last.digest
		}
		if errors.Is(err, artifact.ErrAbsent) {
			continue // the registry has just said that there is no such zip after all
		}
		if err != nil {
			return Listing{}, err
		}
		listing.Assets = append(listing.Assets, Asset{Name: name.Asset(), Digest: digest})
	}
	return listing, nil
}

// digestFor returns what the offer's SHA256SUMS says of the zip for another platform, or zero.
func (o offer) digestFor(other platform.Platform) artifact.Digest {
	stem, ok := strings.CutSuffix(o.file, "_"+tofudist.Target(o.on)+".zip")
	if !ok {
		return artifact.Digest{}
	}
	return o.sums[stem+"_"+tofudist.Target(other)+".zip"]
}

func (r registry) Latest(ctx context.Context, engine contract.Engine) (ident.Tag, error) {
	return newestOf(ctx, r, engine)
}

func (r registry) Releases(ctx context.Context, _ contract.Engine, n int) ([]ident.Tag, error) {
	versions, err := r.origins.ProviderVersions(ctx, r.src)
	var tags []string
	for _, v := range slices.Backward(versions) {
		if !tofudist.IsPrerelease(v.Number) {
			tags = append(tags, v.Number)
		}
	}
	return releasesFound(r.src, "", firstOf(tags, n), err)
}
