package jobs

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
)

// sighting is a note, and since when this replica has seen it unchanged.
// That tells a silent replica without comparing two machines' clocks.
type sighting struct {
	note  note
	since time.Time
}

// Status returns a job's, with the whole of its report.
func (r *Runner) Status(ctx context.Context, id string) (wire.JobStatus, error) {
	if j := r.ownJob(id); j != nil {
		return j.status(), nil
	}
	found, err := r.lastNote(ctx, id)
	if err != nil || !found.HasItems {
		return found.Status, err
	}
	found.Status.Report.Items, err = r.notes.items(ctx, id)
	return found.Status, err
}

// lastNote asks the store only of a job that may have changed.
func (r *Runner) lastNote(ctx context.Context, id string) (note, error) {
	r.mu.Lock()
	seen, isKnown := r.known[id]
	r.mu.Unlock()
	if isKnown && seen.note.Status.Over() {
		return seen.note, nil
	}
	return r.notes.read(ctx, id)
}

// Await is Status once the job is over, or at the latest after patience.
func (r *Runner) Await(ctx context.Context, id string, patience time.Duration) (wire.JobStatus, error) {
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if j := r.ownJob(id); j != nil {
		select {
		case <-j.ended:
		case <-waiting.Done():
		}
		return j.status(), nil
	}
	for {
		status, err := r.Status(ctx, id)
		if err != nil || status.Over() {
			return status, err
		}
		if clock.Sleep(waiting, heartbeat/2) != nil {
			return status, ctx.Err()
		}
	}
}

// List returns the jobs of all replicas, newest first, without their reports' items.
func (r *Runner) List(ctx context.Context) ([]wire.JobStatus, error) {
	if _, err := r.refresh(ctx); err != nil {
		return nil, err
	}
	var all []wire.JobStatus
	for _, n := range r.inMemory() {
		all = append(all, n.Status)
	}
	return all, nil
}

// Latest returns what says how upkeep is going, newest first, with no request to the store: each job that is not
// over, the last of each kind to have run its course, and the last run of each schedule. Dry runs are left out.
func (r *Runner) Latest() []wire.JobStatus {
	var latest []wire.JobStatus
	kindsSeen := map[string]bool{}
	schedules := r.opts.Schedules()
	for _, n := range r.inMemory() {
		status := n.Status
		if status.Request.DryRun || status.State == wire.JobCancelled {
			continue
		}
		if !status.Over() {
			latest = append(latest, status)
			continue
		}
		unseen := len(schedules)
		schedules = slices.DeleteFunc(schedules, func(s Schedule) bool { return does(status, s.Kind, s.Request) })
		isLastOfKind := !kindsSeen[status.Kind] && !n.Upload // whoever uploads hears how that went
		kindsSeen[status.Kind] = true
		if isLastOfKind || len(schedules) < unseen {
			latest = append(latest, status)
		}
	}
	return latest
}

// inMemory returns every note that this replica has read or written, newest first.
func (r *Runner) inMemory() []note {
	r.mu.Lock()
	defer r.mu.Unlock()
	byID := map[string]note{}
	for id, seen := range r.known {
		byID[id] = seen.note
	}
	for id, j := range r.own {
		byID[id] = j.snapshot().withoutItems()
	}
	return slices.SortedFunc(maps.Values(byID), func(a, b note) int {
		return cmp.Or(b.Status.Asked.Compare(a.Status.Asked), cmp.Compare(a.Status.ID, b.Status.ID))
	})
}

// refresh reads the notes that may have changed, and returns each job's keys.
func (r *Runner) refresh(ctx context.Context) (map[string][]string, error) {
	if err := r.refreshing.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer r.refreshing.Release(1)

	began := r.opts.Clock.Now()
	keys, err := r.notes.list(ctx)
	if err != nil {
		r.forgiveSilence()
		return nil, err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for id := range keys {
		if r.ownJob(id) == nil {
			group.Go(func() error { return r.sight(ctx, id) })
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.known, func(id string, seen sighting) bool { return keys[id] == nil && seen.since.Before(began) })
	r.refreshed = began
	return keys, nil
}

// sight passes over a note that cannot be used, which at worst has a schedule run early.
func (r *Runner) sight(ctx context.Context, id string) error {
	found, err := r.lastNote(ctx, id)
	if errors.Is(err, artifact.ErrUnavailable) {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil {
		delete(r.known, id)
		return nil
	}
	if !r.known[id].note.Status.Updated.Equal(found.Status.Updated) {
		r.known[id] = sighting{note: found, since: r.opts.Clock.Now()}
	}
	return nil
}
