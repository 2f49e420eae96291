package tofu

import (
	"context"
	"errors"
	"os/exec"

	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
)

func (x *execution) Run(ctx context.Context) error {
	if x.task.Operation == engine.Init {
		x.engine.report.Noticef("Ready to plan %s %s, with its state at %s",
			x.task.Ref.Kind, x.task.Identity.Name, x.backend)
		if x.hasOwnInit() {
			x.engine.report.Notice("planton keeps no settings of a backend: give the same to plan and apply")
		}
		return nil
	}
	err := x.runTool(ctx)
	if err != nil && !x.foundChanges(err) {
		x.afterFailure()
	}
	if err == nil && x.task.Operation == engine.Apply {
		x.workspace.NoteCluster(x.credentials.Cluster)
	}
	if err == nil && x.task.Operation == engine.Destroy {
		x.workspace.NoteCluster("")
	}
	return err
}

func (x *execution) runTool(ctx context.Context) error {
	if x.task.ListsChanges() {
		return x.runListing(ctx)
	}
	return x.visibly(ctx, x.commandLine(), nil)
}

// foundChanges tells the answer of plan -detailed-exitcode from a failure.
func (x *execution) foundChanges(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == 2 && x.task.Operation == engine.Plan
}
