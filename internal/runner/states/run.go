package states

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu"
	"github.com/planton-mirror/planton-mirror/internal/runner/engines"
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

// Run performs Outputs, Destroy or Cancel on a state.
func Run(ctx context.Context, p *project.Project, op engine.Operation, job Job) error {
	task, err := job.task(op)
	if err != nil {
		return err
	}
	return run(ctx, p, engines.Of(p), task, job.Kind)
}

func run(
	ctx context.Context, p *project.Project, all map[contract.Engine]engine.Engine, task engine.Task, kind string,
) error {
	keeper := all[task.Ref.Tool.Engine()]
	// Any name that is not a key of tofu's comes to Pulumi, which should not be installed for a slip.
	if task.Ref.Tool == contract.PulumiTool {
		held, err := keeper.States(ctx, engine.NamesOnly)
		if errors.Is(err, engine.ErrNoBackend) {
			return noBackend(ctx, all, task.Stack, err)
		}
		// A stack may be open to someone who may not list them all.
		if err == nil && !slices.Contains(namesIn(held), task.Stack) {
			return absent(ctx, all, task.Stack, held.Backend)
		}
	}
	err := perform(ctx, p, keeper, task, kind)
	if errors.Is(err, engine.ErrNoState) {
		cause, _, _ := strings.Cut(err.Error(), "; ") // what follows is advice for a manifest
		return engine.NoState("%s%s", cause, hint(ctx, all, task.Stack))
	}
	return err
}

func (job Job) task(op engine.Operation) (engine.Task, error) {
	options := job.Options
	if options.Stack != "" && options.StateKey != "" && options.Stack != options.StateKey {
		return engine.Task{}, fault.Invalid("with no manifest, --stack and --backend-key each name a state: pass one")
	}
	tool := contract.PulumiTool
	if options.StateKey != "" || strings.HasSuffix(options.Stack, tofu.StateSuffix) {
		tool = contract.TofuTool
	}
	options.Stack = cmp.Or(options.Stack, options.StateKey)
	return engine.Task{Operation: op, Ref: releases.Ref{Tool: cmp.Or(job.Tool, tool)}, Options: options}, nil
}

func perform(ctx context.Context, p *project.Project, keeper engine.Keeper, task engine.Task, kind string) error {
	execution, err := keeper.BeginFromState(ctx, task)
	if err != nil {
		return err
	}
	defer execution.Close()
	for _, need := range execution.Needs() {
		if err := need(ctx); err != nil {
			return err
		}
	}
	if err := execution.Prepare(ctx); err != nil {
		return err
	}
	return execution.Run(ctx)
}

func namesIn(held engine.Inventory) (names []string) {
	for _, state := range held.States {
		names = append(names, state.Name)
	}
	return names
}

func absent(ctx context.Context, all map[contract.Engine]engine.Engine, name, backend string) error {
	return engine.NoState("there is no stack %s in %s%s", name, backend, hint(ctx, all, name))
}

// noBackend tells a slip in the name of a state of tofu's from the lack of a backend for Pulumi, which is cause.
func noBackend(ctx context.Context, all map[contract.Engine]engine.Engine, name string, cause error) error {
	held, err := all[contract.Terraform].States(ctx, engine.NamesOnly)
	if err != nil {
		return cause
	}
	return absent(ctx, all, name, held.Backend)
}

// hint ends the message for a name that is not there.
func hint(ctx context.Context, all map[contract.Engine]engine.Engine, name string) string {
	var names []string
	for _, keeper := range all {
		held, _ := keeper.States(ctx, engine.NamesOnly) // the error stands without a hint
		names = append(names, namesIn(held)...)
	}
	return cmp.Or(spelling.Hint(name, names), "; 'planton stacks' lists what there is")
}
