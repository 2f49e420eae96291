package origin

import (
	"context"
	"errors"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/base/ident"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// downloadHosts is upstream's download hosts, in whichever layout a release has.
type downloadHosts struct {
	origins *Origins
	src     source.Source
}

func (h downloadHosts) Open(ctx context.Context, want Want) (*Download, error) {
	tag := want.Name.Tag()
	if module, ok := contract.ParseModule(want.Name.Asset()); ok {
		return atHome(h, tag, h.all(), func(at home) (*Download, error) { return h.openModule(ctx, want, at, module) })
	}
	path, ok := contract.FilePath(want.Name.Asset())
	if !ok {
		return nil, artifact.ErrAbsent
	}
	d, err := atHome(h, tag, h.all(), func(at home) (*Download, error) { return h.openFile(ctx, want, at, path) })
	if errors.Is(err, artifact.ErrAbsent) {
		return nil, finalError{noAsset(want.Name)} // no GitHub release has a ~ in an asset's name
	}
	return d, err
}

func (h downloadHosts) openFile(ctx context.Context, want Want, at home, path string) (*Download, error) {
	r := h.request(at.host, releasePath(want.Name.Tag(), path))
	body, err := want.Open(ctx, r)
	if err != nil {
		return nil, err
	}
	return &Download{Body: body, From: httpget.Redact(r.URL)}, nil
}

// openModule looks for a module on one host, in each layout that its release may have.
func (h downloadHosts) openModule(ctx context.Context, want Want, at home, module contract.Module) (*Download, error) {
	tag := want.Name.Tag()
	manifest, err := h.manifest(ctx, at, tag, module.Engine)
	if err != nil && !errors.Is(err, artifact.ErrAbsent) {
		return nil, err
	}
	digest, listed := manifest[want.Name.Asset()]
	if manifest != nil && !listed {
		return nil, finalError{noAsset(want.Name)}
	}
	d := &Download{Digest: digest, doubt: func() { h.forgetManifest(at, tag, module.Engine) }}
	for _, layout := range at.layouts {
		r := h.request(at.host, releasePath(tag, layout.Path(module)))
		d.From = httpget.Redact(r.URL)
		if want.holds(digest) {
			return d, nil
		}
		d.Body, err = want.Open(ctx, r)
		switch {
		case err == nil:
			h.rememberHome(tag, home{at.host, []contract.Layout{layout}})
			return d, nil
		case errors.Is(err, artifact.ErrAbsent):
			continue
		case listed:
			// A module that has a published digest must not come, unchecked, from somewhere else.
			return nil, finalError{err}
		default:
			return nil, err
		}
	}
	if listed {
		const format = "release %s lists %s, but %s has it in no known layout: " +
			"if the layout has changed, give the source a URL template"
		return nil, finalError{fault.Unavailable(format, tag, want.Name.Asset(), httpget.Redact(at.host.url))}
	}
	return nil, artifact.ErrAbsent
}

func (h downloadHosts) List(ctx context.Context, tag ident.Tag) (Listing, error) {
	if !h.src.HasManifests() {
		return Listing{}, ErrNoList
	}
	return h.listManifests(ctx, tag.String(), h.all())
}

func (h downloadHosts) Latest(ctx context.Context, engine contract.Engine) (ident.Tag, error) {
	return newestOf(ctx, h, engine)
}

func (h downloadHosts) Releases(ctx context.Context, engine contract.Engine, n int) ([]ident.Tag, error) {
	if !h.src.HasManifests() {
		return nil, ErrNoList
	}
	tags, err := h.fullReleases(ctx, engine, n)
	// Saying where helps with a mistyped --downloads-url.
	where := " at " + httpget.Redact(h.all()[0].url+contract.DefinitionsPath+contract.StableFile)
	return releasesFound(h.src, where, tags, err)
}

// definition returns a file below [contract.DefinitionsPath], and the host that answered.
func (h downloadHosts) definition(ctx context.Context, path string) ([]byte, host, error) {
	path = contract.DefinitionsPath + path
	// An outage does not lead on to a retired host, whose answer would be months old.
	for _, from := range h.all() {
		data, err := httpget.Bytes(ctx, h.origins.opts.HTTP, h.request(from, path), contract.MaxDefinition)
		if !errors.Is(err, artifact.ErrAbsent) {
			return data, from, err
		}
	}
	return nil, host{}, fault.Absent("the download hosts of %s have no %s", h.src.Name, path)
}
