package holdings

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/index"
	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tagorder"
)

// Source is a series of releases.
type Source struct {
	Name string
	// Title is what people call it.
	Title string
	// Type is Component for a source of releases, whatever they hold.
	Type Type
	// Releases are all of them, the newest first. Ask [View.Visible] which to show.
	Releases []index.Release
	// Newest is the newest that the caller may see.
	Newest index.Release
}

// Sources returns those with a release that the caller may see, by their titles.
func (v View) Sources() ([]Source, error) {
	all, err := v.Catalog.Releases()
	if err != nil {
		return nil, err
	}
	byName := map[string][]index.Release{}
	for _, release := range all {
		byName[release.Source] = append(byName[release.Source], release)
	}
	var sources []Source
	for _, releases := range byName {
		if src, ok := v.sourceOf(releases); ok {
			sources = append(sources, src)
		}
	}
	slices.SortFunc(sources, func(a, b Source) int {
		return cmp.Or(strings.Compare(a.Title, b.Title), strings.Compare(a.Name, b.Name))
	})
	return sources, nil
}

// Source returns one source. It is absent if the caller may see none of it.
func (v View) Source(name string) (Source, error) {
	all, err := v.Catalog.Releases()
	if err != nil {
		return Source{}, err
	}
	isOther := func(r index.Release) bool { return r.Source != name }
	src, ok := v.sourceOf(slices.DeleteFunc(all, isOther))
	if !ok {
		return Source{}, fault.Absent("the mirror holds nothing of %.200q that you may read", name)
	}
	return src, nil
}

func (v View) sourceOf(releases []index.Release) (Source, bool) {
	slices.SortFunc(releases, NewestFirst)
	for _, release := range releases {
		item, ok := v.firstOf(release)
		if !ok {
			continue
		}
		src := Source{Name: release.Source, Title: release.Source, Type: item.Type, Releases: releases, Newest: release}
		switch {
		case item.Type == Provider || !item.URL.IsZero():
			src.Title = item.Title
		case item.Type == Module || item.Type == File:
			src.Type = Component
		}
		return src, true
	}
	return Source{}, false
}

// NewestFirst orders releases by their versions. A tag that is a digest has none, and goes by when it came.
func NewestFirst(a, b index.Release) int {
	if isDigestTag(a.Tag) && isDigestTag(b.Tag) {
		return b.FirstSeen.Compare(a.FirstSeen)
	}
	return tagorder.Compare(b.Tag, a.Tag)
}

// Visible returns up to limit of the releases that the caller may see, in their order.
func (v View) Visible(releases []index.Release, limit int) []index.Release {
	var visible []index.Release
	for _, release := range releases {
		if len(visible) == limit {
			break
		}
		if _, ok := v.firstOf(release); ok {
			visible = append(visible, release)
		}
	}
	return visible
}

// firstOf returns an item of a release that the caller may see.
// Damage to the index starts a rebuild, which every page then says.
func (v View) firstOf(release index.Release) (Item, bool) {
	const sample = 8
	page := index.Page{Source: release.Source, Tag: release.Tag, Limit: sample}
	names, _ := v.Catalog.List(page)
	for _, records := range names {
		if item, ok := v.Item(records); ok {
			return item, true
		}
	}
	// Only a rule tells one name from the next. Any other refusal holds for the rest too.
	if len(names) < sample || !errors.Is(v.Policy.CheckName(v.Caller, names[0][0].Name), fault.ErrDenied) {
		return Item{}, false
	}
	for item, err := range v.Items(page, func([]artifact.Record) bool { return true }) {
		return item, err == nil
	}
	return Item{}, false
}
