package pulumi

import (
	"context"
	"slices"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/pulumicli"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/workspace"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
)

// execution implements [engine.Execution].
type execution struct {
	engine *Engine
	task   engine.Task
	to     destination
	// linked are the plugins that the program may ask for.
	linked []pulumidist.Plugin

	// These are set when the CLI has been fetched.
	cli pulumicli.CLI
	env []string

	// These are set by Prepare.
	workspace *workspace.Workspace
	args      []string
	undo      []func()
	// hasSecretOutputs is known only if changes are to be listed.
	hasSecretOutputs bool
	// For a plan that leaves the backend, either the stack's state has been read or another stack stands in.
	stateRead *workspace.StateSecrets
	isStandIn bool
	// waitingSince is when another run's lock was first met.
	waitingSince time.Time

	// changes is set by Run.
	changes engine.Changes
}

func (x *execution) Prepare(ctx context.Context) error {
	if err := x.openWorkspace(ctx); err != nil {
		return err
	}
	op := x.task.Operation
	if op == engine.Destroy && x.task.Contract.DestroyRuns && x.isDestroyed(ctx) {
		// With the program running, Pulumi would put back the outputs of what is gone, for references to read.
		x.task.Contract.DestroyRuns = false
	}
	x.args = commandOf(x.task, x.to.stack)
	if x.task.LeaveBackend {
		if err := x.leaveBackend(ctx); err != nil {
			return x.diagnosed(ctx, err)
		}
	}
	switch {
	case op.ReachesResources():
		if err := x.serveProgram(ctx); err != nil {
			return err
		}
		if err := x.prepareStack(ctx); err != nil {
			return x.diagnosed(ctx, err)
		}
		if op == engine.Destroy && x.task.Missing != nil {
			return x.checkNeedsNoProgram(ctx)
		}
		return nil
	case op == engine.Remove || op == engine.Outputs:
		x.args = append(x.args, x.task.Args...)
		return x.diagnosed(ctx, x.refuseWrongPassphrase(ctx))
	}
	x.args = append(x.args, x.task.Args...)
	return nil
}

func (x *execution) workspaceSpec() workspace.Spec {
	return workspace.Spec{
		Stack: x.to.stack, Backend: x.to.backend, Program: x.task.Program, ModuleDir: x.task.ModuleDir,
	}
}

func (x *execution) openWorkspace(ctx context.Context) (err error) {
	spec := x.workspaceSpec()
	if x.task.Operation == engine.Cancel || x.task.Operation == engine.Outputs {
		x.workspace, err = workspace.OpenTemporary(spec)
	} else {
		waiting := func() {
			x.engine.report.Noticef("Waiting for another run of the stack %s on this machine", x.to.stack)
		}
		x.workspace, err = workspace.Open(ctx, x.engine.config.Path("workspaces"), spec, waiting)
	}
	if err != nil {
		return err
	}
	x.undo = append(x.undo, x.workspace.Close)
	return nil
}

// prepareStack opens the stack, and only then writes the input, which may hold credentials.
func (x *execution) prepareStack(ctx context.Context) error {
	flags, err := workspace.ParseFlags(x.task.Args)
	if err != nil {
		return err
	}
	if err := x.openStack(ctx, flags); err != nil {
		return err
	}
	if len(x.task.HiddenOutputs) > 0 {
		x.args = append(x.args, "--suppress-outputs")
	}
	x.args = append(x.args, x.workspace.Args(flags)...)
	return x.writeInput()
}

func (x *execution) Run(ctx context.Context) error {
	if x.task.Operation == engine.Init {
		return x.diagnosed(ctx, x.initStack(ctx))
	}
	if x.task.ListsChanges() {
		return x.diagnosed(ctx, x.runListing(ctx))
	}
	return x.diagnosed(ctx, x.visibly(ctx, invocation{args: x.args}))
}

func (x *execution) Changes() engine.Changes { return x.changes.Masked(x.task.SecretValues) }

func (x *execution) Close() {
	for _, undo := range slices.Backward(x.undo) {
		undo()
	}
}
