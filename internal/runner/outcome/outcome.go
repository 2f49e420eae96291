// Package outcome says what became of each resource in a run: as a table, as JSON, and as Markdown for a pull request.
package outcome

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
)

// Run is one operation on a set, or on one manifest.
type Run struct {
	// Operation is Plan, Apply, Refresh or Destroy.
	Operation engine.Operation
	// Resources are in the order in which they would run one at a time.
	Resources []Resource
	Took      time.Duration
	// Error is what the command has failed with, if it has. With no resources, that is why nothing ran.
	Error string
}

// Resource is what became of one manifest.
type Resource struct {
	// Label tells it from the others: KIND/NAME, with ENV/ before it if it has one.
	Label           string
	Kind, Name, Env string
	// File is where its manifest is, with the line if the file has several.
	File string
	// Tool is pulumi, tofu or terraform. Version is the component's release, and State where its state is.
	Tool, Version, State string

	Status  Status
	Changes engine.Changes
	// Reason explains any status but Unchanged and Changed. It may have several lines, and has no secret.
	Reason string
	Took   time.Duration
}

// Conclude gives a resource the status of a turn that has ended. failure may be nil.
func (r *Resource) Conclude(ctx context.Context, changes engine.Changes, failure error) {
	r.Changes = changes
	exit, isTools := errors.AsType[*exec.ExitError](failure)
	switch {
	case failure == nil && changes.Any():
		r.Status = Changed
	case failure == nil:
		r.Status = Unchanged
	case ctx.Err() != nil:
		r.Status = Interrupted
		r.Reason = "it was stopped before it had finished"
	case engine.CauseOf(failure) != "":
		r.Status = Failed
		r.Reason = fmt.Sprintf("%s ended with %s: %s", r.Tool, exit, engine.CauseOf(failure))
	case isTools:
		r.Status = Failed
		r.Reason = fmt.Sprintf("%s ended with %s; its log says why", r.Tool, exit)
	default:
		r.Status = Failed
		r.Reason = failure.Error()
	}
}

// Status is how a resource's turn ended.
type Status string

// The statuses.
const (
	Unchanged Status = "unchanged"
	// Changed means, in a plan, that it would be.
	Changed Status = "changed"
	// Waiting is for a plan: the resource cannot be previewed until another has been applied.
	Waiting Status = "waiting"
	// NotDeployed is for a refresh or a destroy that finds no state.
	NotDeployed Status = "not deployed"
	Failed      Status = "failed"
	// Skipped means that it was never started, because another failed or the run was interrupted.
	Skipped     Status = "skipped"
	Interrupted Status = "interrupted"
)

// Count returns how many resources have one of the statuses.
func (r Run) Count(statuses ...Status) (n int) {
	for _, resource := range r.Resources {
		if slices.Contains(statuses, resource.Status) {
			n++
		}
	}
	return n
}

// Watcher hears of a run as it goes. It is safe for concurrent use.
type Watcher interface {
	// Begin is called once, with the labels of all that will have a turn.
	Begin(op engine.Operation, labels []string)
	// Start is called when a resource's tool is about to run. It returns the writer for all that is said of it,
	// which is safe for concurrent use, and is not written to after Finish.
	Start(label string) io.Writer
	// Finish is called once for each label, started or not.
	Finish(Resource)
	// End is called last.
	End()
}
