package health

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

// history is the jobs of one kind, newest first.
type history struct {
	jobs        []wire.JobStatus
	hasSchedule bool
}

func (h *history) IsScheduled(string) bool { return h.hasSchedule }

func (h *history) List(context.Context) ([]wire.JobStatus, error) { return slices.Clone(h.jobs), nil }

func (h *history) Latest() []wire.JobStatus { return h.jobs[:1] }

func (h *history) sync(tag string, state wire.JobState) {
	job := wire.JobStatus{ID: tag + string(state), Kind: "sync", State: state}
	job.Updated = time.Now().Add(time.Duration(len(h.jobs)) * time.Second)
	job.Request.Select = []wire.Selection{{Tags: []string{tag}}}
	h.jobs = slices.Insert(h.jobs, 0, job)
}

func TestProblemsDoNotVanishBetweenListings(t *testing.T) {
	h := &history{}
	m := New(Options{Store: &StoreWatch{}, Jobs: h})
	count := func() int {
		_, problems := m.jobState()
		return len(problems)
	}
	h.sync("v1", wire.JobFailed)
	tk.Equal(t, "after a failure", count(), 1)
	h.sync("v2", wire.JobFailed)
	h.sync("v3", wire.JobSucceeded)
	tk.Equal(t, "after another tag's success", count(), 1)
	h.sync("v1", wire.JobSucceeded)
	tk.Equal(t, "while the failure that was not seen stands", count(), 1)
	tk.OK(t, m.readJobs(t.Context()))
	tk.Equal(t, "after a listing", count(), 1)
	h.sync("v2", wire.JobSucceeded)
	tk.OK(t, m.readJobs(t.Context()))
	tk.Equal(t, "once all are made good", count(), 0)
}

func TestWhichFailuresLast(t *testing.T) {
	for _, c := range []struct {
		name, kind                 string
		codes                      []string
		unlisted                   int
		scheduled, takenOut, lasts bool
	}{
		{name: "mistakes", kind: "sync", codes: []string{"absent", "refused", "denied", "invalid", "offline"}},
		{name: "on a schedule", kind: "sync", codes: []string{"absent"}, scheduled: true, lasts: true},
		{name: "on a schedule that is gone", kind: "sync", codes: []string{"absent"}, scheduled: true, takenOut: true},
		{name: "with more than it lists", kind: "sync", codes: []string{"absent"}, unlisted: 1, lasts: true},
		{name: "with an outage", kind: "sync", codes: []string{"absent", "origin"}, lasts: true},
		{name: "with corruption", kind: "sync", codes: []string{"offline", "corrupt"}, lasts: true},
		{name: "of gc", kind: "gc", codes: []string{"absent"}, lasts: true},
		{name: "damage", kind: "verify", codes: []string{"corrupt"}},
		{name: "more than damage", kind: "verify", codes: []string{"corrupt", "refused"}, lasts: true},
	} {
		job := wire.JobStatus{Kind: c.kind, State: wire.JobFailed, Scheduled: c.scheduled}
		for _, code := range c.codes {
			job.Report.Problems = append(job.Report.Problems, wire.Error{Code: code, Message: "it is damaged"})
		}
		job.Report.Totals = map[string]wire.Tally{"failed": {Count: len(c.codes) + c.unlisted}}
		m := New(Options{Store: &StoreWatch{}, Jobs: &history{hasSchedule: !c.takenOut}})
		tk.Equal(t, c.name, m.tellsOfHealth(job), c.lasts)
	}
}
