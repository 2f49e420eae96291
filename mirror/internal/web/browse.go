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
	after, _ := artifact.ParseName(v.Query.Get("after")) // a bad one gives all
	search := holdings.Search{
		Text:    strings.TrimSpace(v.Query.Get("q")),
		Source:  strings.ToLower(v.Query.Get("source")),
		Type:    holdings.Type(v.Query.Get("type")),
		After:   after.Asset(),
		Modules: s.opts.Derive.ModulesOf,
	}
	if search.Source != "" {
		search.Tag = v.Query.Get("tag")
	}
	switch {
	case search.Text != "" || search.Tag != "" || search.Type != "":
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
	found, err := s.search(ctx, v, search)
	if err != nil {
		return nil, err
	}
	page := resultsPage{Search: search, Found: found, Types: typeTabs(v, search.Type, found.ByType)}
	page.Blocks = s.blocksOnResults(v, search, found)
	page.Items, page.Paging = pageOf(v, found.Items)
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

// searchesAtOnce bounds the memory that visitors can take. Others wait for their turn.
const searchesAtOnce = 4

func (s *Site) search(ctx context.Context, v Visit, search holdings.Search) (holdings.Found, error) {
	if search.Text == "" && search.Tag != "" {
		return s.view(v).Search(ctx, search) // a release's list must not wait for searches that wait for the store
	}
	select {
	case s.searching <- struct{}{}:
		defer func() { <-s.searching }()
	case <-ctx.Done():
		return holdings.Found{}, ctx.Err()
	}
	return s.view(v).Search(ctx, search)
}

// typeTabs returns none if there is nothing to choose from.
func typeTabs(v Visit, chosen holdings.Type, counts map[holdings.Type]int64) []tab {
	if len(counts) < 2 && chosen == "" {
		return nil
	}
	var all int64
	for _, count := range counts {
		all += count
	}
	tabs := []tab{{"All", humanize.Comma(all), v.with("type", ""), chosen == ""}}
	for _, t := range holdings.Types {
		if counts[t] > 0 {
			tabs = append(tabs, tab{typeHeadings[t], humanize.Comma(counts[t]), v.with("type", string(t)), chosen == t})
		}
	}
	return tabs
}
