package ingest

import (
	"context"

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
