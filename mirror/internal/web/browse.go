package web

import (
	"iter"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/index"
	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/upstream/componentname"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tagorder"
)

const pageSize = 200

// entry is a row of assets.
type entry struct {
	artifact.Record
	Component, Platform string
}

func entryOf(r artifact.Record) entry {
	if component, on, ok := componentname.ParseAsset(r.Name.Asset()); ok {
		return entry{r, component, on.String()}
	}
	return entry{Record: r}
}

type browse struct {
	Search, Source, Tag string
	Sources             []string
	Releases            []index.Release
	Entries             []entry
	Next                string
}

// sources returns those with a release that the caller may see.
func (s *Site) sources(v Visit) (names []string, err error) {
	all, err := s.Catalog.Releases()
	for _, release := range slices.CompactFunc(all, func(a, b index.Release) bool { return a.Source == b.Source }) {
		if seen, _ := s.releases(v, func(r index.Release) bool { return r.Source == release.Source }, 1); len(seen) > 0 {
			names = append(names, release.Source)
		}
	}
	return names, err
}

// newest yields, for each asset of a source that keep accepts, its latest record that the caller may have.
func (s *Site) newest(v Visit, src string, keep func(asset string) bool) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		assets, _ := s.Catalog.Assets(src) // damage starts a rebuild, which the page then says
		for _, asset := range assets {
			if !keep(asset) {
				continue
			}
			tags, _ := s.Catalog.Tags(src, asset)
			for _, tag := range slices.Backward(tags) {
				name, _ := artifact.NewName(src, tag, asset)
				if r, err := s.Catalog.Lookup(v, name); err == nil && s.Policy.Check(v.Caller, r) == nil {
					if !yield(entryOf(r)) {
						return
					}
					break
				}
			}
		}
	}
}

// Browse renders the sources, a source's releases, a release's assets, or a search of all three.
func (s *Site) Browse(v Visit) ([]byte, error) {
	page := browse{Search: strings.TrimSpace(v.Query.Get("q")), Source: v.Query.Get("source"), Tag: v.Query.Get("tag")}
	var err error
	switch matches := func(text string) bool { return strings.Contains(spelling.Fold(text), spelling.Fold(page.Search)) }; {
	case page.Source != "" && page.Tag != "":
		var after artifact.Name
		_ = after.UnmarshalText([]byte(v.Query.Get("after"))) // a bad cursor starts at the top
		for records, err := range s.Catalog.Scan(index.Page{Source: page.Source, Tag: page.Tag, After: after}) {
			if err != nil {
				return nil, err
			} else if len(page.Entries) == pageSize {
				page.Next = page.Entries[pageSize-1].Name.String()
				break
			} else if r := s.Catalog.Winner(records); s.Policy.Check(v.Caller, r) == nil {
				page.Entries = append(page.Entries, entryOf(r))
			}
		}
	case page.Source != "":
		page.Releases, err = s.releases(v, func(r index.Release) bool { return r.Source == page.Source }, 2000)
		slices.SortFunc(page.Releases, func(a, b index.Release) int { return tagorder.Compare(b.Tag, a.Tag) })
	case page.Search == "":
		page.Sources, err = s.sources(v)
	default:
		sources, _ := s.sources(v)
		for _, src := range sources {
			if matches(src) {
				page.Sources = append(page.Sources, src)
			}
			for e := range s.newest(v, src, func(asset string) bool { return len(page.Entries) < pageSize/2 && matches(asset) }) {
				page.Entries = append(page.Entries, e)
			}
		}
		page.Releases, err = s.releases(v, func(r index.Release) bool { return matches(r.Tag) }, pageSize/2)
	}
	if err != nil {
		return nil, err
	}
	return render(s, v, "browse", "Browse", page)
}
