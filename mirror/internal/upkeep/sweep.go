package upkeep

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
)

// condemner names the objects that a job would delete.
type condemner func(context.Context, *survey) ([]blobs.Object, error)

// checker has the last word before an object is deleted.
type checker func(context.Context, *survey, blobs.Object) error

// sweep is deletion in two phases. It marks what condemn names. It claims the
// objects whose marks have outlived the grace period, and deletes those that a
// second survey still condemns and that lastCheck passes.
func (r *run) sweep(ctx context.Context, s *survey, condemn condemner, lastCheck checker) error {
	doomed, err := condemn(ctx, s)
	if err != nil {
		return err
	}
	if r.request.DryRun {
		return r.nameRemovals(ctx, s, doomed)
	}
	if err := r.upkeep.Blobs.ReleaseAbandoned(ctx); err != nil {
		return err
	}
	stale := maps.Clone(s.marks)
	for _, o := range doomed {
		delete(stale, o.Key())
	}
	if err := r.upkeep.Blobs.Withdraw(ctx, slices.Collect(maps.Keys(stale)), r.name); err != nil {
		return err
	}
	// On a disk too full for all the marks, deleting what is due makes room for the next run.
	due, markErr := r.mark(ctx, s, doomed)
	if len(due) == 0 {
		return markErr
	}
	if err := r.remove(ctx, due, condemn, lastCheck); err != nil {
		return err
	}
	return markErr
}

// mark returns the keys of the objects whose grace period is over. It stops at the first mark that it cannot write.
func (r *run) mark(ctx context.Context, s *survey, doomed []blobs.Object) (due map[string]bool, err error) {
	due = map[string]bool{}
	grace := r.config.Grace.Value()
	r.progress.Begin("marking", len(doomed))
	for _, o := range doomed {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		r.progress.Advance()
		marked, ok := s.standingMark(o)
		if !ok {
			marked = r.upkeep.Clock.Now()
			if err := r.upkeep.Blobs.Mark(ctx, o, r.name); err != nil {
				return due, err
			}
		}
		if grace == 0 || r.upkeep.Clock.Since(marked) >= grace {
			due[o.Key()] = true
		} else {
			r.report.Add("marked", o.Blob.Size)
		}
	}
	return due, nil
}

// errInDoubt marks a delete that failed, and so may yet be carried out.
var errInDoubt = errors.New("cannot delete")

// remove holds a claim from before the second survey until the last delete has been answered.
func (r *run) remove(ctx context.Context, due map[string]bool, condemn condemner, lastCheck checker) error {
	// Round leaves only the wall clock, which runs on while a machine sleeps.
	expires := r.upkeep.Clock.Now().Add(blobs.ClaimLife).Round(0)
	claim, err := r.upkeep.Blobs.Claim(ctx, slices.Sorted(maps.Keys(due)))
	if err != nil {
		return err
	}
	deleted, err := r.deleteDue(ctx, due, condemn, func(ctx context.Context, s *survey, o blobs.Object) error {
		if err := lastCheck(ctx, s, o); err != nil {
			return err
		}
		if r.upkeep.Clock.Now().After(expires) {
			return fault.Unavailable("%s has been deleting for a day; run it again for the rest", r.name)
		}
		return nil
	})
	if errors.Is(err, errInDoubt) {
		return err
	}
	releaseErr := r.release(ctx, claim) // also after a failure
	if err != nil {
		return err
	}
	if releaseErr != nil {
		return releaseErr
	}
	return r.upkeep.Blobs.Unmark(ctx, deleted)
}

// release ends a claim, even if the job was cancelled.
func (r *run) release(ctx context.Context, claim string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	return r.upkeep.Blobs.Release(ctx, claim)
}

// deleteDue takes the second look, and returns the keys that it deleted.
func (r *run) deleteDue(
	ctx context.Context, due map[string]bool, condemn condemner, lastCheck checker,
) (deleted []string, err error) {
	s, err := r.survey(ctx)
	if err != nil {
		return nil, err
	}
	doomed, err := condemn(ctx, s)
	if err != nil {
		return nil, err
	}
	r.progress.Begin("removing", len(due))
	for _, o := range doomed {
		if _, marked := s.standingMark(o); !marked || !due[o.Key()] {
			continue
		}
		if err := ctx.Err(); err != nil {
			return deleted, err
		}
		r.progress.Advance()
		err := lastCheck(ctx, s, o)
		if blobs.Lost(err) {
			r.report.Fail(fmt.Errorf("keeping %s: %w", o.Key(), err))
			continue
		}
		if err != nil {
			return deleted, err
		}
		if err := r.upkeep.Blobs.Delete(ctx, o); err != nil {
			return deleted, fmt.Errorf("%w %s: %w", errInDoubt, o.Key(), err)
		}
		deleted = append(deleted, o.Key())
		r.report.Add("removed", o.Blob.Size)
	}
	return deleted, nil
}
