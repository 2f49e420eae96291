package upkeep

import (
	"context"
	"errors"
	"path"
	"slices"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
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
	collected := map[artifact.Digest]bool{}
	sweepErr := r.sweep(ctx, s, r.unwanted, func(ctx context.Context, _ *survey, o blobs.Object) error {
		collected[o.Content] = true
		return r.noteCollected(ctx, o)
	})
	// This comes also after a failure, and makes up for a run that was stopped before it.
	isGone := func(content artifact.Digest) bool { return collected[content] || s.lacks(content) }
	forgetErr := r.forgetSynced(ctx, isGone)
	if sweepErr != nil {
		return sweepErr
	}
	if forgetErr != nil {
		return forgetErr
	}
	if r.request.DryRun {
		return nil
	}
	if err := r.forgetCollected(ctx, s); err != nil {
		return err
	}
	if err := r.trimReferences(ctx); err != nil {
		return err
	}
	return r.trimJournal(ctx, r.deleteNote) // the totals of gc are of content alone
}

// trimReferences removes the notes that newer ones have replaced.
func (r *run) trimReferences(ctx context.Context) error {
	_, replaced, err := r.upkeep.Catalog.References(ctx)
	if err != nil {
		return err
	}
	for _, key := range replaced {
		if err := r.upkeep.Blobs.Store.Delete(ctx, key); err != nil {
			return err
		}
	}
	return nil
}

// unwanted returns the objects of content that nothing keeps.
func (r *run) unwanted(ctx context.Context, s *survey) ([]blobs.Object, error) {
	needed, err := r.needed(ctx, s)
	if err != nil {
		return nil, err
	}
	var doomed []blobs.Object
	for content, objects := range s.objects {
		if !needed.named[content] {
			doomed = append(doomed, objects...)
		}
	}
	// Deltas go before their bases, latest first, so an interruption leaves none without one.
	slices.SortFunc(doomed, func(a, b blobs.Object) int { return s.order(b.Content, a.Content) })
	members, err := r.unwantedMembers(ctx, s, needed)
	if err != nil {
		return nil, err
	}
	return append(members, doomed...), nil
}

// noteCollected comes before each deletion, so that verify can tell that from a loss.
func (r *run) noteCollected(ctx context.Context, o blobs.Object) error {
	if o.IsMember() && o.Kind != blobs.Tree {
		return nil // a file has no name that could miss it
	}
	return store.PutJSON(ctx, r.upkeep.Blobs.Store, blobs.CollectedPrefix+o.Content.Hex(), struct{}{})
}

// forgetCollected removes the notes of content that has come back, so that losing it would be noticed.
func (r *run) forgetCollected(ctx context.Context, s *survey) error {
	for note, err := range r.upkeep.Blobs.Store.List(ctx, blobs.CollectedPrefix, "") {
		if err != nil {
			return err
		}
		content, _ := artifact.ParseDigest(path.Base(note.Key)) // a key that is no digest has no objects
		isBack, err := r.cameBack(ctx, s, content, note.Modified)
		if err != nil {
			return err
		}
		if !isBack {
			continue
		}
		if err := r.upkeep.Blobs.Store.Delete(ctx, note.Key); err != nil {
			return err
		}
	}
	return nil
}

// cameBack reports whether content has been stored since a time, itself or as its files.
func (r *run) cameBack(ctx context.Context, s *survey, content artifact.Digest, since time.Time) (bool, error) {
	writtenSince := func(o blobs.Object) bool { return o.Modified.After(since) }
	if slices.ContainsFunc(s.objects[content], writtenSince) {
		return true, nil
	}
	if !slices.ContainsFunc(s.holding(content), writtenSince) {
		return false, nil
	}
	// A tree proves nothing: it may have been derived from an archive that was open, or cached.
	came, err := r.upkeep.Trees.CameAlone(ctx, content)
	if errors.Is(err, artifact.ErrAbsent) {
		return false, nil
	}
	return came.After(since), err
}
