package pulumi

import (
	"context"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/pulumicli"
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
)

// Begin implements [engine.Engine].
func (e *Engine) Begin(ctx context.Context, task engine.Task) (engine.Execution, error) {
	if err := pulumicli.CheckOverrides(); err != nil {
		return nil, err
	}
	if task.StateKey != "" || len(task.BackendConfig) > 0 {
		return nil, fault.Invalid("--backend-key and --backend-config are for OpenTofu, and this manifest is " +
			"deployed with Pulumi: use 'planton tofu', or name Pulumi's state with --backend-url and --stack")
	}
	if task.Operation == engine.Plan && slices.Contains(task.Args, "--destroy") {
		return nil, fault.Invalid("plan --destroy is for OpenTofu: for Pulumi, use 'planton destroy -- --preview-only'")
	}
	if err := checkNoLockID(task); err != nil {
		return nil, err
	}
	task.Args = anchor{moduleDir: task.ModuleDir}.arguments(task.Args)
	if task.Missing != nil && task.Operation == engine.Destroy {
		task.Contract.DestroyRuns = false
	}
	if err := checkRunnable(task); err != nil {
		return nil, err
	}
	to, err := e.steer(ctx, task)
	if err != nil {
		return nil, err
	}
	linked, err := e.plugins.LinkedBy(task.Ref, task.Program.Binary.Path)
	if err != nil {
		return nil, err
	}
	return &execution{engine: e, task: task, to: to, linked: linked}, nil
}

// runsProgram reports whether Pulumi will start the program, or work from state alone.
func runsProgram(task engine.Task) bool {
	if task.Operation.Creates() {
		return true
	}
	runs := task.Operation == engine.Destroy && task.Contract.DestroyRuns
	for _, arg := range task.Args {
		if strings.HasPrefix(arg, "--run-program") {
			runs = arg != "--run-program=false"
		}
	}
	return runs
}

// checkRunnable fails if the program is to be started, and could not be or would not find its input.
func checkRunnable(task engine.Task) error {
	if task.Missing != nil && runsProgram(task) {
		return task.Missing
	}
	if task.Program.Binary.Path == "" || !runsProgram(task) {
		return nil
	}
	if task.Schema != nil {
		if _, err := task.Schema.InputVariable(); err != nil {
			return err
		}
	}
	return machine.CheckExecutable(task.Program.Binary.Path, "PLANTON_HOME")
}
