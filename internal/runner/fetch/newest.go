package fetch

import (
	"context"

	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/runner/uplink"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// Newest is LatestFor that also says whether the origin was asked. A mirror or a bundle may only know an older answer.
func (f *Fetcher) Newest(ctx context.Context, src string, engine contract.Engine) (wire.Latest, error) {
	viaMirror := func() (wire.Latest, error) { return f.Uplink.Mirror.Newest(ctx, src, engine) }
	viaOrigin := func() (wire.Latest, error) {
		if tag, ok := f.Cache.ImportedLatest(src); ok {
			return wire.Latest{Tag: tag}, nil
		}
		tag, err := f.Uplink.Origins.Latest(ctx, f.Sources.Get(src), engine)
		return wire.Latest{Tag: tag, Confirmed: true}, err
	}
	return uplink.Route(f.Uplink, viaMirror, viaOrigin)
}

// Offer is the versions of a provider that can be had, oldest first.
type Offer struct {
	Versions []tofudist.Version
	// Confirmed says that the list is its origin's, and not only of what is held.
	Confirmed bool
}

// ProviderOffer is ProviderVersions that also says whether the origin was asked.
func (f *Fetcher) ProviderOffer(ctx context.Context, provider tofudist.Provider) (Offer, error) {
	viaMirror := func() (Offer, error) {
		list, err := f.Uplink.Mirror.ProviderVersions(ctx, provider)
		isWhole := !list.HeldOnly || list.Outage == "" && f.Sources.Get(provider.Source()).IsHosted()
		return Offer{Versions: tofudist.VersionsOf(list.Packages(provider)), Confirmed: isWhole}, err
	}
	viaOrigin := func() (Offer, error) {
		zips, err := f.zipsWithoutMirror(ctx, provider)
		return Offer{Versions: tofudist.VersionsOf(zips), Confirmed: !f.Cache.Imported(provider.Source())}, err
	}
	return uplink.Route(f.Uplink, viaMirror, viaOrigin)
}
