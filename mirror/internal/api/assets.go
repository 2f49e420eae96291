package api

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/planton-mirror/planton-mirror/index"
	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/ingest"
)

const (
	// listedFor is how long an origin's list stands, which spares its API quota.
	listedFor = 5 * time.Minute
	// unlistedFor is how long it stands if it is missing or lacks modules, which may come at any moment.
	unlistedFor = 5 * time.Second
	// listPatience is below the time for which a client waits for an answer.
	listPatience = 20 * time.Second
)

// assets lists a release: what the mirror holds, and what the origin lists.
func (a *API) assets(r *request) error {
	src, tag, err := a.release(r)
	if err != nil {
		return err
	}
	if err := a.current(r); err != nil {
		return err
	}
	held, err := a.heldRecords(r, src, tag)
	if err != nil {
		return err
	}
	answer, err := a.listedAssets(r, src, tag)
	if err != nil {
		return err
	}
	names, digests := slices.Clone(answer.Assets), map[string]artifact.Digest{}
	for _, record := range held {
		names, digests[record.Name.Asset()] = append(names, record.Name.Asset()), record.Original.Digest
	}
	slices.Sort(names)
	answer.Assets, answer.Digests = slices.Compact(names), digests
	return reply(r, http.StatusOK, answer)
}

// release returns the release that a request names, if the caller may use its source.
func (a *API) release(r *request) (src, tag string, err error) {
	probe, err := artifact.NewName(r.param("owner")+"/"+r.param("repo"), r.param("tag"), "x")
	if err != nil {
		return "", "", invalid(err)
	}
	_, err = a.Policy.CheckSource(r.caller, probe.Source())
	return probe.Source(), probe.Tag(), err
}

// heldRecords returns what the caller may see of a release.
func (a *API) heldRecords(r *request, src, tag string) (held []artifact.Record, err error) {
	for records, err := range a.Catalog.Scan(index.Page{Source: src, Tag: tag}) {
		if err != nil {
			return nil, err
		}
		if winner := a.Catalog.Winner(records); a.sees(r, winner) {
			held = append(held, winner)
		}
	}
	return held, nil
}

func (a *API) heldAssets(r *request, src, tag string) (assets []string, err error) {
	held, err := a.heldRecords(r, src, tag)
	for _, record := range held {
		assets = append(assets, record.Name.Asset())
	}
	return assets, err
}

// listedAssets returns the origin's list of a release, if it has one that the caller may see.
func (a *API) listedAssets(r *request, src, tag string) (wire.Assets, error) {
	sources, err := a.Policy.Sources()
	if err != nil {
		return wire.Assets{}, err
	}
	def := sources.Get(src)
	// With a token, the origin's list could be a private repository's.
	if r.caller.Name == wire.Anonymous && !def.Anonymous {
		if private, err := a.asksWithToken(r, def); private || err != nil {
			return wire.Assets{HeldOnly: true}, err
		}
	}
	key := src + "/" + tag
	if answer, ok := a.listings.Get(key); ok {
		return answer, nil
	}
	ctx, cancel := context.WithTimeout(r.Context(), listPatience)
	defer cancel()
	listing, err := a.Ingest.Listing(ctx, def, tag)
	if errors.Is(err, artifact.ErrUnavailable) && def.HasManifests() {
		if held, heldErr := a.Ingest.HeldListing(r.Context(), def, tag); heldErr == nil {
			listing, err = held, nil
		}
	}
	noList := errors.Is(err, artifact.ErrAbsent) || errors.Is(err, fault.ErrOffline)
	if err != nil && !noList {
		return wire.Assets{}, ingest.FromOrigin(err)
	}
	answer, life := wire.Assets{Assets: listing.Names(), Unlisted: listing.Unlisted, HeldOnly: noList || listing.HeldOnly}, listedFor
	if answer.HeldOnly || def.HasManifests() && len(listing.Unlisted) > 0 {
		life = unlistedFor
	}
	a.listings.Put(key, answer, life)
	return answer, nil
}
