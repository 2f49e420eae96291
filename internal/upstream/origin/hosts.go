package origin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

const (
	// homeFor is how long a release is believed to be where it was found.
	homeFor = 24 * time.Hour
	// manifestFor spares a sync or a fleet from reading the manifest again for each module.
	manifestFor = 10 * time.Minute
)

// host is one of upstream's download hosts, or what stands in for it.
type host struct {
	url string
	// retired is set for all but the newest. Such a host may have been given up.
	retired bool
}

type releaseKey struct{ source, tag string }

// home is where a release was found. Nothing but probing tells its host or layout.
type home struct {
	host host
	// layouts are those that it may have: just one, once a module has been found.
	layouts []contract.Layout
}

type manifestKey struct {
	host   host
	tag    string
	engine contract.Engine
}

func (o *Origins) hosts(src source.Source) (hosts []host) {
	urls := src.Generation().Hosts
	if len(o.DownloadsURLs) > 0 {
		urls = o.DownloadsURLs
	}
	for i, url := range urls {
		hosts = append(hosts, host{url: strings.TrimRight(url, "/"), retired: i > 0})
	}
	return hosts
}

func (o *Origins) hostRequest(src source.Source, h host, path string) httpget.Request {
	r := o.request(src, h.url+path)
	r.MayBeGone = h.retired
	return r
}

func releasePath(tag, path string) string {
	return contract.ReleasePath + source.Escape(tag) + "/" + strings.ReplaceAll(path, "+", "%2B")
}

// findRelease calls try for each of the hosts that may have a release, until one does.
// Once the release's home is known, no other host's outage can make a missing file unavailable.
func (o *Origins) findRelease(src source.Source, tag string, hosts []host, try func(home) error) error {
	known, isKnown := o.homes.Get(releaseKey{src.Name, tag})
	if isKnown {
		if err := try(known); !errors.Is(err, artifact.ErrAbsent) || errors.Is(err, errFinal) {
			return err
		}
	}
	var outage error
	for _, h := range hosts {
		if isKnown && h == known.host {
			continue
		}
		err := try(home{h, src.Generation().Layouts})
		switch {
		case err == nil || errors.Is(err, errFinal):
			return err
		case errors.Is(err, artifact.ErrAbsent) || isKnown:
		case contract.PrecedesCatalog(tag):
			outage = cmp.Or(outage, err)
		default:
			return err // the host that is away may have digests, which an older host's copy would escape
		}
	}
	return cmp.Or(outage, artifact.ErrAbsent)
}

func (o *Origins) openOnHosts(ctx context.Context, want Want) (d *Download, err error) {
	module, isModule := contract.ParseModule(want.Name.Asset())
	path, isFile := contract.FilePath(want.Name.Asset())
	if !isModule && !isFile {
		return nil, artifact.ErrAbsent
	}
	err = o.findRelease(want.Source, want.Name.Tag(), o.hosts(want.Source), func(at home) (err error) {
		if isModule {
			d, err = o.openModule(ctx, want, at, module)
			return err
		}
		r := o.hostRequest(want.Source, at.host, releasePath(want.Name.Tag(), path))
		d = &Download{From: httpget.Redact(r.URL)}
		d.Body, err = want.Open(ctx, r)
		return err
	})
	if isFile && errors.Is(err, artifact.ErrAbsent) {
		return nil, finalError{noAsset(want.Name)} // no GitHub release has a ~ in an asset's name
	}
	if err != nil {
		return nil, err
	}
	return d, nil
}

// openModule looks for a module on one host, in each layout that its release may have.
func (o *Origins) openModule(ctx context.Context, want Want, at home, module contract.Module) (*Download, error) {
	src, tag := want.Source, want.Name.Tag()
	manifest, err := o.manifest(ctx, src, at, tag, module.Engine)
	if err != nil && !errors.Is(err, artifact.ErrAbsent) {
		return nil, err
	}
	digest, listed := manifest[want.Name.Asset()]
	if manifest != nil && !listed {
		return nil, finalError{noAsset(want.Name)}
	}
	d := &Download{Digest: digest, doubt: func() { o.manifests.Forget(manifestKey{at.host, tag, module.Engine}) }}
	for _, layout := range at.layouts {
		r := o.hostRequest(src, at.host, releasePath(tag, layout.Path(module)))
		d.From = httpget.Redact(r.URL)
		if want.holds(digest) {
			return d, nil
		}
		d.Body, err = want.Open(ctx, r)
		if err == nil {
			o.homes.Put(releaseKey{src.Name, tag}, home{at.host, []contract.Layout{layout}}, homeFor)
			return d, nil
		}
		if !errors.Is(err, artifact.ErrAbsent) {
			return nil, endIf(listed, err)
		}
	}
	if listed {
		return nil, finalError{fault.Unavailable("release %s lists %s, but %s has it in no known layout: "+
			"if the layout has changed, give the source a URL template", tag, want.Name.Asset(), httpget.Redact(at.host.url))}
	}
	return nil, artifact.ErrAbsent
}

// endIf keeps a module that has a published digest from coming, unchecked, from somewhere else.
func endIf(listed bool, err error) error {
	if listed {
		return finalError{err}
	}
	return err
}

// manifest returns the list of an engine's modules in a release. It is absent
// until they are complete, and for good in a release from before there were lists.
func (o *Origins) manifest(ctx context.Context, src source.Source, at home, tag string, engine contract.Engine) (contract.Manifest, error) {
	if !slices.ContainsFunc(at.layouts, func(l contract.Layout) bool { return l.Manifests }) {
		return nil, artifact.ErrAbsent
	}
	key := manifestKey{at.host, tag, engine}
	if m, ok := o.manifests.Get(key); ok {
		return m, nil
	}
	for _, path := range contract.ManifestPaths(engine) {
		r := o.hostRequest(src, at.host, releasePath(tag, path))
		data, err := httpget.Bytes(ctx, o.HTTP, r, contract.MaxManifest)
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
		o.manifests.Put(key, m, manifestFor)
		o.homes.Put(releaseKey{src.Name, tag}, at, homeFor)
		return m, nil
	}
	return nil, artifact.ErrAbsent
}

// findManifest is manifest, on whichever host has the release.
func (o *Origins) findManifest(ctx context.Context, src source.Source, tag string, hosts []host, engine contract.Engine) (m contract.Manifest, err error) {
	err = o.findRelease(src, tag, hosts, func(at home) (err error) {
		m, err = o.manifest(ctx, src, at, tag, engine)
		return err
	})
	return m, err
}

// listedDigest returns the digest that a release's manifest gives an asset, or zero.
func (o *Origins) listedDigest(ctx context.Context, src source.Source, name artifact.Name) (artifact.Digest, error) {
	module, isModule := contract.ParseModule(name.Asset())
	if !isModule || !src.HasManifests() {
		return artifact.Digest{}, nil
	}
	m, err := o.findManifest(ctx, src, name.Tag(), o.hosts(src), module.Engine)
	if errors.Is(err, artifact.ErrAbsent) {
		return artifact.Digest{}, nil
	}
	if err != nil {
		return artifact.Digest{}, fmt.Errorf("read the release's digests (if its host has moved, set --downloads-url): %w", err)
	}
	return m[name.Asset()], nil
}

// Definition returns one of the small files below [contract.DefinitionsPath], which change at each release.
func (o *Origins) Definition(ctx context.Context, src source.Source, path string) ([]byte, error) {
	data, _, err := o.definition(ctx, src, path)
	return data, err
}

// definition is Definition that also says which host answered.
func (o *Origins) definition(ctx context.Context, src source.Source, path string) ([]byte, host, error) {
	// An outage does not lead on to a retired host, whose answer would be months old.
	for _, h := range o.hosts(src) {
		data, err := httpget.Bytes(ctx, o.HTTP, o.hostRequest(src, h, contract.DefinitionsPath+path), contract.MaxDefinition)
		if !errors.Is(err, artifact.ErrAbsent) {
			return data, h, err
		}
	}
	return nil, host{}, fault.Absent("the download hosts of %s have no %s%s", src.Name, contract.DefinitionsPath, path)
}
