// Package upkeep holds the jobs that look after the store: sync, compact, gc
// and verify. Each is safe beside requests, other replicas and its own interruption.
package upkeep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/units"
	"github.com/planton-mirror/planton-mirror/internal/config/serverconfig"
	"github.com/planton-mirror/planton-mirror/internal/config/setting"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/derive"
	"github.com/planton-mirror/planton-mirror/mirror/internal/ingest"
	"github.com/planton-mirror/planton-mirror/mirror/internal/policy"
)

// Upkeep runs jobs. Set the fields before use.
type Upkeep struct {
	Config *serverconfig.Config
	Ingest *ingest.Ingest
	Derive *derive.Deriver

	running sync.Map // job name → struct{}
}

// Jobs are the names that Run takes.
var Jobs = []string{"sync", "compact", "gc", "verify"}

// run is one job in progress.
type run struct {
	*ingest.Ingest
	derive  *derive.Deriver
	name    string
	request wire.Job
	config  serverconfig.Config
	report  wire.Report
}

// Run performs a job. An error means that it stopped; problems that it could pass over are in the report.
func (u *Upkeep) Run(ctx context.Context, name string, request wire.Job, actor string) (wire.Report, error) {
	r := &run{Ingest: u.Ingest, derive: u.Derive, name: name, request: request, config: *u.Config,
		report: wire.Report{DryRun: request.DryRun, Totals: map[string]wire.Tally{}}}
	if err := setting.Apply(&r.config, request.Settings); err != nil {
		return r.report, err
	}
	if _, busy := u.running.LoadOrStore(name, struct{}{}); busy {
		return r.report, fault.New(fault.ErrConflict, "%s is already running on this replica", name)
	}
	defer u.running.Delete(name)
	err := map[string]func(context.Context) error{"sync": r.sync, "compact": r.compact, "gc": r.gc, "verify": r.verify}[name](ctx)
	r.Metrics.ObserveJob(name, cmp.Or(err, r.report.Err()))
	if !request.DryRun {
		r.Activity.Add(wire.Entry{Actor: actor, Action: name, Detail: fmt.Sprint(r.report.Totals)})
	}
	return r.report, err
}

// Schedule starts the jobs that have an interval.
func (u *Upkeep) Schedule() {
	intervals := map[string]units.Duration{"compact": u.Config.CompactInterval, "gc": u.Config.GCInterval, "verify": u.Config.VerifyInterval}
	if len(u.Config.Sync) > 0 && !u.Config.Offline {
		intervals["sync"] = u.Config.SyncInterval
	}
	u.Ingest.Group.Go(u.measure)
	u.Ingest.Group.Every(6*time.Hour, u.measure)
	u.Ingest.Group.Every(u.Config.SyncInterval.Value(), u.keepFollowingParent)
	for name, interval := range intervals {
		job := func(ctx context.Context) {
			report, err := u.Run(ctx, name, wire.Job{Fraction: 0.1, Repair: true}, policy.Operator.Name)
			for _, note := range report.Notes {
				u.Ingest.Log.Info(note, "job", name)
			}
			if err = cmp.Or(err, report.Err()); err != nil && ctx.Err() == nil {
				u.Ingest.Log.Warn("a scheduled job had problems", "job", name, "error", err)
			}
		}
		if name == "sync" && interval > 0 {
			u.Ingest.Group.Go(job) // a new mirror should not stay cold for an interval
		}
		u.Ingest.Group.Every(interval.Value(), job)
	}
}

// parentPatience is below the time for which a client waits for a listing.
const parentPatience = 15 * time.Second

// FollowParent learns of the bytes that a parent's operator has approved. Downloads that take longer go on by themselves.
func (u *Upkeep) FollowParent(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, parentPatience)
	defer cancel()
	return u.Ingest.FollowParent(ctx)
}

func (u *Upkeep) keepFollowingParent(ctx context.Context) {
	if err := u.FollowParent(ctx); err != nil && !errors.Is(err, context.Canceled) {
		u.Ingest.Log.Warn("cannot learn what the parent has approved", "error", err)
	}
}

// measure counts the bytes of content in the store.
func (u *Upkeep) measure(ctx context.Context) {
	var total int64
	for o, err := range u.Ingest.Blobs.All(ctx) {
		if err != nil {
			return // the old figure stands
		}
		total += o.Blob.Size
	}
	u.Ingest.Metrics.StoreBytes.Store(total)
}
