package upkeep

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tagorder"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
)

// orphanAge is how long content with no record is left alone. It may belong to a fill or an import in progress.
const orphanAge = 24 * time.Hour

// needed returns what gc keeps: all that is wanted for its own sake, and all that that refers to.
func (r *run) needed(ctx context.Context, s *survey) (reached, error) {
	wanted, err := r.wanted(ctx, s)
	if err != nil {
		return reached{}, err
	}
	return r.upkeep.reach(ctx, s, wanted)
}

func (r *run) wanted(ctx context.Context, s *survey) (map[artifact.Digest]bool, error) {
	if damage := r.upkeep.Catalog.Unreadable(); len(damage) > 0 {
		return nil, fmt.Errorf("gc cannot know what an unreadable record keeps: %w", damage[0].Err)
	}
	since := r.upkeep.Clock.Now().Add(-r.config.KeepUsed.Value())
	wanted, err := r.usedSince(ctx, since)
	if err != nil {
		return nil, err
	}
	for _, e := range slices.Concat(s.decisions.InForce(wire.Baseline), s.decisions.InForce(wire.Pin)) {
		for _, content := range e.Digests { // of pins, only a lock's has them
			wanted[content] = true
		}
	}
	recent, err := r.recentReleases()
	if err != nil {
		return nil, err
	}
	current, err := r.referredNames(ctx)
	if err != nil {
		return nil, err
	}
	rules := retention{
		survey: s, recent: recent, current: current, since: since, takeIrreplaceable: r.request.Irreplaceable,
	}
	stored := slices.Concat(slices.Collect(maps.Keys(s.objects)), slices.Collect(maps.Keys(s.archives())))
	for _, content := range stored {
		if r.isYoungOrphan(s, content) || slices.ContainsFunc(s.records[content], rules.keeps) {
			wanted[content] = true
		}
	}
	return wanted, nil
}

// referredNames returns what each address that moves gives now.
func (r *run) referredNames(ctx context.Context) (map[artifact.Name]bool, error) {
	references, _, err := r.upkeep.Catalog.References(ctx)
	if err != nil {
		return nil, err
	}
	names := map[artifact.Name]bool{}
	for _, reference := range references {
		names[reference.Name] = true
	}
	return names, nil
}

// checkUsageIsKept refuses to take what was used before the oldest note for unused.
func (r *run) checkUsageIsKept() error {
	kept := usageLife(r.upkeep.Config.Now())
	if kept == 0 || r.config.KeepUsed.Value() <= kept {
		return nil
	}
	const format = "use is remembered for only %d days, so a longer --keep-used cannot be honoured: " +
		"pass a shorter one, or raise the server's keep-usage"
	return fault.Invalid(format, kept/(24*time.Hour))
}

// usedSince returns the content that was served since a time, or none if use keeps nothing.
func (r *run) usedSince(ctx context.Context, since time.Time) (map[artifact.Digest]bool, error) {
	if r.config.KeepUsed <= 0 {
		return map[artifact.Digest]bool{}, nil
	}
	used, err := r.upkeep.Activity.UsedSince(ctx, since)
	if err != nil {
		return nil, fmt.Errorf("usage is unknown, so everything counts as used: %w", err)
	}
	return used, nil
}

func (r *run) isYoungOrphan(s *survey, content artifact.Digest) bool {
	if len(s.records[content]) > 0 {
		return false
	}
	return slices.ContainsFunc(s.holding(content), r.isYoung)
}

func (r *run) isYoung(o blobs.Object) bool { return r.upkeep.Clock.Since(o.Modified) < orphanAge }

// retention says which records keep their content.
type retention struct {
	survey *survey
	// recent has the releases within keep-last, as SOURCE/TAG.
	recent map[string]bool
	// current has what each address that moves gives now.
	current map[artifact.Name]bool
	// since is where keep-used begins.
	since time.Time
	// takeIrreplaceable lets go of what no origin can supply again.
	takeIrreplaceable bool
}

func (k retention) keeps(record artifact.Record) bool {
	release := record.Name.Source() + "/" + record.Name.Tag()
	if k.recent[release] || k.current[record.Name] || record.FirstSeen.After(k.since) {
		return true
	}
	address, _ := download.AddressOf(record)
	hasMovedOn := !address.IsZero() && address.Kind() == download.Moving // and a lock may pin it
	irreplaceable := record.Irreplaceable || k.survey.replaced[record.Content.Digest] || hasMovedOn
	isOldList := address.IsList() // every bundle may bring another
	if irreplaceable && !k.takeIrreplaceable && !isOldList {
		return true
	}
	return k.isPinned(release) || slices.ContainsFunc(wire.Subjects(record), k.isPinned)
}

func (k retention) isPinned(subject string) bool {
	_, pinned := k.survey.decisions.Get(wire.Pin, subject)
	return pinned
}

// recentReleases returns each source's last full releases as SOURCE/TAG, with the partial ones cut since.
func (r *run) recentReleases() (map[string]bool, error) {
	releases, err := r.upkeep.Catalog.Releases()
	if err != nil {
		return nil, err
	}
	tagsOf := map[string][]string{}
	for _, release := range releases {
		kind, _ := download.KindOfSource(release.Source)
		if kind == download.Moving || kind == download.OCIChart {
			continue // its tags are digests, which have no order
		}
		tagsOf[release.Source] = append(tagsOf[release.Source], release.Tag)
	}
	recent := map[string]bool{}
	for src, tags := range tagsOf {
		for _, tag := range lastTags(tags, r.config.KeepLast) {
			recent[src+"/"+tag] = true
		}
	}
	return recent, nil
}

// lastTags returns the tags from the nth newest full release on. If none is full, all are counted.
func lastTags(tags []string, n int) []string {
	if n <= 0 {
		return nil
	}
	counted := tagorder.FullReleases(tags)
	if len(counted) == 0 {
		counted = slices.SortedFunc(slices.Values(tags), func(a, b string) int { return tagorder.Compare(b, a) })
	}
	if n > len(counted) {
		return tags
	}
	oldest := counted[n-1]
	return slices.DeleteFunc(slices.Clone(tags), func(tag string) bool { return tagorder.Compare(tag, oldest) < 0 })
}
