package pulumi

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/backend"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/pulumicli"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/workspace"
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
	"github.com/planton-mirror/planton-mirror/internal/runner/manifest"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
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
	task.Args = anchor{moduleDir: task.ModuleDir}.arguments(task.Args)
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

// destination is where a deploy goes.
type destination struct {
	backend     backend.Backend
	stack       workspace.Stack
	kubeContext string
}

// steer chooses the destination, from the flags and the manifest.
func (e *Engine) steer(ctx context.Context, task engine.Task) (destination, error) {
	state, noBackend := e.backends.Find(ctx, task.ModuleDir)
	course, err := task.Steering.Steer(manifest.Flags{
		Stack: task.Stack, KubeContext: task.KubeContext, BackendURL: e.backends.Flag(), AmbientBackend: state.URL,
	})
	if err != nil {
		return destination{}, err
	}
	for _, notice := range course.Notices {
		e.report.Notice(notice)
	}
	if e.backends.Flag() == "" && course.BackendURL != "" {
		// From wherever it is applied, a manifest means the same state.
		state, noBackend = backend.Backend{URL: course.BackendURL, From: "the manifest"}.Anchored(task.ManifestDir)
	}
	if noBackend != nil {
		return destination{}, noBackend
	}
	if course.Stack == "" {
		return destination{}, noStack(task)
	}
	defaultProject := cmp.Or(workspace.ProjectName(task.ModuleDir), task.Ref.Component)
	stack, err := workspace.ParseStack(course.Stack, defaultProject, state)
	return destination{backend: state, stack: stack, kubeContext: course.KubeContext}, err
}

func noStack(task engine.Task) error {
	src := task.Ref.Source
	key := contract.StackFQDN.In(cmp.Or(src.Domain, src.Generation().Domain))
	const format = "name the stack with --stack ORG/PROJECT/STACK, or with %s in the manifest's %s"
	return fault.Invalid(format, key, task.Contract.Steering)
}
