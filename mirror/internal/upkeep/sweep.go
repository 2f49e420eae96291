package upkeep

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
)

// sweep is deletion in two phases. It marks what condemn names. Of the marks
// that have outlived the grace period, it deletes those that a second survey
// still condemns and that lastCheck passes.
func (r *run) sweep(ctx context.Context, s *survey, condemn func(context.Context, *survey) ([]blobs.Object, error), lastCheck func(context.Context, *survey, blobs.Object) error) error {
	doomed, err := condemn(ctx, s)
	if err != nil {
		return err
	}
	grace, due, stale := r.config.Grace.Value(), map[string]bool{}, maps.Clone(s.marks)
	for _, o := range doomed {
		marked, ok := s.marks[o.Key()]
		delete(stale, o.Key())
		if r.request.DryRun {
			r.report.Add("removed", o.Blob.Size)
			continue
		}
		if !ok || o.Modified.After(marked) { // one that was written again starts its grace anew
			if marked, err = time.Now(), r.Blobs.Mark(ctx, o, r.name); err != nil {
				return err
			}
		}
		if grace == 0 || time.Since(marked) >= grace {
			due[o.Key()] = true
		} else {
			r.report.Add("marked", o.Blob.Size)
		}
	}
	for key := range stale {
		if !r.request.DryRun {
			err = cmp.Or(err, r.Blobs.Withdraw(ctx, key, r.name))
		}
	}
	if err != nil || len(due) == 0 {
		return err
	}
	if s, err = r.survey(ctx); err != nil {
		return err
	}
	if doomed, err = condemn(ctx, s); err != nil {
		return err
	}
	for _, o := range doomed {
		if marked, ok := s.marks[o.Key()]; !ok || !due[o.Key()] || o.Modified.After(marked) {
			continue
		}
		if err := lastCheck(ctx, s, o); blobs.Lost(err) {
			r.report.Fail(fmt.Errorf("keeping %s: %w", o.Key(), err))
			continue
		} else if err != nil {
			return err
		}
		if err := r.Blobs.Delete(ctx, o); err != nil {
			return err
		}
		r.Metrics.StoreBytes.Add(-o.Blob.Size)
		r.report.Add("removed", o.Blob.Size)
	}
	return nil
}
