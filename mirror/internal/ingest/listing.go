package ingest

import (
	"context"
	"errors"
	"io"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/ident"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/origin"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tagorder"
	"github.com/planton-mirror/planton-mirror/mirror/internal/supply"
)

// Listing returns the assets that the origin has in a release. It is absent if the origin keeps no list.
func (in *Ingest) Listing(ctx context.Context, src source.Source, tag ident.Tag) (origin.Listing, error) {
	return in.supply.For(src).List(ctx, tag)
}

// ListsWithCredential reports whether the origin's lists of a source may be ones
// that only a credential of the mirror's shows.
func (in *Ingest) ListsWithCredential(ctx context.Context, src source.Source) (bool, error) {
	needs, err := in.supply.For(src).NeedsCredential(ctx)
	return needs, FromOrigin(err)
}

// HeldListing is Listing from the manifests that the mirror holds. It fails unless it holds all of them.
func (in *Ingest) HeldListing(ctx context.Context, src source.Source, tag ident.Tag) (origin.Listing, error) {
	var listing origin.Listing
	for _, engine := range contract.Engines {
		manifest, err := in.heldManifest(ctx, src, tag, engine)
		if err != nil {
			return origin.Listing{}, err
		}
		for asset, digest := range manifest {
			listing.Assets = append(listing.Assets, origin.Asset{Name: asset, Digest: digest})
		}
	}
	return listing, nil
}

func (in *Ingest) heldManifest(
	ctx context.Context, src source.Source, tag ident.Tag, engine contract.Engine,
) (contract.Manifest, error) {
	name, err := artifact.NewName(src.Name, tag.String(), contract.AssetAt(contract.ManifestPaths(engine)[0]))
	if err != nil {
		return nil, err
	}
	record, err := in.catalog.Lookup(ctx, name)
	if err != nil {
		return nil, err
	}
	f, err := in.blobs.OpenOriginal(ctx, record)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, contract.MaxManifest))
	if err != nil {
		return nil, err
	}
	return contract.ParseManifest(data, tag.String(), engine)
}

// listReleases returns the tags of up to n of a source's newest full releases, newest first.
// Where there is nobody to ask, they are those that the mirror holds.
func (in *Ingest) listReleases(
	ctx context.Context, src source.Source, engine contract.Engine, n int,
) ([]string, error) {
	if supply.OnlyHosted(src) {
		return in.heldReleases(src, n)
	}
	listed, err := in.supply.For(src).Releases(ctx, engine, n)
	if errors.Is(err, supply.ErrOffline) {
		return in.heldReleases(src, n)
	}
	if err != nil {
		return nil, FromOrigin(err)
	}
	var tags []string
	for _, tag := range listed {
		tags = append(tags, tag.String())
	}
	return tags, nil
}

func (in *Ingest) heldReleases(src source.Source, n int) ([]string, error) {
	releases, err := in.catalog.Releases()
	if err != nil {
		return nil, err
	}
	var tags []string
	for _, release := range releases {
		if release.Source == src.Name {
			tags = append(tags, release.Tag)
		}
	}
	tags = tagorder.FullReleases(tags)
	if len(tags) == 0 {
		return nil, fault.Absent("the mirror holds no full release of %s", src.Name)
	}
	return tags[:min(n, len(tags))], nil
}
