package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
)

// runJob starts a job, and unless it is to detach, stays for its report.
func (s session) runJob(ctx context.Context, order wire.JobOrder, detach bool) error {
	job, err := remote.Post[wire.JobStatus](ctx, s.mirror, wire.JobsPath, order)
	if errors.Is(err, artifact.ErrAbsent) {
		return s.runOnOldServer(ctx, order, detach)
	}
	if err != nil {
		return err
	}
	if detach {
		return show(s, job, job.ID)
	}
	return s.conclude(ctx, job)
}

// runOnOldServer keeps a connection open for the whole job.
func (s session) runOnOldServer(ctx context.Context, order wire.JobOrder, detach bool) error {
	prepares := order.Request.Prepare || slices.ContainsFunc(order.Request.Select, func(s wire.Selection) bool {
		return s.Prepare
	})
	if detach || prepares || order.Kind == "trim" {
		return fault.Refused("the server is too old for --detach, --prepare and trim: upgrade it")
	}
	report, err := remote.Post[wire.Report](ctx, s.mirror, "/v1/admin/"+order.Kind, order.Request)
	if err != nil {
		return err
	}
	return s.report(report)
}

// conclude waits for a job to end, prints its report, and fails if it did.
func (s session) conclude(ctx context.Context, job wire.JobStatus) error {
	job, err := s.follow(ctx, job)
	if err != nil {
		return err
	}
	stopped := job.Stopped()
	if stopped != nil && len(job.Report.Totals) == 0 {
		return stopped
	}
	if stopped == nil && job.Report.Bundle != "" {
		s.status.Notice("Imported the bundle " + job.Report.Bundle)
	}
	reportErr := s.report(job.Report)
	if stopped != nil {
		return stopped
	}
	return reportErr
}

// quietFor is the time between lines of progress where there is no terminal.
const quietFor = 10 * time.Second

// follow shows a job's progress, and returns its last status.
func (s session) follow(ctx context.Context, job wire.JobStatus) (wire.JobStatus, error) {
	if job.Over() {
		return job, nil
	}
	defer s.status.Erase()
	said := time.Now()
	seen := func(now wire.JobStatus) {
		line := job.ID + ": " + whereIs(now)
		if !s.status.Doing(line) && time.Since(said) >= quietFor {
			s.status.Notice(line)
			said = time.Now()
		}
	}
	away := func(err error) { s.status.Notice("Waiting for the mirror to come back: " + err.Error()) }
	last, err := s.mirror.Follow(ctx, job.ID, seen, away)
	if err != nil {
		const format = "The job goes on in the server. To see it or to stop it:\n" +
			"  planton-mirror jobs follow %s\n  planton-mirror jobs cancel %[1]s"
		s.status.Notice(fmt.Sprintf(format, job.ID))
	}
	return last, err
}

// whereIs describes a job that is not over.
func whereIs(job wire.JobStatus) string {
	p := job.Progress
	switch {
	case job.Replica == "":
		return "waiting for a replica to take it up"
	case job.State == wire.JobWaiting:
		return "waiting for another " + job.Kind + " to end"
	case p.Total > 0:
		return fmt.Sprintf("%s, %d of %d", p.Step, p.Done, p.Total)
	}
	return cmp.Or(p.Step, "starting")
}
