// Package upkeep holds the jobs that look after the store: sync, compact, gc, verify
// and trim. Each is safe beside requests, other replicas and its own interruption.
package upkeep

import (
	"context"
	"log/slog"

	"github.com/planton-mirror/planton-mirror/index/artifact"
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
}

// run is one job in progress.
type run struct {
	upkeep   *Upkeep
	name     string
	request  wire.Job
	config   serverconfig.Config
	report   wire.Report
	progress *work.Progress
	// stop ends a sync from within, with its cause.
	stop context.CancelCauseFunc

	// listed is the content that sync has seen in the store, and deltaBytes the size of what it has prepared.
	listed     map[artifact.Digest]bool
	deltaBytes int64
}

// fail reports a problem, unless that is only that the job has been stopped.
func (r *run) fail(ctx context.Context, err error) {
	if ctx.Err() == nil {
		r.report.Fail(err)
	}
}

var performers = map[string]func(*run, context.Context) error{
	"sync":    (*run).sync,
	"compact": (*run).compact,
	"gc":      (*run).gc,
	"verify":  (*run).verify,
	"trim":    (*run).trim,
}

// Complete returns an order's request as it is to be run, or says at once what is wrong with it.
func (u *Upkeep) Complete(order wire.JobOrder) (wire.Job, error) {
	r, err := u.newRun(order.Kind, order.Request)
	if err != nil {
		return wire.Job{}, err
	}
	return r.request, nil
}

func (u *Upkeep) newRun(kind string, request wire.Job) (*run, error) {
	if performers[kind] == nil {
		return nil, fault.Invalid("there is no job %.40q: write sync, compact, gc, verify or trim", kind)
	}
	r := &run{
		upkeep:  u,
		name:    kind,
		request: request,
		config:  *u.Config.Now(),
		report:  wire.Report{DryRun: request.DryRun, Totals: map[string]wire.Tally{}},
	}
	if err := setting.Apply(&r.config, request.Settings); err != nil {
		return nil, err
	}
	switch kind {
	case "sync":
		return r, r.completeSync()
	case "gc":
		return r, r.checkUsageIsKept()
	case "verify":
		return r, r.checkFraction()
	}
	return r, nil
}

// Run performs a job. An error means that it stopped; problems that it could pass over are in the report.
func (u *Upkeep) Run(ctx context.Context, job wire.JobStatus, progress *work.Progress) (wire.Report, error) {
	r, err := u.newRun(job.Kind, job.Request)
	if err != nil {
		return wire.Report{}, err
	}
	r.progress = progress
	err = performers[job.Kind](r, ctx)
	failure := err
	if failure == nil {
		failure = r.report.Err()
	}
	if ctx.Err() == nil { // being stopped is not the job's failure
		u.Metrics.ObserveJob(job.Kind, failure)
	}
	if !job.Request.DryRun {
		u.Activity.Add(wire.Entry{Actor: job.Actor, Action: job.Kind, Detail: r.report.Summary()})
	}
	return r.report, err
}
