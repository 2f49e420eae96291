package tofu

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/changes"
)

// runListing runs the tool, and notes what it changes.
func (x *execution) runListing(ctx context.Context) error {
	if x.task.Operation == engine.Refresh {
		return x.refreshListing(ctx)
	}
	// The apply of a saved plan does not print it again.
	var plan *changes.Transcript
	if x.args.appliesSavedPlan(x.task.Operation) {
		shown, failed := x.quietly(ctx, "show", "-no-color", x.args.operands[0])
		if failed != nil {
			return x.showFailure(failed)
		}
		plan = changes.Read(shown)
	}
	var printed bytes.Buffer
	runErr := x.visibly(ctx, x.commandLine(), &printed)
	run := changes.Read(printed.Bytes())
	if plan == nil {
		plan = run
	}
	if slices.Contains(x.args.flags, "-refresh-only") {
		plan.RefreshOnly = true
	}

	planned, err := plan.Planned()
	x.changes = planned
	hasFailed := runErr != nil && !x.foundChanges(runErr)
	if hasFailed && x.task.Operation != engine.Plan {
		x.changes = plan.DoneIn(run)
	}
	if err != nil && !hasFailed {
		return x.cannotList(err)
	}
	return runErr
}

func (x *execution) refreshListing(ctx context.Context) error {
	before, failed := x.quietly(ctx, "state", "pull")
	if failed != nil {
		return x.showFailure(failed)
	}
	runErr := x.visibly(ctx, x.commandLine(), nil)
	after, failed := x.quietly(ctx, "state", "pull")
	if failed != nil && runErr == nil {
		return x.cannotList(x.showFailure(failed))
	}
	drift, err := changes.Drift(before, after)
	x.changes = drift
	if err != nil && runErr == nil {
		return x.cannotList(err)
	}
	return runErr
}

func (x *execution) cannotList(cause error) error {
	return fmt.Errorf("%s %s has finished, but its changes cannot be listed: %w", x.cli.Tool, x.cli.Version, cause)
}
