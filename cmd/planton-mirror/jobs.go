package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/terminal"
	"github.com/planton-mirror/planton-mirror/internal/cli"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
)

const exampleJob = "sync-20261102-091500-k3x7qa"

func jobsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "jobs",
		Short: "List, follow and cancel the jobs of all replicas",
		Long: `sync, compact, gc, verify and trim run in the server, and so does an import
once its bundle has arrived. They go on when the command that started them ends.
With no subcommand, this lists them.`,
		Example: "planton-mirror jobs",
	}
	list := &cobra.Command{
		Use:     "ls",
		Aliases: []string{"list"},
		Short:   "List the jobs that are running and the last that have ended, newest first",
		Example: "planton-mirror jobs ls",
	}
	cmd.AddCommand(connected(list, listJobs), followJobCommand(), cancelJobCommand())
	return connected(cmd, listJobs)
}

func listJobs(ctx context.Context, s session) error {
	all, err := remote.Get[[]wire.JobStatus](ctx, s.mirror, wire.JobsPath)
	if errors.Is(err, artifact.ErrAbsent) {
		return fault.Refused("the server is too old to keep jobs: upgrade it")
	}
	if err != nil {
		return err
	}
	return cli.Table(s.json, "ID\tSTATE\tBY\tASKED\tREPLICA\tDETAIL", all, func(job wire.JobStatus) []string {
		by := job.Actor
		if job.Scheduled {
			by = "schedule"
		}
		return []string{job.ID, string(job.State), by, job.Asked.Format(time.DateTime), job.Replica, detailOf(job)}
	})
}

// detailOf says in a few words where a job is, or how it ended.
func detailOf(job wire.JobStatus) string {
	const width = 100
	var words []string
	if job.Request.DryRun {
		words = append(words, "dry run")
	}
	switch {
	case !job.Over():
		words = append(words, whereIs(job))
	case job.State == wire.JobFailed:
		first, _, _ := strings.Cut(fmt.Sprint(job.Err()), "\n")
		words = append(words, terminal.Cut(first, width))
	case job.State == wire.JobCancelled && len(job.Report.Totals) == 0:
		words = append(words, "nothing was done")
	default:
		words = append(words, job.Report.Summary())
	}
	return strings.Join(words, "; ")
}

func followJobCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "follow ID",
		Short: "Show a job's progress until it ends, and then its report",
		Long: "Show a job's progress until it ends, and then its report.\n" +
			"The exit code is the job's, and 69 if it was cancelled.",
		Example: "planton-mirror jobs follow " + exampleJob,
		Args:    cobra.ExactArgs(1),
	}
	return connected(cmd, func(ctx context.Context, s session) error {
		job, err := remote.Get[wire.JobStatus](ctx, s.mirror, remote.JobPath(s.args[0]))
		if err != nil {
			return err
		}
		return s.conclude(ctx, job)
	})
}

func cancelJobCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "cancel ID",
		Short:   "Stop a job, on whichever replica. What it has done stands",
		Example: "planton-mirror jobs cancel " + exampleJob,
		Args:    cobra.ExactArgs(1),
	}
	return connected(cmd, func(ctx context.Context, s session) error {
		job, err := remote.Post[wire.JobStatus](ctx, s.mirror, remote.JobPath(s.args[0])+"/cancel", struct{}{})
		if err != nil {
			return err
		}
		tell := sync.OnceFunc(func() {
			s.status.Notice("The cancellation is recorded, and needs no more of this command. " +
				"If the job's replica has crashed, it takes two minutes to show.")
		})
		job, err = s.mirror.Follow(ctx, job.ID, func(wire.JobStatus) { tell() }, func(error) { tell() })
		if err != nil {
			return err
		}
		if job.State != wire.JobCancelled {
			return show(s, job, fmt.Sprintf("Too late: the job %s has %s.", job.ID, job.State))
		}
		return show(s, job, "Cancelled "+job.ID)
	})
}
