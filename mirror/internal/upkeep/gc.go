package upkeep

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tagorder"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/catalog"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
)

const (
	// orphanAge is how long content with no record is left alone. It may belong to a fill or an import in progress.
	orphanAge = 24 * time.Hour
)

// gc goes round again while a disk that is too full for all the marks gains room by those that fit.
func (r *run) gc(ctx context.Context) error {
	for {
		removed := r.report.Totals["removed"].Count
		err := r.collect(ctx)
		if !errors.Is(err, fault.ErrFull) {
			return err
		}
		if r.report.Totals["removed"].Count == removed {
			return r.noRoomToCollect()
		}
		delete(r.report.Totals, "marked") // the next round counts them again
	}
}

func (r *run) noRoomToCollect() error {
	advice := "free a little of either, or put --data-dir on a larger disk"
	if r.config.Grace > 0 {
		advice = "--grace 0s removes at once what it could mark; or " + advice
	}
	return fault.New(fault.ErrFull, "the store's disk lacks the space or the inodes for gc's own notes: %s", advice)
}

func (r *run) collect(ctx context.Context) error {
	s, err := r.survey(ctx)
	if err != nil {
		return err
	}
	err = r.sweep(ctx, s, r.unwanted, func(ctx context.Context, _ *survey, o blobs.Object) error {
		return store.PutJSON(ctx, r.Blobs.Store, blobs.CollectedPrefix+o.Content.Hex(), struct{}{})
	})
	if err != nil || r.request.DryRun {
		return err
	}
	if err := r.forgetCollected(ctx, s); err != nil {
		return err
	}
	horizon := catalog.JournalPrefix + wire.Stamp(r.Clock.Now().Add(-catalog.JournalLife))
	for note, err := range r.Blobs.Store.List(ctx, catalog.JournalPrefix, "") {
		if err != nil || note.Key >= horizon {
			return err
		}
		if err := r.Blobs.Store.Delete(ctx, note.Key); err != nil {
			return err
		}
	}
	return nil
}

// unwanted returns the objects of content that nothing keeps.
func (r *run) unwanted(ctx context.Context, s *survey) (doomed []blobs.Object, err error) {
	if damage := r.Catalog.Unreadable(); len(damage) > 0 {
		return nil, fmt.Errorf("gc cannot know what an unreadable record keeps: %w", damage[0].Err)
	}
	since := r.Clock.Now().Add(-r.config.KeepUsed.Value())
	live := map[artifact.Digest]bool{}
	if r.config.KeepUsed > 0 {
		if live, err = r.Activity.UsedSince(ctx, since); err != nil {
			return nil, fmt.Errorf("usage is unknown, so everything counts as used: %w", err)
		}
	}
	for _, e := range s.decisions.InForce(wire.Baseline) {
		for _, digest := range e.Digests {
			live[digest] = true
		}
	}
	recent, err := r.recentReleases()
	if err != nil {
		return nil, err
	}
	for content, objects := range s.objects {
		keeps := func(record artifact.Record) bool {
			release := record.Name.Source() + "/" + record.Name.Tag()
			return recent[release] || record.FirstSeen.After(since) || (record.Irreplaceable || s.replaced[content]) && !r.request.Irreplaceable ||
				slices.ContainsFunc(append(wire.Subjects(record), release), func(subject string) bool {
					_, pinned := s.decisions.Get(wire.Pin, subject)
					return pinned
				})
		}
		young := len(s.records[content]) == 0 && slices.ContainsFunc(objects, func(o blobs.Object) bool { return r.Clock.Since(o.Modified) < orphanAge })
		if young || slices.ContainsFunc(s.records[content], keeps) {
			live[content] = true
		}
	}
	for queue := slices.Collect(maps.Keys(live)); len(queue) > 0; queue = queue[1:] {
		for _, o := range s.objects[queue[0]] {
			if o.Kind == blobs.Delta && !live[o.Base] {
				live[o.Base], queue = true, append(queue, o.Base)
			}
		}
	}
	for content, objects := range s.objects {
		if !live[content] {
			doomed = append(doomed, objects...)
		}
	}
	// Deltas go before their bases, latest first, so an interruption leaves none without one.
	slices.SortFunc(doomed, func(a, b blobs.Object) int { return s.order(b.Content, a.Content) })
	return doomed, nil
}

// recentReleases returns each source's last full releases as SOURCE/TAG, with the partial ones cut since.
func (r *run) recentReleases() (map[string]bool, error) {
	releases, err := r.Catalog.Releases()
	tags, recent := map[string][]string{}, map[string]bool{}
	for _, release := range releases {
		tags[release.Source] = append(tags[release.Source], release.Tag)
	}
	for src, all := range tags {
		counted := tagorder.FullReleases(all)
		if len(counted) == 0 {
			counted = slices.SortedFunc(slices.Values(all), func(a, b string) int { return tagorder.Compare(b, a) })
		}
		for _, tag := range all {
			n := r.config.KeepLast
			recent[src+"/"+tag] = n > len(counted) || n > 0 && tagorder.Compare(tag, counted[n-1]) >= 0
		}
	}
	return recent, err
}

// forgetCollected removes the notes of content that has come back, so that losing it would be noticed.
func (r *run) forgetCollected(ctx context.Context, s *survey) error {
	for note, err := range r.Blobs.Store.List(ctx, blobs.CollectedPrefix, "") {
		content, _ := artifact.ParseDigest(path.Base(note.Key))
		if err == nil && slices.ContainsFunc(s.objects[content], func(o blobs.Object) bool { return o.Modified.After(note.Modified) }) {
			err = r.Blobs.Store.Delete(ctx, note.Key)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
