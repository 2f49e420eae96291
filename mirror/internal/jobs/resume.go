package jobs

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
)

const (
	// silentAfter is when a replica that has not spoken of its job is taken to be gone.
	silentAfter = 9 * heartbeat
	// staleAfter is when a job is no longer what anybody wants, as in a store that was restored from a backup.
	staleAfter = 24 * time.Hour
	// maxCrashes keeps a job that kills its replica from doing so for ever.
	maxCrashes = 3
)

// resumeLeft takes up the jobs that have no replica any more.
func (r *Runner) resumeLeft(ctx context.Context) {
	for _, left := range r.left() {
		if err := r.resume(ctx, left); err != nil && ctx.Err() == nil {
			r.opts.Log.Warn("cannot settle a job that was interrupted", "id", left.Status.ID, "error", err)
		}
	}
}

// forgiveSilence is for when the store cannot be read: the other replicas may not have been able to write.
func (r *Runner) forgiveSilence() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for id, seen := range r.known {
		seen.since = r.opts.Clock.Now()
		r.known[id] = seen
	}
}

// left returns the jobs that have no replica, oldest first.
func (r *Runner) left() []note {
	r.mu.Lock()
	defer r.mu.Unlock()
	var left []note
	for id, seen := range r.known {
		status := seen.note.Status
		if status.Over() || r.own[id] != nil {
			continue
		}
		wasOurs := status.Replica == r.opts.Replica
		if status.Replica == "" || wasOurs || r.refreshed.Sub(seen.since) >= silentAfter {
			left = append(left, seen.note)
		}
	}
	slices.SortFunc(left, func(a, b note) int { return a.Status.Asked.Compare(b.Status.Asked) })
	return left
}

func (r *Runner) resume(ctx context.Context, left note) error {
	if left.Status.Replica != "" && left.Status.State == wire.JobRunning {
		left.Crashes++
	}
	if r.notes.askedToCancel(ctx, left.Status.ID) {
		left.Status.State = wire.JobCancelled
		return r.giveUp(ctx, left)
	}
	if err := r.whyNotResume(left); err != nil {
		left.Status.State = wire.JobFailed
		_, left.Status.Error = wire.NewError(err)
		r.logOutcome(left.Status)
		return r.giveUp(ctx, left)
	}
	left.Status.Resumed++
	left.Status.Progress = wire.Progress{}
	r.opts.Log.Info("taking up a job that was interrupted", "id", left.Status.ID)
	j, err := r.launch(left, r.opts.Perform)
	if err != nil {
		return err
	}
	<-j.announced
	return nil
}

func (r *Runner) whyNotResume(left note) error {
	switch {
	case left.Upload:
		return errUploadLost
	case left.Crashes >= maxCrashes:
		return fault.Unavailable("%d replicas have stopped dead while they ran this job: "+
			"see their logs and their memory limit, and then run it again", left.Crashes)
	case r.opts.Clock.Since(left.Status.Updated) > staleAfter:
		return fault.Unavailable("no replica has had this job for a day: run it again if it is still wanted")
	}
	return nil
}

// giveUp writes the last note of a job that is not taken up.
func (r *Runner) giveUp(ctx context.Context, last note) error {
	last.Status.Progress = wire.Progress{}
	last.Status.Updated = r.opts.Clock.Now().UTC()
	err := r.notes.write(ctx, last)
	// On a full disk the job is over for this replica all the same, or it would hold up the gc that makes room.
	if err == nil || errors.Is(err, fault.ErrFull) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.known[last.Status.ID] = sighting{note: last, since: r.opts.Clock.Now()}
	}
	return err
}
