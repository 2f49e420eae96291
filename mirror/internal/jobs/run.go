package jobs

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/work"
)

const (
	// heartbeat is how often a replica speaks of a job that is not over.
	heartbeat = 5 * time.Second
	// storePatience is how long a job waits for the store to take its note.
	storePatience = 3 * time.Second
)

var errUploadLost = fault.Unavailable("the mirror stopped during the job: run the command again")

// job is one that this replica has.
type job struct {
	progress work.Progress
	// cancelled ends when somebody calls cancel.
	cancelled context.Context
	cancel    context.CancelFunc
	// announced is closed once the store has been offered the first note, and ended once it has the last.
	announced, ended chan struct{}

	mu   sync.Mutex
	note note
}

func (j *job) snapshot() note {
	j.mu.Lock()
	defer j.mu.Unlock()
	now := j.note
	if now.Status.State == wire.JobRunning {
		now.Status.Progress = j.progress.Now()
	}
	return now
}

func (j *job) status() wire.JobStatus { return j.snapshot().Status }

func (j *job) change(edit func(*wire.JobStatus)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	edit(&j.note.Status)
}

// launch makes a job this replica's, and runs it when its turn comes.
func (r *Runner) launch(first note, perform Performer) (*job, error) {
	j := &job{note: first, announced: make(chan struct{}), ended: make(chan struct{})}
	j.cancelled, j.cancel = context.WithCancel(context.Background())
	j.note.Status.Replica = r.opts.Replica
	j.note.Status.State = wire.JobWaiting

	r.mu.Lock()
	defer r.mu.Unlock()
	turn := r.turnFor(first)
	if turn.TryAcquire(1) {
		j.note.Status.State = wire.JobRunning
	}
	if !r.opts.Group.Go(func(ctx context.Context) { r.run(ctx, j, turn, perform) }) {
		return nil, work.ErrClosed
	}
	r.own[first.Status.ID] = j
	return j, nil
}

// turnFor needs the lock.
func (r *Runner) turnFor(n note) *semaphore.Weighted {
	if n.Upload {
		return semaphore.NewWeighted(1)
	}
	if r.turns[n.Status.Kind] == nil {
		r.turns[n.Status.Kind] = semaphore.NewWeighted(1)
	}
	return r.turns[n.Status.Kind]
}

// run takes a job from its first note to its last. server ends when the mirror shuts down.
func (r *Runner) run(server context.Context, j *job, turn *semaphore.Weighted, perform Performer) {
	defer close(j.ended)
	ctx, stop := context.WithCancel(server)
	defer stop()
	defer context.AfterFunc(j.cancelled, stop)()

	r.speakOf(server, j)
	close(j.announced)
	var beating sync.WaitGroup
	beating.Go(func() { r.beat(ctx, server, j) })

	report, err := j.performInTurn(ctx, turn, perform)
	stop()
	beating.Wait()

	j.conclude(report, err, server.Err() != nil)
	r.logOutcome(j.status())
	r.speakOf(context.WithoutCancel(server), j)
}

func (j *job) performInTurn(ctx context.Context, turn *semaphore.Weighted, perform Performer) (wire.Report, error) {
	if j.status().State == wire.JobWaiting {
		if err := turn.Acquire(ctx, 1); err != nil {
			return wire.Report{}, err
		}
		j.change(func(s *wire.JobStatus) { s.State = wire.JobRunning })
	}
	defer turn.Release(1)
	return perform(ctx, j.status(), &j.progress)
}

// beat shows the other replicas that a job is alive, and hears if one of them has cancelled it.
// It does not give up a write when the job ends, since that might still land, and after the last.
func (r *Runner) beat(ctx, server context.Context, j *job) {
	for clock.Sleep(ctx, heartbeat) == nil {
		r.speakOf(context.WithoutCancel(server), j)
		if r.notes.askedToCancel(ctx, j.status().ID) {
			j.cancel()
		}
	}
}

// conclude gives a job its last state. One that a shutdown has cut short is left for the next replica.
func (j *job) conclude(report wire.Report, err error, shuttingDown bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	s := &j.note.Status
	s.Progress = wire.Progress{}
	s.Report = report
	switch {
	case err == nil && len(report.Problems) == 0:
		s.State = wire.JobSucceeded
	case j.cancelled.Err() != nil:
		s.State = wire.JobCancelled
	case shuttingDown && j.note.Upload:
		s.State = wire.JobFailed
		_, s.Error = wire.NewError(errUploadLost)
	case shuttingDown:
		s.State = wire.JobWaiting
		s.Replica = ""
		s.Report = wire.Report{}
	case err == nil:
		s.State = wire.JobFailed
	default:
		s.State = wire.JobFailed
		_, s.Error = wire.NewError(err)
	}
}

// logOutcome is for those who did not stay to hear it.
func (r *Runner) logOutcome(status wire.JobStatus) {
	for _, text := range status.Report.Notes {
		r.opts.Log.Info(text, "job", status.Kind)
	}
	if status.State != wire.JobFailed {
		return
	}
	message := "a job had problems"
	if status.Scheduled {
		message = "a scheduled job had problems"
	}
	r.opts.Log.Warn(message, "job", status.Kind, "id", status.ID, "error", status.Err())
}

// speakOf dates a job's note, and saves it.
func (r *Runner) speakOf(ctx context.Context, j *job) {
	j.change(func(s *wire.JobStatus) { s.Updated = r.opts.Clock.Now().UTC() })
	r.save(ctx, j)
}

// save writes a job's note. The job goes on if it cannot: gc is needed most when the store takes no more.
func (r *Runner) save(ctx context.Context, j *job) {
	ctx, cancel := context.WithTimeout(ctx, storePatience)
	defer cancel()
	now := j.snapshot()
	err := r.notes.write(ctx, now)
	if errors.Is(err, context.Canceled) {
		return
	}
	if err != nil {
		r.opts.Log.Warn("cannot note a job in the store, so only this replica knows how it goes",
			"id", now.Status.ID, "error", err)
		return
	}
	if !now.Status.Over() {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.known[now.Status.ID] = sighting{note: now.withoutItems(), since: r.opts.Clock.Now()}
	delete(r.own, now.Status.ID)
}

// hasEnded reports whether run has returned.
func (j *job) hasEnded() bool {
	select {
	case <-j.ended:
		return true
	default:
		return false
	}
}
