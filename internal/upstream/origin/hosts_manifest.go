package origin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// manifestFor spares a sync or a fleet from reading the manifest again for each module.
const manifestFor = 10 * time.Minute

type manifestKey struct {
	host   host
	tag    string
	engine contract.Engine
}

// readManifest is a manifest, and when it was read.
type readManifest struct {
	manifest contract.Manifest
	at       time.Time
}

// manifest returns the list of an engine's modules in a release. It is absent
// until they are complete, and for good in a release from before there were lists.
func (h downloadHosts) manifest(
	ctx context.Context, at home, tag string, engine contract.Engine,
) (contract.Manifest, error) {
	if !slices.ContainsFunc(at.layouts, func(l contract.Layout) bool { return l.Manifests }) {
		return nil, artifact.ErrAbsent
	}
	key := manifestKey{at.host, tag, engine}
	if read, ok := h.origins.manifests.Get(key); ok {
		return read.manifest, nil
	}
	for _, path := range contract.ManifestPaths(engine) {
		r := h.request(at.host, releasePath(tag, path))
		asked := time.Now()
		data, err := httpget.Bytes(ctx, h.origins.opts.HTTP, r, contract.MaxManifest)
		if errors.Is(err, artifact.ErrAbsent) {
			continue
		}
		if err != nil {
			return nil, err
		}
		m, err := contract.ParseManifest(data, tag, engine)
		if err != nil {
			return nil, finalError{fmt.Errorf("%s cannot be used: %w", httpget.Redact(r.URL), err)}
		}
		h.origins.manifests.Put(key, readManifest{manifest: m, at: asked}, manifestFor)
		h.rememberHome(tag, at)
		return m, nil
	}
	return nil, artifact.ErrAbsent
}

func (h downloadHosts) forgetManifest(at home, tag string, engine contract.Engine) {
	h.origins.manifests.Forget(manifestKey{at.host, tag, engine})
}

// findManifest is manifest, on whichever host has the release.
func (h downloadHosts) findManifest(
	ctx context.Context, tag string, hosts []host, engine contract.Engine,
) (contract.Manifest, error) {
	return atHome(h, tag, hosts, func(at home) (contract.Manifest, error) { return h.manifest(ctx, at, tag, engine) })
}

// listedDigest returns the digest that a release's manifest gives an asset, or zero.
func (h downloadHosts) listedDigest(ctx context.Context, name artifact.Name) (artifact.Digest, error) {
	module, ok := contract.ParseModule(name.Asset())
	if !ok || !h.src.HasManifests() {
		return artifact.Digest{}, nil
	}
	m, err := h.findManifest(ctx, name.Tag(), h.all(), module.Engine)
	if errors.Is(err, artifact.ErrAbsent) {
		return artifact.Digest{}, nil
	}
	if err != nil {
		const format = "read the release's digests (if its host has moved, set --downloads-url): %w"
		return artifact.Digest{}, fmt.Errorf(format, err)
	}
	return m[name.Asset()], nil
}

// listManifests joins a release's manifests, from whichever host has it. It is absent if there are none.
func (h downloadHosts) listManifests(ctx context.Context, tag string, hosts []host) (Listing, error) {
	return atHome(h, tag, hosts, func(at home) (Listing, error) { return h.listAt(ctx, at, tag) })
}

func (h downloadHosts) listAt(ctx context.Context, at home, tag string) (Listing, error) {
	var listing Listing
	all := contract.Manifest{}
	for _, engine := range contract.Engines {
		last, _ := h.origins.manifests.Get(manifestKey{at.host, tag, engine})
		if !isFresh(ctx, last.at) {
			h.forgetManifest(at, tag, engine) // a listing is how a replaced asset is noticed
		}
		m, err := h.manifest(ctx, at, tag, engine)
		if errors.Is(err, artifact.ErrAbsent) {
			listing.Unlisted = append(listing.Unlisted, engine)
			continue
		}
		if err != nil {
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
