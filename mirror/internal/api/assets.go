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
	"github.com/planton-mirror/planton-mirror/internal/base/ident"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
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

type listingKey struct {
	source string
	tag    ident.Tag
}

// assets lists a release: what the mirror holds, and what the origin lists.
func (a *API) assets(r *request) error {
	src, tag, err := a.release(r)
	if err != nil {
		return err
	}
	if err := a.Policy.AwaitWholeIndex(r.Context()); err != nil {
		return err
	}
	held, err := a.heldRecords(r, src, tag)
	if err != nil {
		return err
	}
	listed, err := a.listedAssets(r, src, tag)
	if err != nil {
		return err
	}
	names := slices.Clone(listed.Assets)
	digests := map[string]artifact.Digest{}
	for _, record := range held {
		names = append(names, record.Name.Asset())
		digests[record.Name.Asset()] = record.Original.Digest
	}
	slices.Sort(names)
	listed.Assets = slices.Compact(names)
	listed.Digests = digests
	return reply(r, http.StatusOK, listed)
}

// release returns the release that a request names, if the caller may use its source and it is not blocked.
func (a *API) release(r *request) (source.Source, ident.Tag, error) {
	name, err := r.source()
	if err != nil {
		return source.Source{}, ident.Tag{}, err
	}
	tag, err := r.tag()
	if err != nil {
		return source.Source{}, ident.Tag{}, err
	}
	current, err := a.Policy.CheckSource(r.caller, name.String())
	if err != nil {
		return source.Source{}, ident.Tag{}, err
	}
	seesRefused := r.flag("refused") && r.caller.Scope.Allows(wire.Admin)
	if block, blocked := current.ReleaseBlock(name.String(), tag.String()); blocked && !seesRefused {
		return source.Source{}, ident.Tag{}, block.BlockError()
	}
	return a.Policy.SourcesAt(current).Get(name.String()), tag, nil
}

// heldRecords returns what the caller may see of a release.
func (a *API) heldRecords(r *request, src source.Source, tag ident.Tag) ([]artifact.Record, error) {
	var held []artifact.Record
	for records, err := range a.Catalog.Scan(index.Page{Source: src.Name, Tag: tag.String()}) {
		if err != nil {
			return nil, err
		}
		if winner := a.Catalog.Winner(records); a.Policy.Shows(r.caller, winner, r.flag("refused")) {
			held = append(held, winner)
		}
	}
	return held, nil
}

// listedAssets returns the origin's list of a release, if it has one that the caller may see.
func (a *API) listedAssets(r *request, src source.Source, tag ident.Tag) (wire.Assets, error) {
	hidden, err := a.lists().AreHidden(r.Context(), r.caller, src)
	if err != nil {
		return wire.Assets{}, err
	}
	if hidden {
		return wire.Assets{HeldOnly: true}, nil
	}
	key := listingKey{src.Name, tag}
	if listed, ok := a.listings.Get(key); ok {
		return listed, nil
	}
	listed, err := a.askForListing(r.Context(), src, tag)
	if err != nil {
		return wire.Assets{}, err
	}
	life := listedFor
	unfinished := src.HasManifests() && len(listed.Unlisted) > 0
	if listed.HeldOnly || unfinished {
		life = unlistedFor
	}
	a.listings.Put(key, listed, life)
	return listed, nil
}

// askForListing falls back on the release's held manifests while the origin is away.
func (a *API) askForListing(ctx context.Context, src source.Source, tag ident.Tag) (wire.Assets, error) {
	brief, cancel := context.WithTimeout(ctx, listPatience)
	defer cancel()
	listing, err := a.Ingest.Listing(brief, src, tag)
	if errors.Is(err, artifact.ErrUnavailable) && src.HasManifests() {
		if held, err := a.Ingest.HeldListing(ctx, src, tag); err == nil {
			return wire.Assets{Assets: held.Names()}, nil
		}
	}
	noList := errors.Is(err, artifact.ErrAbsent) || errors.Is(err, fault.ErrOffline)
	if err != nil && !noList {
		return wire.Assets{}, ingest.FromOrigin(err)
	}
	return wire.Assets{Assets: listing.Names(), Unlisted: listing.Unlisted, HeldOnly: noList || listing.HeldOnly}, nil
}
