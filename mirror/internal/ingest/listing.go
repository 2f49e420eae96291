package ingest

import (
	"context"
	"io"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/contract"
	"github.com/planton-mirror/planton-mirror/internal/fault"
	"github.com/planton-mirror/planton-mirror/internal/origin"
	"github.com/planton-mirror/planton-mirror/internal/source"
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
	listing := origin.Listing{Unlisted: listed.Unlisted, HeldOnly: listed.HeldOnly}
	for _, name := range listed.Assets {
		listing.Assets = append(listing.Assets, origin.Asset{Name: name})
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
