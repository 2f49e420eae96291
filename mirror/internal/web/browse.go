package web

import (
	"context"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/index"
	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tagorder"
)

const (
	pageSize    = 200
	maxFound    = 100 // of assets, and of releases
	maxReleases = 2000
)

type browse struct {
	Search, Source, Tag string
	Sources             []string
	Releases            []index.Release
	Entries             []entry
	Next                string
}

// Browse renders the sources, a source's releases, a release's assets, or a search of all three.
func (s *Site) Browse(ctx context.Context, v Visit) ([]byte, error) {
	page := browse{Search: strings.TrimSpace(v.Query.Get("q")), Source: v.Query.Get("source"), Tag: v.Query.Get("tag")}
	var err error
	switch {
	case page.Source != "" && page.Tag != "":
		page.Entries, page.Next, err = s.releasePage(v, page.Source, page.Tag)
	case page.Source != "":
		page.Releases, err = s.releasesOf(v, page.Source)
	case page.Search == "":
		page.Sources, err = s.sources(v)
	default:
		page.Sources, page.Entries = s.searchAssets(ctx, v, page.Search)
		page.Releases, err = s.releases(v, func(r index.Release) bool { return mentions(r.Tag, page.Search) }, maxFound)
	}
	if err != nil {
		return nil, err
	}
	return render(s, v, "browse", "Browse", page)
}

// releasePage returns a page of a release's assets, and the cursor for the next if there is one.
func (s *Site) releasePage(v Visit, src, tag string) (entries []entry, next string, err error) {
	after, _ := artifact.ParseName(v.Query.Get("after")) // a bad cursor starts at the top
	for records, err := range s.catalog.Scan(index.Page{Source: src, Tag: tag, After: after}) {
		if err != nil {
			return nil, "", err
		}
		if len(entries) == pageSize {
			return entries, entries[pageSize-1].Name.String(), nil
		}
		if r := s.catalog.Winner(records); s.mayRead(v, r) {
			entries = append(entries, entryOf(r))
		}
	}
	return entries, "", nil
}

func (s *Site) releasesOf(v Visit, src string) ([]index.Release, error) {
	releases, err := s.releases(v, func(r index.Release) bool { return r.Source == src }, maxReleases)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(releases, func(a, b index.Release) int { return tagorder.Compare(b.Tag, a.Tag) })
	return releases, nil
}

func mentions(text, search string) bool {
	return strings.Contains(spelling.Fold(text), spelling.Fold(search))
}

// searchAssets returns the sources and the assets whose names mention a text.
func (s *Site) searchAssets(ctx context.Context, v Visit, search string) (sources []string, entries []entry) {
	visible, _ := s.sources(v) // the search of releases reports the same trouble
	for _, src := range visible {
		if mentions(src, search) {
			sources = append(sources, src)
		}
		for _, asset := range s.assetsOf(src) {
			if len(entries) == maxFound || !mentions(asset, search) {
				continue
			}
			if e, ok := s.newest(ctx, v, src, asset); ok {
				entries = append(entries, e)
			}
		}
	}
	return sources, entries
}
