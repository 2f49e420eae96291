package origin

import (
	"context"
	"errors"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/ident"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// chain is all the origins of a source, asked in order.
type chain struct {
	origins *Origins
	src     source.Source
}

func (c chain) members() []Origin {
	var members []Origin
	for _, text := range c.src.Places() {
		members = append(members, c.origins.at(c.src, text))
	}
	return members
}

// listers are the members in the order in which their lists count. Manifests
// come first wherever they stand: only they say that a release is complete.
func (c chain) listers() []Origin {
	var manifests, others []Origin
	for _, member := range c.members() {
		if _, ok := member.(downloadHosts); ok {
			manifests = []Origin{member}
		} else {
			others = append(others, member)
		}
	}
	return append(manifests, others...)
}

// Open starts a download from the first origin that has the asset. It is absent only if every origin says so.
func (c chain) Open(ctx context.Context, want Want) (*Download, error) {
	if want.Open == nil {
		want.Open = c.origins.opts.HTTP.Open
	}
	want.Open = plainly(want.Open, want.Name)
	members := c.members()
	if fallback, ok := c.origins.pluginFallback(c.src, want.Name); ok {
		members = append(members, fallback)
	}

	var outage error
	for _, member := range members {
		d, err := member.Open(ctx, want)
		if err == nil {
			d.name = want.Name
			return d, nil
		}
		if errors.Is(err, errFinal) {
			return nil, outageOr(outage, err)
		}
		if outage == nil && !errors.Is(err, artifact.ErrAbsent) {
			outage = err
		}
	}
	return nil, outageOr(outage, noAsset(want.Name))
}

// List returns the assets of a release, from its manifests or else from the first origin that keeps a list.
func (c chain) List(ctx context.Context, tag ident.Tag) (Listing, error) {
	listers := c.listers()
	if !c.src.Uses(source.Downloads) {
		return c.firstList(ctx, listers, tag)
	}
	listing, hostsErr := listers[0].List(ctx, tag)
	if hostsErr == nil || errors.Is(hostsErr, errFinal) {
		return listing, hostsErr
	}
	listing, err := c.firstList(ctx, listers[1:], tag)
	if slices.ContainsFunc(listing.Assets, isModule) {
		return listing, err
	}
	// The modules, if there are any, are on the download hosts.
	if !errors.Is(hostsErr, artifact.ErrAbsent) {
		return Listing{}, hostsErr
	}
	listing.Unlisted = contract.Engines
	return listing, err
}

func (c chain) firstList(ctx context.Context, listers []Origin, tag ident.Tag) (Listing, error) {
	for _, member := range listers {
		listing, err := member.List(ctx, tag)
		if !errors.Is(err, ErrNoList) {
			return listing, err
		}
	}
	return Listing{}, fault.Absent("%s has no list of the assets of %s", c.src.Name, tag)
}

// Latest takes the word of the first origin that keeps a list of releases.
func (c chain) Latest(ctx context.Context, engine contract.Engine) (ident.Tag, error) {
	for _, member := range c.members() {
		tag, err := member.Latest(ctx, engine)
		if !errors.Is(err, ErrNoList) {
			return tag, err
		}
	}
	return ident.Tag{}, fault.Absent("%s has no list of releases: name a version", c.src.Name)
}

// Releases returns the list that counts most.
func (c chain) Releases(ctx context.Context, engine contract.Engine, n int) ([]ident.Tag, error) {
	for _, member := range c.listers() {
		tags, err := member.Releases(ctx, engine, n)
		if !errors.Is(err, ErrNoList) {
			return tags, err
		}
	}
	// A template's assets may well belong to a repository of the source's name.
	return c.origins.at(c.src, source.GitHub).Releases(ctx, engine, n)
}
