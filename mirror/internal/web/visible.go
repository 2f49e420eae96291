package web

import (
	"context"
	"slices"

	"github.com/planton-mirror/planton-mirror/index"
	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/upstream/componentname"
)

// entry is a row of assets.
type entry struct {
	artifact.Record
	// These are empty for an asset that is no component.
	Component, Platform string
}

func entryOf(r artifact.Record) entry {
	component, on, ok := componentname.ParseAsset(r.Name.Asset())
	if !ok {
		return entry{Record: r}
	}
	return entry{Record: r, Component: component, Platform: on.String()}
}

func (s *Site) mayRead(v Visit, r artifact.Record) bool { return s.policy.Check(v.Caller, r) == nil }

// releases returns up to limit of the releases that keep accepts and the caller may see, the last fetched first.
func (s *Site) releases(v Visit, keep func(index.Release) bool, limit int) ([]index.Release, error) {
	all, err := s.catalog.Releases()
	if err != nil {
		return nil, err
	}
	slices.SortFunc(all, func(a, b index.Release) int { return b.FirstSeen.Compare(a.FirstSeen) })
	var visible []index.Release
	for _, release := range all {
		if len(visible) == limit {
			break
		}
		if keep(release) && s.seesRelease(v, release) {
			visible = append(visible, release)
		}
	}
	return visible, nil
}

// seesRelease goes by a release's first few names.
func (s *Site) seesRelease(v Visit, release index.Release) bool {
	names, _ := s.catalog.List(index.Page{Source: release.Source, Tag: release.Tag, Limit: 20})
	return slices.ContainsFunc(names, func(records []artifact.Record) bool {
		return s.mayRead(v, s.catalog.Winner(records))
	})
}

// sources returns those with a release that the caller may see.
func (s *Site) sources(v Visit) ([]string, error) {
	all, err := s.catalog.Releases() // in order of source
	if err != nil {
		return nil, err
	}
	var names []string
	for _, release := range slices.Backward(all) {
		listed := len(names) > 0 && names[len(names)-1] == release.Source
		if !listed && s.seesRelease(v, release) {
			names = append(names, release.Source)
		}
	}
	slices.Reverse(names)
	return names, nil
}

// assetsOf returns a source's asset names. Damage to the index starts a rebuild, which the page then says.
func (s *Site) assetsOf(src string) []string {
	names, _ := s.catalog.Assets(src)
	return names
}

// newest returns an asset's latest record that the caller may have.
func (s *Site) newest(ctx context.Context, v Visit, src, asset string) (entry, bool) {
	tags, _ := s.catalog.Tags(src, asset) // as in assetsOf
	for _, tag := range slices.Backward(tags) {
		name, _ := artifact.NewName(src, tag, asset) // the index holds only valid names
		r, err := s.catalog.Lookup(ctx, name)
		if err == nil && s.mayRead(v, r) {
			return entryOf(r), true
		}
	}
	return entry{}, false
}
