package web

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/planton-mirror/planton-mirror/index"
	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/mirror/internal/web/holdings"
)

// Browse renders the sources, a source's releases, a release's assets, or a search of any of them.
func (s *Site) Browse(ctx context.Context, v Visit) ([]byte, error) {
	search := holdings.Search{
		Text:    strings.TrimSpace(v.Query.Get("q")),
		Source:  strings.ToLower(v.Query.Get("source")),
		Modules: s.opts.Derive.ModulesOf,
	}
	if search.Source != "" {
		search.Tag = v.Query.Get("tag")
	}
	switch {
	case search.Text != "" || search.Tag != "" || v.Query.Get("type") != "":
		return s.results(ctx, v, search)
	case search.Source != "":
		return s.releases(v, search.Source)
	}
	return s.sources(v)
}

// shelf is the sources of one type.
type shelf struct {
	Heading string
	Sources []holdings.Source
}

var typeHeadings = map[holdings.Type]string{
	holdings.Component: "Components",
	holdings.Module:    "Modules",
	holdings.Provider:  "Providers",
	holdings.Chart:     "Charts",
	holdings.Plugin:    "Plugins",
	holdings.Tool:      "CLIs",
	holdings.File:      "Files",
}

type sourcesPage struct {
	Shelves []shelf
	Empty   *firstStep
}

func (s *Site) sources(v Visit) ([]byte, error) {
	sources, err := s.view(v).Sources()
	if err != nil {
		return nil, err
	}
	var page sourcesPage
	for _, t := range holdings.Types {
		ofType := slices.DeleteFunc(slices.Clone(sources), func(src holdings.Source) bool { return src.Type != t })
		heading := typeHeadings[t]
		if t == holdings.Component {
			heading = "Components and modules"
		}
		if len(ofType) > 0 {
			page.Shelves = append(page.Shelves, shelf{heading, ofType})
		}
	}
	if len(sources) == 0 {
		page.Empty = s.firstStep(v)
	}
	return render(s, v, "sources", "Browse", page)
}

type releasesPage struct {
	Source   holdings.Source
	Releases []index.Release
	Paging   paging
	Empty    *firstStep
}

func (s *Site) releases(v Visit, name string) ([]byte, error) {
	view := s.view(v)
	src, err := view.Source(name)
	if errors.Is(err, artifact.ErrAbsent) {
		empty := releasesPage{Source: holdings.Source{Name: name, Title: name}, Empty: s.firstStep(v)}
		return render(s, v, "releases", name, empty)
	}
	if err != nil {
		return nil, err
	}
	page := releasesPage{Source: src}
	page.Releases, page.Paging = pageOf(v, view.Visible(src.Releases, len(src.Releases)))
	return render(s, v, "releases", src.Title, page)
}

type resultsPage struct {
	Search holdings.Search
	Found  holdings.Found
	Types  []tab
	Items  []holdings.Item
	Paging paging
	// Blocks are on what the text names, whether or not that is held.
	Blocks  []block
	Fetches *fetches
	Empty   *firstStep
}

func (s *Site) results(ctx context.Context, v Visit, search holdings.Search) ([]byte, error) {
	found, err := s.view(v).Search(ctx, search)
	if err != nil {
		return nil, err
	}
	page := resultsPage{Search: search, Found: found, Types: typeTabs(v, found.Items)}
	page.Blocks = s.blocksOnResults(v, search, found)
	page.Items, page.Paging = pageOf(v, narrow(v, found.Items))
	if page.Paging.Total == 0 {
		page.Empty = s.firstStep(v)
	}
	digest := found.Digest
	if digest.IsZero() {
		digest, _ = artifact.ParseDigest(search.Text) // what is not held may still be in the log
	}
	if !digest.IsZero() {
		page.Fetches = s.fetchesOf(ctx, v, digest)
	}
	return render(s, v, "results", cmp.Or(search.Text, search.Tag, "Browse"), page)
}

// narrow leaves the items of the type that a visit asks for, after the name that it gives. A bad one gives all.
func narrow(v Visit, items []holdings.Item) []holdings.Item {
	wanted := holdings.Type(v.Query.Get("type"))
	after, _ := artifact.ParseName(v.Query.Get("after"))
	return slices.DeleteFunc(items, func(item holdings.Item) bool {
		return wanted != "" && item.Type != wanted || item.Record.Name.Asset() <= after.Asset()
	})
}

// typeTabs returns none if there is nothing to choose from.
func typeTabs(v Visit, items []holdings.Item) []tab {
	counts := map[holdings.Type]int64{}
	for _, item := range items {
		counts[item.Type]++
	}
	chosen := holdings.Type(v.Query.Get("type"))
	if len(counts) < 2 && chosen == "" {
		return nil
	}
	tabs := []tab{{"All", humanize.Comma(int64(len(items))), v.with("type", ""), chosen == ""}}
	for _, t := range holdings.Types {
		if counts[t] > 0 {
			tabs = append(tabs, tab{typeHeadings[t], humanize.Comma(counts[t]), v.with("type", string(t)), chosen == t})
		}
	}
	return tabs
}
