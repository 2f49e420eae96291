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

// Search asks for the items that match every word of a text.
type Search struct {
	// Text has words of names, versions, digests or their starts, and Go modules. An empty one matches all.
	Text string
	// Source, and with it Tag, narrow the search when set.
	Source, Tag string
	// Modules returns what some records link, by their content. It leaves out those that it cannot tell of.
	Modules func(context.Context, []artifact.Record) (map[artifact.Digest]gobin.Info, error)
}

// Found answers a search.
type Found struct {
	// Items are all that match: the closest names first, and of those the newest.
	Items []Item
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
	if err != nil || len(found.Items) > 0 || len(terms) != 1 || terms[0].version != "" || terms[0].digest != "" {
		return found, err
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

func (v View) find(ctx context.Context, s Search, terms []term) (Found, error) {
	var found Found
	var doubts []doubt
	for records, err := range v.Catalog.Scan(index.Page{Source: s.Source, Tag: s.Tag}) {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return Found{}, err
		}
		open, possible := unmatched(terms, records)
		if !possible {
			continue
		}
		item, ok := v.Item(records)
		switch {
		case !ok:
		case len(open) == 0:
			found.Items = append(found.Items, item)
		case item.Type == Component:
			doubts = append(doubts, doubt{item, open})
		}
	}
	if err := found.settle(ctx, s, doubts); err != nil {
		return Found{}, err
	}
	found.Digest = onlyDigest(terms, found.Items)
	if len(terms) == 0 && s.Tag != "" {
		return found, nil // a release is listed in the order of its names
	}
	return found, v.rank(found.Items, terms)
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
func (f *Found) settle(ctx context.Context, s Search, doubts []doubt) error {
	if len(doubts) == 0 {
		return nil
	}
	records := make([]artifact.Record, len(doubts))
	for i, d := range doubts {
		records[i] = d.item.Record
	}
	linked, err := s.Modules(ctx, records)
	if err != nil {
		return err
	}
	for _, d := range doubts {
		info, known := linked[d.item.Record.Content.Digest]
		if !known {
			f.Unread++
			continue
		}
		if version, ok := links(info, d.open); ok {
			d.item.Links = version
			f.Items = append(f.Items, d.item)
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
