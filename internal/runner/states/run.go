package states

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/engines"
	"github.com/planton-mirror/planton-mirror/internal/runner/outcome"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/runner/releases"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// Job names a state in [engine.Options.Stack], as [List] does, or in [engine.Options.StateKey].
type Job struct {
	// Tool, unless empty, is the one that the command names. Otherwise the name tells.
	Tool contract.Tool
	// Kind is that of the manifest, or [NoKind]. If it is empty, the name may tell.
	Kind    string
	Options engine.Options
}

// Run performs an operation that [engine.Keeper] can. If the tool fails, the error is its own [exec.ExitError].
// The run has no resource if the tool was never started.
func Run(ctx context.Context, p *project.Project, op engine.Operation, job Job) (outcome.Run, error) {
	task, err := job.task(op)
	if err != nil {
		return outcome.Run{}, err
	}
	all := backends(engines.Of(p))
	// Any name that is not a key of tofu's comes to Pulumi, which should not be installed for a slip.
	if task.Ref.Tool == contract.PulumiTool {
		if err := all.checkStack(ctx, task.Stack); err != nil {
			return outcome.Run{}, err
		}
	}
	run, err := perform(ctx, p, all[task.Ref.Tool.Engine()], task, job.Kind)
	if errors.Is(err, engine.ErrNoState) {
		cause, _, _ := strings.Cut(err.Error(), "; ") // what follows is advice for a manifest
		return run, engine.NoState("%s%s", cause, all.hint(ctx, task.Stack))
	}
	return run, err
}

func (job Job) task(op engine.Operation) (engine.Task, error) {
	options := job.Options
	if options.Stack != "" && options.StateKey != "" && options.Stack != options.StateKey {
		return engine.Task{}, fault.Invalid("with no manifest, --stack and --backend-key each name a state: pass one")
	}
	tool := contract.PulumiTool
	if options.StateKey != "" || strings.HasSuffix(options.Stack, engine.KeySuffix) {
		tool = contract.TofuTool
	}
	options.Stack = cmp.Or(options.Stack, options.StateKey)
	return engine.Task{Operation: op, Ref: releases.Ref{Tool: cmp.Or(job.Tool, tool)}, Options: options}, nil
}

func perform(
	ctx context.Context, p *project.Project, keeper engine.Keeper, task engine.Task, kind string,
) (none outcome.Run, _ error) {
	began := time.Now()
	execution, err := keeper.BeginFromState(ctx, task)
	if err != nil {
		return none, err
	}
	defer execution.Close()
	for _, need := range execution.Needs() {
		if err := need(ctx); err != nil {
			return none, err
		}
	}
	if err := execution.Prepare(ctx); err != nil {
		return none, err
	}
	if task.Operation == engine.Outputs {
		return none, showOutputs(ctx, p, execution, task, kind)
	}
	err = execution.Run(ctx)
	result := outcome.Resource{Label: task.Stack, State: task.Stack, Tool: string(task.Ref.Tool)}
	result.Conclude(ctx, execution.Changes(), err)
	result.Took = time.Since(began)
	return outcome.Run{Operation: task.Operation, Resources: []outcome.Resource{result}, Took: result.Took}, err
}
