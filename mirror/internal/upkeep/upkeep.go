// Package upkeep holds the jobs that look after the store: sync, compact, gc
// and verify. Each is safe beside requests, other replicas and its own interruption.
package upkeep

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"sync"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/config/serverconfig"
	"github.com/planton-mirror/planton-mirror/internal/config/setting"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/activity"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/catalog"
	"github.com/planton-mirror/planton-mirror/mirror/internal/derive"
	"github.com/planton-mirror/planton-mirror/mirror/internal/ingest"
	"github.com/planton-mirror/planton-mirror/mirror/internal/metrics"
	"github.com/planton-mirror/planton-mirror/mirror/internal/policy"
	"github.com/planton-mirror/planton-mirror/mirror/internal/supply"
	"github.com/planton-mirror/planton-mirror/mirror/internal/trees"
	"github.com/planton-mirror/planton-mirror/mirror/internal/work"
)

// Upkeep runs jobs. Set the fields before use.
type Upkeep struct {
	Config   *serverconfig.Live
	Catalog  *catalog.Catalog
	Blobs    *blobs.Blobs
	Trees    *trees.Trees
	Policy   *policy.Policy
	Ingest   *ingest.Ingest
	Derive   *derive.Deriver
	Group    *work.Group
	Metrics  *metrics.Metrics
	Activity *activity.Log
	Log      *slog.Logger
	// Clock is what ages are counted by. Nil is the system's.
	Clock *clock.Clock

	running sync.Map // job name → struct{}
}

// Jobs are the names that Run takes.
var Jobs = []string{"sync", "compact", "gc", "verify"}

// run is one job in progress.
type run struct {
	upkeep  *Upkeep
	name    string
	request wire.Job
	config  serverconfig.Config
	report  wire.Report
}

// Run performs a job. An error means that it stopped; problems that it could pass over are in the report.
func (u *Upkeep) Run(ctx context.Context, name string, request wire.Job, actor string) (wire.Report, error) {
	r := &run{
		upkeep:  u,
		name:    name,
		request: request,
		config:  *u.Config.Now(),
		report:  wire.Report{DryRun: request.DryRun, Totals: map[string]wire.Tally{}},
	}
	if err := setting.Apply(&r.config, request.Settings); err != nil {
		return r.report, err
	}
	if _, busy := u.running.LoadOrStore(name, struct{}{}); busy {
		return r.report, fault.New(fault.ErrConflict, "%s is already running on this replica", name)
	}
	defer u.running.Delete(name)

	err := r.perform(ctx)
	u.Metrics.ObserveJob(name, problemOf(r.report, err))
	if !request.DryRun {
		u.Activity.Add(wire.Entry{Actor: actor, Action: name, Detail: fmt.Sprint(r.report.Totals)})
	}
	return r.report, err
}

func (r *run) perform(ctx context.Context) error {
	switch r.name {
	case "sync":
		return r.sync(ctx)
	case "compact":
		return r.compact(ctx)
	case "gc":
		return r.gc(ctx)
	case "verify":
		return r.verify(ctx)
	}
	return fault.Invalid("there is no job %q", r.name)
}

// problemOf returns what stopped a job, or else what it passed over.
func problemOf(report wire.Report, stopped error) error {
	if stopped != nil {
		return stopped
	}
	return report.Err()
}

const measureInterval = 6 * time.Hour

// Schedule starts the jobs that have an interval.
func (u *Upkeep) Schedule() {
	u.Group.Go(u.measure)
	u.Group.Every(measureInterval, u.measure)
	u.Group.Every(u.Config.Now().CompactInterval.Value(), u.scheduled("compact"))
	u.Group.Every(u.Config.Now().GCInterval.Value(), u.scheduled("gc"))
	u.Group.Every(u.Config.Now().VerifyInterval.Value(), u.scheduled("verify"))

	syncInterval := u.Config.Now().SyncInterval.Value()
	u.Group.Every(syncInterval, u.keepFollowingParent)
	if syncInterval > 0 && len(u.Config.Now().Sync) > 0 && !u.Config.Now().Offline {
		u.Group.Go(u.scheduled("sync")) // a new mirror should not stay cold for an interval
		u.Group.Every(syncInterval, u.scheduled("sync"))
	}
}

// scheduled returns a job that the mirror runs on its own account, and reports to its log.
func (u *Upkeep) scheduled(name string) func(context.Context) {
	return func(ctx context.Context) {
		report, err := u.Run(ctx, name, wire.Job{Fraction: 0.1, Repair: true}, policy.Operator.Name)
		for _, note := range report.Notes {
			u.Log.Info(note, "job", name)
		}
		if problem := problemOf(report, err); problem != nil && ctx.Err() == nil {
			u.Log.Warn("a scheduled job had problems", "job", name, "error", problem)
		}
	}
}

// parentPatience is below the time for which a client waits for a listing.
const parentPatience = 15 * time.Second

// FollowParent learns of the bytes that a parent's operator has approved, or
// says why it cannot. Downloads that take longer go on by themselves.
func (u *Upkeep) FollowParent(ctx context.Context) wire.ParentState {
	ctx, cancel := context.WithTimeout(ctx, parentPatience)
	defer cancel()
	err := u.Ingest.FollowParent(ctx)
	if err == nil {
		return ""
	}
	if errors.Is(err, supply.ErrOldParent) {
		return wire.ParentTooOld
	}
	if !errors.Is(err, context.Canceled) {
		u.warnOfParent(err)
	}
	return wire.ParentFailed
}

// keepFollowingParent has no caller to tell of an old parent, so it logs that too.
func (u *Upkeep) keepFollowingParent(ctx context.Context) {
	if u.FollowParent(ctx) == wire.ParentTooOld {
		u.warnOfParent(supply.ErrOldParent)
	}
}

func (u *Upkeep) warnOfParent(err error) {
	u.Log.Warn("cannot learn what the parent has approved", "error", err)
}

// measure counts the bytes of content in the store.
func (u *Upkeep) measure(ctx context.Context) {
	var total int64
	for _, objects := range []iter.Seq2[blobs.Object, error]{u.Blobs.All(ctx), u.Blobs.AllMembers(ctx)} {
		for o, err := range objects {
			if err != nil {
				return // the old figure stands
			}
			total += o.Blob.Size
		}
	}
	u.Metrics.StoreBytes.Store(total)
}
