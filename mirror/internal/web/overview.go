package web

import (
	"context"
	"slices"
	"time"

	"github.com/planton-mirror/planton-mirror/index"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/health"
	"github.com/planton-mirror/planton-mirror/mirror/internal/web/holdings"
	"github.com/planton-mirror/planton-mirror/mirror/internal/web/paste"
)

// How many of each the front page shows.
const (
	shownReleases  = 10
	shownPerSource = 5
	shownOthers    = 8
	shownReplaced  = 5
	shownBlocks    = 20
	shownWants     = 20
)

// some is the start of a list.
type some[T any] struct {
	Shown []T
	More  int
}

func first[T any](n int, all []T) some[T] {
	return some[T]{Shown: all[:min(len(all), n)], More: max(0, len(all)-n)}
}

type overviewPage struct {
	Charts []chart
	Since  time.Time
	Health []area
	// Replaced and Releases are what the caller may read. Blocks and Wants are for admins only.
	Replaced some[replacement]
	Blocks   some[block]
	Wants    some[wire.Want]
	Releases []index.Release
	// Others are the providers, charts, plugins and files that were added last.
	Others some[holdings.Source]
	Step   *firstStep
	// ListReplaced and ListBlocks give the whole of those lists.
	ListReplaced, ListBlocks paste.Command
}

// Troubled reports whether Health should come first.
func (p overviewPage) Troubled() bool {
	return slices.ContainsFunc(p.Health, func(a area) bool { return len(a.Problems) > 0 })
}

// Overview renders the front page.
func (s *Site) Overview(ctx context.Context, v Visit) ([]byte, error) {
	view := s.view(v)
	sources, err := view.Sources()
	if err != nil {
		return nil, err
	}
	replaced, err := view.Replaced()
	if err != nil {
		return nil, err
	}
	samples := s.opts.Metrics.History()
	admin := s.shell(v).AsAdmin()
	page := overviewPage{
		Charts:       charts(samples),
		Since:        samples[0].Time,
		Health:       s.areas(ctx, v),
		Releases:     newestReleases(view, sources),
		Others:       first(shownOthers, lastAdded(sources)),
		Step:         s.firstStep(v),
		ListReplaced: admin.Program("planton-mirror", "ls", "--changed"),
		ListBlocks:   admin.Program("planton-mirror", "decisions"),
	}
	shown := first(shownReplaced, replaced)
	page.Replaced = some[replacement]{Shown: s.standingOf(v, shown.Shown...).Replacements, More: shown.More}
	if v.isAdmin() {
		page.Blocks = first(shownBlocks, s.blocks(v))
		page.Wants = first(shownWants, s.wants(ctx, page.Health))
	}
	return render(s, v, "overview", "Overview", page)
}

// newestReleases returns the highest versions among the sources of components. No one source fills the list.
func newestReleases(view holdings.View, sources []holdings.Source) []index.Release {
	sources = slices.DeleteFunc(slices.Clone(sources), func(s holdings.Source) bool { return !isOfComponents(s) })
	each := shownReleases
	if len(sources) > 1 {
		each = shownPerSource
	}
	var releases []index.Release
	for _, src := range sources {
		releases = append(releases, view.Visible(src.Releases, each)...)
	}
	slices.SortStableFunc(releases, holdings.NewestFirst)
	return first(shownReleases, releases).Shown
}

func isOfComponents(s holdings.Source) bool { return s.Type == holdings.Component }

func lastAdded(sources []holdings.Source) []holdings.Source {
	sources = slices.DeleteFunc(slices.Clone(sources), isOfComponents)
	slices.SortFunc(sources, func(a, b holdings.Source) int { return b.Newest.FirstSeen.Compare(a.Newest.FirstSeen) })
	return sources
}

// blocks returns those in force, the newest first.
func (s *Site) blocks(v Visit) []block {
	d, err := s.opts.Catalog.Decisions()
	if err != nil {
		return nil // no page is served then
	}
	var blocks []block
	for _, e := range slices.Backward(d.InForce(wire.Block)) {
		blocks = append(blocks, s.blockOf(v, "", e))
	}
	return blocks
}

// wants asks no store that is in trouble. Health says so, and the rest is still worth showing.
func (s *Site) wants(ctx context.Context, areas []area) []wire.Want {
	if slices.ContainsFunc(areas, func(a area) bool { return a.Area == health.InStore && len(a.Problems) > 0 }) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, storePatience)
	defer cancel()
	wants, _ := s.opts.Ingest.Wanted(ctx)
	return wants
}
