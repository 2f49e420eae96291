package ingest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/origin"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tagorder"
)

// Listing returns the assets that the origin has in a release. It is absent if the origin keeps no list.
func (in *Ingest) Listing(ctx context.Context, src source.Source, tag string) (origin.Listing, error) {
	if in.Offline {
		return origin.Listing{}, fault.New(fault.ErrOffline, "the mirror is offline")
	}
	if in.Parent == nil {
		return in.Origins.List(ctx, src, tag)
	}
	listed, err := in.Parent.Assets(ctx, src.Name, tag)
	listing := origin.Listing{Unlisted: listed.Unlisted, HeldOnly: listed.HeldOnly, MayBeShort: err == nil && listed.Digests == nil}
	for _, name := range listed.Assets {
		listing.Assets = append(listing.Assets, origin.Asset{Name: name, Digest: listed.Digests[name]})
	}
	return listing, err
}

// HeldListing is Listing from the manifests that the mirror holds. It fails unless it holds all of them.
func (in *Ingest) HeldListing(ctx context.Context, src source.Source, tag string) (origin.Listing, error) {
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

func (in *Ingest) heldManifest(ctx context.Context, src source.Source, tag string, engine contract.Engine) (contract.Manifest, error) {
	name, err := artifact.NewName(src.Name, tag, contract.AssetAt(contract.ManifestPaths(engine)[0]))
	if err != nil {
		return nil, err
	}
	record, err := in.Catalog.Lookup(ctx, name)
	if err != nil {
		return nil, err
	}
	f, err := in.Blobs.OpenOriginal(ctx, record)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, contract.MaxManifest))
	if err != nil {
		return nil, err
	}
	return contract.ParseManifest(data, tag, engine)
}

// Releases returns the tags of up to n of a source's newest full releases, newest first.
func (in *Ingest) Releases(ctx context.Context, src source.Source, engine contract.Engine, n int) ([]string, error) {
	onlyHosted := slices.Equal(src.Places(), []string{source.Hosted})
	switch {
	case in.Offline || onlyHosted:
		return in.heldReleases(src, n)
	case in.Parent == nil || src.IsHosted():
		tags, err := in.Origins.Releases(ctx, src, engine, n)
		return tags, FromOrigin(err)
	}
	listed, err := remote.Get[wire.Releases](ctx, in.Parent, fmt.Sprintf("/v1/releases/%s?last=%d&engine=%s", src.Name, n, engine))
	if errors.Is(err, artifact.ErrAbsent) {
		return nil, fmt.Errorf("ask the parent for the releases of %s (if it is too old to list them, name them with --tag): %w", src.Name, err)
	}
	return listed.Tags, FromOrigin(err)
}

func (in *Ingest) heldReleases(src source.Source, n int) ([]string, error) {
	releases, err := in.Catalog.Releases()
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
