package wire

import (
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// JobsPath is where jobs are started and listed.
const JobsPath = "/v1/admin/jobs"

// JobOrder starts a job.
type JobOrder struct {
	Kind    string `json:"kind"`
	Request Job    `json:"request"`
}

// JobState is how far a job has come.
type JobState string

// The states. A job waits for another of its kind, or for a replica to take it up again.
const (
	JobWaiting   JobState = "waiting"
	JobRunning   JobState = "running"
	JobSucceeded JobState = "succeeded"
	JobFailed    JobState = "failed"
	JobCancelled JobState = "cancelled"
)

// Progress is the step that a job is at. Total is zero if the step's length is not known.
type Progress struct {
	Step  string `json:"step"`
	Done  int64  `json:"done"`
	Total int64  `json:"total"`
}

// JobStatus is all that is known of one job.
type JobStatus struct {
	ID        string   `json:"id"`
	Kind      string   `json:"kind"`
	Request   Job      `json:"request"`
	Actor     string   `json:"actor"`
	Scheduled bool     `json:"scheduled,omitempty"`
	State     JobState `json:"state"`
	// Replica has the job. It is empty from a shutdown until another takes the job up.
	Replica string    `json:"replica,omitempty"`
	Asked   time.Time `json:"asked"`
	// Updated is when its replica last spoke of it, and so for a job that is over when it ended.
	Updated  time.Time `json:"updated"`
	Progress Progress  `json:"progress,omitzero"`
	// Resumed counts how often it was taken up after a restart. Its report is of the last attempt.
	Resumed int    `json:"resumed,omitempty"`
	Report  Report `json:"report,omitzero"`
	// Error is what stopped it. Problems that it could pass over are in the report.
	Error Error `json:"error,omitzero"`
}

// Over reports whether the job has ended, in whatever way.
func (s JobStatus) Over() bool { return s.State != JobWaiting && s.State != JobRunning }

// Stopped returns what ended the job before its time, or nil.
func (s JobStatus) Stopped() error {
	if s.State == JobCancelled {
		return fault.Unavailable("the job %s was cancelled; what it had done stands", s.ID)
	}
	if s.Error == (Error{}) {
		return nil
	}
	return s.Error.Err()
}

// Err returns what stopped the job, or else the problems that it passed over.
func (s JobStatus) Err() error {
	if err := s.Stopped(); err != nil {
		return err
	}
	return s.Report.Err()
}
