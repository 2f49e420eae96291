// Package upkeep holds the jobs that look after the store: sync, compact, gc
// and verify. Each is safe beside requests, other replicas and its own interruption.
package upkeep

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/planton-mirror/planton-mirror/index"
	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/config"
	"github.com/planton-mirror/planton-mirror/internal/fault"
	"github.com/planton-mirror/planton-mirror/internal/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/catalog"
	"github.com/planton-mirror/planton-mirror/mirror/internal/derive"
	"github.com/planton-mirror/planton-mirror/mirror/internal/ingest"
	"github.com/planton-mirror/planton-mirror/mirror/internal/policy"
)

// Upkeep runs jobs. Set the fields before use.
type Upkeep struct {
	Config *config.Config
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
	config  config.Config
	report  wire.Report
}

// Run performs a job. An error means that it stopped; problems that it could pass over are in the report.
func (u *Upkeep) Run(ctx context.Context, name string, request wire.Job, actor string) (wire.Report, error) {
	r := &run{Ingest: u.Ingest, derive: u.Derive, name: name, request: request, config: *u.Config,
		report: wire.Report{DryRun: request.DryRun, Totals: map[string]wire.Tally{}}}
	if err := config.Apply(&r.config, request.Settings); err != nil {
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
	intervals := map[string]config.Duration{"compact": u.Config.CompactInterval, "gc": u.Config.GCInterval, "verify": u.Config.VerifyInterval}
	if len(u.Config.Sync) > 0 && !u.Config.Offline {
		intervals["sync"] = u.Config.SyncInterval
	}
	u.Ingest.Group.Go(u.measure)
	u.Ingest.Group.Every(6*time.Hour, u.measure)
	for name, interval := range intervals {
		job := func(ctx context.Context) {
			report, err := u.Run(ctx, name, wire.Job{Fraction: 0.1, Repair: true}, policy.Operator.Name)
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

// survey is the store at one moment.
type survey struct {
	records map[artifact.Digest][]artifact.Record // by content, earliest first
	objects map[artifact.Digest][]blobs.Object
	marks   map[string]time.Time
	// replaced is content that a name stands for, and that its origin no longer has.
	replaced  map[artifact.Digest]bool
	decisions *catalog.Decisions
}

// survey reads marks, then objects, then records: the reverse of the order in
// which a writer makes them, so no object is seen without a record that preceded the look.
func (r *run) survey(ctx context.Context) (s *survey, err error) {
	s = &survey{records: map[artifact.Digest][]artifact.Record{}, objects: map[artifact.Digest][]blobs.Object{}, replaced: map[artifact.Digest]bool{}}
	if s.marks, err = r.Blobs.Tombstones(ctx); err != nil {
		return nil, err
	}
	for o, err := range r.Blobs.All(ctx) {
		if err != nil {
			return nil, err
		}
		s.objects[o.Content] = append(s.objects[o.Content], o)
	}
	if err := cmp.Or(r.Catalog.Rescan(ctx), r.Catalog.RefreshDecisions(ctx)); err != nil {
		return nil, err
	}
	for records, err := range r.Catalog.Scan(index.Page{}) {
		if err != nil {
			return nil, err
		}
		if winner := r.Catalog.Winner(records).Content; slices.ContainsFunc(records, func(other artifact.Record) bool {
			return other.Content != winner && other.FirstSeen.After(r.Catalog.Winner(records).FirstSeen)
		}) {
			s.replaced[winner.Digest] = true
		}
		for _, record := range records {
			s.records[record.Content.Digest] = append(s.records[record.Content.Digest], record)
		}
	}
	if !r.Catalog.Complete() {
		return nil, fault.Unavailable("the index was reset during the job; run it again")
	}
	for _, records := range s.records {
		slices.SortFunc(records, func(a, b artifact.Record) int { return a.FirstSeen.Compare(b.FirstSeen) })
	}
	s.decisions, err = r.Catalog.Decisions()
	return s, err
}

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
