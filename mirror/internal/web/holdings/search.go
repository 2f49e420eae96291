package holdings

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/index"
	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/assetkind"
	"github.com/planton-mirror/planton-mirror/internal/codec/gobin"
)

// MaxItems bounds the memory of a search, whatever the size of the index. It is about two releases.
const MaxItems = 10_000

// Search asks for the items that match every word of a text.
type Search struct {
	// Text has words of names, versions, digests or their starts, and Go modules. An empty one matches all.
	Text string
	// Source, and with it Tag, narrow the search when set.
	Source, Tag string
	// Type leaves only the items of one type, and After only the assets that sort after one. Either may be empty.
	Type  Type
	After string
	// Limit is the most items that are returned. The default is [MaxItems].
	Limit int
	// Modules returns what some records link, by their content. It leaves out those that it cannot tell of.
	Modules func(context.Context, []artifact.Record) (map[artifact.Digest]gobin.Info, error)
}

// Found answers a search.
type Found struct {
	// Items are the best of those that match: the closest names first, and of those the newest.
	Items []Item
	// Total counts those beyond the limit too. ByType counts as if the search had no Type and no After.
	Total  int64
	ByType map[Type]int64
	// Digest is the content that the text names by a digest, if that is one alone.
	Digest artifact.Digest
	// Unread counts the components that may link a module, but whose bytes were lost before they were read.
	Unread int
	// Module is the Go module that the text was taken for, and NearModules those that it may have meant.
	Module      string
	NearModules []string
}

// Search reads the index once, and a second time if a text finds nothing.
func (v View) Search(ctx context.Context, s Search) (Found, error) {
	terms, err := parseTerms(s.Text)
	if err != nil {
		return Found{}, err
	}
	found, err := v.find(ctx, s, terms)
	if err != nil {
		return Found{}, err
	}
	isOneWord := len(terms) == 1 && terms[0].version == "" && terms[0].digest == ""
	if len(found.ByType) > 0 || !isOneWord {
		return found, nil
	}
	found.NearModules, err = v.nearModules(ctx, s, terms[0])
	if err != nil || len(found.NearModules) != 1 || strings.Contains(s.Text, "@") {
		return found, err
	}
	meant, err := parseTerms(found.NearModules[0])
	if err != nil {
		return Found{}, err
	}
	module := found.NearModules[0]
	found, err = v.find(ctx, s, meant)
	found.Module = module
	return found, err
}

// doubt is a component that matches only if it links some modules.
type doubt struct {
	item Item
	// open are the terms that its name does not match.
	open []term
}

// finder gathers the answer to one search.
type finder struct {
	view   View
	search Search
	terms  []term

	found Found
	// doubts are all of one release, so that what the others link is not in memory too.
	doubts []doubt
}

func (v View) find(ctx context.Context, s Search, terms []term) (Found, error) {
	s.Limit = cmp.Or(s.Limit, MaxItems)
	f := finder{view: v, search: s, terms: terms, found: Found{ByType: map[Type]int64{}}}
	for records, err := range v.Catalog.Scan(index.Page{Source: s.Source, Tag: s.Tag}) {
		if err != nil {
			return Found{}, err
		}
		if err := ctx.Err(); err != nil {
			return Found{}, err
		}
		if err := f.consider(ctx, records); err != nil {
			return Found{}, err
		}
		if len(f.found.Items) < 2*s.Limit {
			continue
		}
		if err := f.keepBest(); err != nil {
			return Found{}, err
		}
	}
	if err := f.settle(ctx); err != nil {
		return Found{}, err
	}
	if err := f.keepBest(); err != nil {
		return Found{}, err
	}
	f.found.Digest = onlyDigest(terms, f.found.Items)
	return f.found, nil
}

// consider adds a name that matches, and notes one that may.
func (f *finder) consider(ctx context.Context, records []artifact.Record) error {
	open, possible := unmatched(f.terms, records)
	if !possible {
		return nil
	}
	item, visible := f.view.Item(records)
	if !visible {
		return nil
	}
	if len(open) == 0 {
		f.add(item)
		return nil
	}
	if item.Type != Component {
		return nil
	}
	if len(f.doubts) > 0 && !areOfOneRelease(f.doubts[0].item.Record.Name, item.Record.Name) {
		if err := f.settle(ctx); err != nil {
			return err
		}
	}
	f.doubts = append(f.doubts, doubt{item, open})
	return nil
}

func areOfOneRelease(a, b artifact.Name) bool { return a.Source() == b.Source() && a.Tag() == b.Tag() }

func (f *finder) add(item Item) {
	f.found.ByType[item.Type]++
	isOfOtherType := f.search.Type != "" && item.Type != f.search.Type
	if isOfOtherType || item.Record.Name.Asset() <= f.search.After {
		return
	}
	f.found.Total++
	f.found.Items = append(f.found.Items, item)
}

// keepBest puts the items in order, and drops those beyond the limit.
func (f *finder) keepBest() error {
	isListing := len(f.terms) == 0 && f.search.Tag != "" // a release stays in the order of its names
	if !isListing {
		if err := f.view.rank(f.found.Items, f.terms); err != nil {
			return err
		}
	}
	f.found.Items = f.found.Items[:min(len(f.found.Items), f.search.Limit)]
	return nil
}

// unmatched returns the terms that a name does not match, and whether the modules that it links could.
func unmatched(terms []term, records []artifact.Record) (open []term, possible bool) {
	if len(terms) == 0 {
		return nil, true
	}
	c := candidateOf(records)
	hasModule := false
	for _, t := range terms {
		switch {
		case t.matches(c):
			continue
		case t.module != nil:
			hasModule = true
		case t.version == "":
			return nil, false
		}
		open = append(open, t)
	}
	return open, hasModule || len(open) == 0
}

// settle adds the doubts that link the modules which are asked for.
func (f *finder) settle(ctx context.Context) error {
	doubts := f.doubts
	f.doubts = nil
	if len(doubts) == 0 {
		return nil
	}
	records := make([]artifact.Record, len(doubts))
	for i, d := range doubts {
		records[i] = d.item.Record
	}
	linked, err := f.search.Modules(ctx, records)
	if err != nil {
		return err
	}
	for _, d := range doubts {
		info, known := linked[d.item.Record.Content.Digest]
		if !known {
			f.found.Unread++
			continue
		}
		if version, ok := links(info, d.open); ok {
			d.item.Links = version
			f.add(d.item)
		}
	}
	return nil
}

// links reports whether a binary links each module among terms. A version among them is then the module's.
func links(info gobin.Info, terms []term) (version string, ok bool) {
	for _, t := range terms {
		if t.module == nil {
			continue
		}
		version, ok = t.module.Match(info)
		if !ok {
			return "", false
		}
	}
	number := strings.TrimPrefix(version, "go")
	isOther := func(t term) bool { return t.version != "" && !hasVersion(number, t.version) }
	return version, !slices.ContainsFunc(terms, isOther)
}

func onlyDigest(terms []term, items []Item) artifact.Digest {
	var only artifact.Digest
	for _, t := range terms {
		if t.digest == "" {
			continue
		}
		for _, item := range items {
			for _, r := range item.Records {
				if !t.matchesDigest(r) {
					continue
				}
				if !only.IsZero() && only != r.Content.Digest {
					return artifact.Digest{}
				}
				only = r.Content.Digest
			}
		}
	}
	return only
}

// nearModules returns the linked Go modules that a word is part of, or may have meant.
// It reads one binary of each kind, since their platforms and releases link much the same.
func (v View) nearModules(ctx context.Context, s Search, t term) ([]string, error) {
	const most = 20
	type asset struct{ source, kind string }
	samples := map[asset]artifact.Record{}
	isBinary := func(records []artifact.Record) bool { return assetkind.Of(records[0].Name).Runs() }
	for item, err := range v.Items(index.Page{Source: s.Source, Tag: s.Tag}, isBinary) {
		if err != nil {
			return nil, err
		}
		if item.Type == Component {
			samples[asset{item.Record.Name.Source(), item.Title}] = item.Record
		}
	}
	linked, err := s.Modules(ctx, slices.Collect(maps.Values(samples)))
	if err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	for _, info := range linked {
		for _, module := range info.Modules {
			seen[module.Path] = true
		}
	}
	all := slices.Sorted(maps.Keys(seen))
	isFar := func(path string) bool { return !strings.Contains(fold(path), t.folded) }
	near := slices.DeleteFunc(slices.Clone(all), isFar)
	if len(near) == 0 && t.module != nil {
		near = t.module.Near(all)
	}
	return near[:min(len(near), most)], nil
}
