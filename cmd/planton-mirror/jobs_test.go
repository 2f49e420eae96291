package main

import (
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestAJobThatIsOverIsListedWithWhatItDid(t *testing.T) {
	some := wire.Report{Totals: map[string]wire.Tally{"added": {Count: 3}}}
	for _, c := range []struct {
		job  wire.JobStatus
		want string
	}{
		{wire.JobStatus{State: wire.JobSucceeded}, "nothing to do"},
		{wire.JobStatus{State: wire.JobCancelled}, "nothing was done"},
		{wire.JobStatus{State: wire.JobCancelled, Report: some}, "added 3"},
		{wire.JobStatus{State: wire.JobSucceeded, Report: some, Request: wire.Job{DryRun: true}}, "dry run; added 3"},
	} {
		tk.Equal(t, "the detail of a job that has "+string(c.job.State), detailOf(c.job), c.want)
	}
}
