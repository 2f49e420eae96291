package health

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
)

// Jobs is what is known of upkeep. Both lists are newest first.
type Jobs interface {
	// List reads the jobs of all replicas from the store.
	List(context.Context) ([]wire.JobStatus, error)
	// Latest has the most telling ones, and needs no store.
	Latest() []wire.JobStatus
	// IsScheduled reports whether the configuration in force has a kind of job run at intervals.
	IsScheduled(kind string) bool
}

// supersededAfter is when a failed job that nobody has repeated gives way to any later success of its kind.
const supersededAfter = 24 * time.Hour

func (m *Monitor) readJobs(ctx context.Context) error {
	if m.opts.Jobs == nil {
		return nil
	}
	m.mu.Lock()
	earlier := slices.Collect(maps.Keys(m.freshFailures))
	m.mu.Unlock()
	listed, err := m.opts.Jobs.List(ctx)
	if err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.jobs = listed
	for _, id := range earlier {
		delete(m.freshFailures, id)
	}
	return nil
}

// withFailuresOf returns the jobs that were last listed, and each failure that has been seen since.
// A success counts only once it is listed: latest has gaps, in which another failure may lie.
func (m *Monitor) withFailuresOf(latest []wire.JobStatus) []wire.JobStatus {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, job := range latest {
		if job.State == wire.JobFailed {
			m.freshFailures[job.ID] = job
		}
	}
	return slices.AppendSeq(slices.Clone(m.jobs), maps.Values(m.freshFailures))
}

// jobState returns the latest jobs, and a problem for each run of failures that no later job has made good.
func (m *Monitor) jobState() (latest []wire.JobStatus, problems []Problem) {
	if m.opts.Jobs == nil {
		return nil, nil
	}
	latest = m.opts.Jobs.Latest()
	all := m.withFailuresOf(latest)
	slices.SortStableFunc(all, func(a, b wire.JobStatus) int { return b.Updated.Compare(a.Updated) })

	var succeeded, failed []wire.JobStatus
	for _, job := range all {
		if !m.tellsOfHealth(job) {
			continue
		}
		if job.State == wire.JobSucceeded {
			succeeded = append(succeeded, job)
			continue
		}
		isOld := m.opts.Clock.Since(job.Updated) > supersededAfter
		mends := func(later wire.JobStatus) bool { return covers(later, job) || (isOld && later.Kind == job.Kind) }
		if slices.ContainsFunc(succeeded, mends) {
			continue
		}
		i := slices.IndexFunc(failed, func(later wire.JobStatus) bool { return covers(later, job) })
		if i >= 0 {
			problems[i].Since = job.Updated
			continue
		}
		failed = append(failed, job)
		problems = append(problems, jobProblem(job))
	}
	return latest, problems
}

// tellsOfHealth leaves out what is the business only of whoever asked: a dry run, a wrong request, a refused bundle.
// It also leaves damage to its own area, which knows when that is mended.
func (m *Monitor) tellsOfHealth(job wire.JobStatus) bool {
	if job.Request.DryRun || job.Kind == "import" {
		return false
	}
	if job.State != wire.JobFailed {
		return job.State == wire.JobSucceeded
	}
	if foundOnlyDamage(job) {
		return false
	}
	// A mistake in a schedule is made again at each run, until that is taken out of the configuration.
	willRecur := job.Scheduled && m.opts.Jobs.IsScheduled(job.Kind)
	return willRecur || !isMistake(job)
}

// isMistake reports whether somebody asked for what cannot be, so that no later job could make it good.
func isMistake(job wire.JobStatus) bool {
	if job.Kind != "sync" {
		return errors.Is(job.Stopped(), fault.ErrInvalid)
	}
	return failedOnlyBy(job, func(err error) bool {
		kinds := []error{artifact.ErrAbsent, artifact.ErrRefused, fault.ErrInvalid, fault.ErrOffline}
		return slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) })
	})
}

// recordAgainstIndex is said also of a record that is well formed but wrong, which leaves no note of damage.
var recordAgainstIndex = regexp.MustCompile(`its record \S+ is damaged`)

// foundOnlyDamage goes by the words too: what is missing is as corrupt, but leaves no note of damage.
func foundOnlyDamage(job wire.JobStatus) bool {
	if job.Kind != "verify" || job.Stopped() != nil {
		return false
	}
	return failedOnlyBy(job, func(err error) bool {
		isNoted := strings.Contains(err.Error(), " is damaged") && !recordAgainstIndex.MatchString(err.Error())
		return errors.Is(err, artifact.ErrCorrupt) && isNoted
	})
}

// failedOnlyBy reports whether a job names causes of its failure, and all are of one sort.
func failedOnlyBy(job wire.JobStatus, isOfSort func(error) bool) bool {
	if job.Report.Totals["failed"].Count > len(job.Report.Problems) {
		return false // the rest were only counted
	}
	causes := slices.Clone(job.Report.Problems)
	if job.Error != (wire.Error{}) {
		causes = append(causes, job.Error)
	}
	return len(causes) > 0 && !slices.ContainsFunc(causes, func(e wire.Error) bool { return !isOfSort(e.Err()) })
}

// covers reports whether a job set out to do all that an earlier one did.
func covers(later, earlier wire.JobStatus) bool {
	if later.Kind != earlier.Kind {
		return false
	}
	if later.Kind != "sync" || (later.Scheduled && earlier.Scheduled) {
		return true
	}
	a, b := later.Request, earlier.Request
	if len(b.Select) == 0 && len(b.Pins) == 0 { // it took the configuration's list
		return len(a.Select) == 0 && len(a.Pins) == 0
	}
	for _, selection := range b.Select {
		if !slices.ContainsFunc(a.Select, func(s wire.Selection) bool { return s.Includes(selection) }) {
			return false
		}
	}
	return !slices.ContainsFunc(b.Pins, func(pin wire.Pinned) bool { return !slices.Contains(a.Pins, pin) })
}

func jobProblem(job wire.JobStatus) Problem {
	p := Problem{
		Area:    InJobs,
		Since:   job.Updated,
		Summary: fmt.Sprintf("A %s has failed.", job.Kind),
		Detail:  job.ID,
		Next:    "Read its report, remove the cause, and run it again.",
		Command: "planton-mirror jobs follow " + job.ID,
	}
	if job.Scheduled {
		p.Summary = fmt.Sprintf("The scheduled %s has failed.", job.Kind)
	}
	if err := job.Stopped(); err != nil {
		p.Detail += ": " + err.Error()
	} else if problems := job.Report.Problems; len(problems) > 0 {
		p.Detail += ": " + problems[0].Message
		if more := job.Report.Totals["failed"].Count - 1; more > 0 {
			p.Detail += fmt.Sprintf(" (and %d more)", more)
		}
	}
	return p
}
