// Package jobs runs upkeep apart from whoever asked for it. Each job has a note in the store,
// by which any replica can show it, cancel it, count a schedule from it, or take it up after a restart.
//
// The store has no locks, so two replicas may now and then run one job. Every job is safe beside itself.
package jobs

import (
	"context"
	"crypto/rand"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
	"github.com/planton-mirror/planton-mirror/mirror/internal/work"
)

// Performer does a job's work. An error means that it stopped; problems that it passed over are in the report.
type Performer func(ctx context.Context, job wire.JobStatus, progress *work.Progress) (wire.Report, error)

// Options configure a Runner.
type Options struct {
	Store store.Store
	Group *work.Group
	Log   *slog.Logger
	// Clock is what ages are counted by. Nil is the system's.
	Clock *clock.Clock
	// Replica names this server, and is the same after its restart.
	Replica string
	Perform Performer
	// Schedules returns those in force, and Born is when the store was made.
	Schedules func() []Schedule
	Born      time.Time
}

// Runner runs this replica's jobs, one of each kind at a time, and knows those of the others.
type Runner struct {
	opts  Options
	notes notes

	// refreshing is held while the notes are read.
	refreshing *semaphore.Weighted

	mu sync.Mutex
	// own are the jobs that run here, and those that have ended here and are not in the store yet.
	own map[string]*job
	// known are the notes as they were last read or written, by id.
	known     map[string]sighting
	refreshed time.Time
	turns     map[string]*semaphore.Weighted // by kind
}

// New returns a Runner that starts nothing by itself until Watch is called.
func New(opts Options) *Runner {
	return &Runner{
		opts:       opts,
		notes:      notes{store: opts.Store},
		refreshing: semaphore.NewWeighted(1),
		own:        map[string]*job{},
		known:      map[string]sighting{},
		turns:      map[string]*semaphore.Weighted{},
	}
}

// Order is a job that is asked for.
type Order struct {
	Kind    string
	Request wire.Job
	Actor   string
	// Upload, if set, does work that reads from a client. It waits for no other job, and cannot be resumed.
	Upload Performer

	scheduled bool
}

// maxUnfinished bounds the jobs that one replica holds.
const maxUnfinished = 100

// Start returns once the job has an id. If the very same one is still waiting here, it returns that.
func (r *Runner) Start(ctx context.Context, order Order) (wire.JobStatus, error) {
	now := r.opts.Clock.Now().UTC()
	first := note{Format: format, Upload: order.Upload != nil, Status: wire.JobStatus{
		ID:        newID(order.Kind, now),
		Kind:      order.Kind,
		Request:   order.Request,
		Actor:     order.Actor,
		Scheduled: order.scheduled,
		Asked:     now,
	}}
	twin, unfinished := r.waitingTwin(first.Status)
	if twin != nil {
		return twin.status(), nil
	}
	if unfinished >= maxUnfinished {
		const format = "%d jobs are waiting already: see 'planton-mirror jobs', and cancel some or try again later"
		return wire.JobStatus{}, fault.New(fault.ErrThrottled, format, unfinished)
	}
	perform := r.opts.Perform
	if order.Upload != nil {
		perform = order.Upload
	}
	j, err := r.launch(first, perform)
	if err != nil {
		return wire.JobStatus{}, err
	}
	// The next question about it may go to another replica.
	select {
	case <-j.announced:
	case <-ctx.Done():
	}
	return j.status(), nil
}

func newID(kind string, now time.Time) string {
	return kind + now.Format("-20060102-150405-") + strings.ToLower(rand.Text()[:6])
}

// waitingTwin finds a job that has not begun and would do the same. It also counts those that are not over.
func (r *Runner) waitingTwin(wanted wire.JobStatus) (twin *job, unfinished int) {
	for _, j := range r.ownJobs() {
		status := j.status()
		if !status.Over() {
			unfinished++
		}
		isSame := status.Actor == wanted.Actor && does(status, wanted.Kind, wanted.Request)
		if isSame && status.State == wire.JobWaiting {
			twin = j
		}
	}
	return twin, unfinished
}

func (r *Runner) ownJobs() []*job {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Values(r.own))
}

// ownJob returns nil for a job that is not this replica's.
func (r *Runner) ownJob(id string) *job {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.own[id]
}

// Cancel stops a job. One on another replica stops when that next speaks of it.
func (r *Runner) Cancel(ctx context.Context, id string) (wire.JobStatus, error) {
	status, err := r.Status(ctx, id)
	if err != nil {
		return status, err
	}
	if status.Over() {
		return status, fault.New(fault.ErrConflict, "the job %s is over already: it %s", id, outcome(status))
	}
	ctx, cancel := context.WithTimeout(ctx, storePatience)
	defer cancel()
	err = r.notes.askToCancel(ctx, id) // even a job that is here may be on another replica too
	if j := r.ownJob(id); j != nil {
		j.cancel()
		return status, nil
	}
	return status, err
}

func outcome(status wire.JobStatus) string {
	if status.State == wire.JobCancelled {
		return "was cancelled"
	}
	return string(status.State)
}
