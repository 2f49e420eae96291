package tofu

import (
	"context"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/backend"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/modules"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/variables"
	"github.com/planton-mirror/planton-mirror/internal/runner/manifest"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tfmodule"
)

// Begin implements [engine.Engine]. All that can be refused without a download or a look at the state is refused here.
func (e *Engine) Begin(ctx context.Context, task engine.Task) (engine.Execution, error) {
	if task.Operation == engine.Remove {
		return nil, fault.Invalid("OpenTofu has no stack to delete: destroy the resources, and remove the state's file")
	}
	x := &execution{engine: e, task: task, args: parseArguments(task.Args)}
	if err := x.readModule(); err != nil {
		return nil, err
	}
	if err := x.steer(); err != nil {
		return nil, err
	}
	if err := x.checkStateExists(); err != nil {
		return nil, err
	}
	if err := x.checkNoStateInModule(); err != nil {
		return nil, err
	}
	if err := x.findLock(ctx); err != nil {
		return nil, err
	}
	if !task.Operation.ReachesResources() {
		return x, nil
	}
	if task.Missing != nil {
		return nil, x.lacksValue()
	}
	e.report.Noticef("Using the state at %s", x.backend)
	var err error
	x.variables, err = e.variablesOf(task, x.module)
	return x, err
}

// Place implements [engine.Engine].
func (e *Engine) Place(_ context.Context, task engine.Task) (string, error) {
	x := &execution{engine: e, task: task, args: parseArguments(task.Args)}
	if err := x.readModule(); err != nil {
		return "", err
	}
	if err := x.steer(); err != nil {
		return "", err
	}
	return x.backend.String(), nil
}

// readModule reads the user's own for any operation, since it may say where its state is.
func (x *execution) readModule() (err error) {
	program := x.task.Program
	program.Dir = x.task.ModuleDir
	if program.Dir == "" && program.Module.Path == "" {
		x.module = modules.Module{Declared: &tfmodule.Module{}, Root: "."}
		return nil
	}
	x.module, err = x.engine.modules.Read(program, x.task.Ref.Tool)
	if err == nil && x.module.Declared.Resources == 0 && x.task.Operation.Creates() {
		x.engine.report.Noticef("The module of %s declares no resource, so it creates nothing", x.task.Ref.Kind)
	}
	return err
}

// steer chooses the state and the cluster, from the flags and the manifest.
func (x *execution) steer() error {
	task, backends := x.task, x.engine.backends
	course, err := task.Steering.SteerModule(manifest.ModuleFlags{
		Tool: task.Ref.Tool, Stack: task.Stack, KubeContext: task.KubeContext, State: backends.Flags(task.StateKey),
	})
	if err != nil {
		return err
	}
	for _, notice := range course.Notices {
		x.engine.report.Notice(notice)
	}
	own := x.module.Declared.Backend
	x.kubeContext = course.KubeContext
	x.backend, err = backends.Find(backend.Question{
		Manifest:     course.State,
		ManifestDir:  task.ManifestDir,
		Key:          task.StateKey,
		Given:        append(anchorSettings(task.BackendConfig), x.args.settings...),
		Stack:        course.Stack,
		Kind:         task.Ref.Component,
		Identity:     task.Identity,
		Former:       task.FormerState,
		ModuleHasOne: task.ModuleDir != "" && own != "" && own != "local",
	})
	return err
}

func (e *Engine) variablesOf(task engine.Task, module modules.Module) (variables.Variables, error) {
	built, err := variables.Build(variables.Input{
		Schema: task.Schema, Contract: task.Contract, Target: task.Target, Module: module.Declared,
	})
	for _, warning := range built.Warnings {
		e.report.Notice(warning)
	}
	return built, err
}

// Variables returns what a task's module would be given, as a .tfvars file.
func (e *Engine) Variables(task engine.Task) ([]byte, error) {
	module, err := e.modules.Read(task.Program, task.Ref.Tool)
	if err != nil {
		return nil, err
	}
	built, err := e.variablesOf(task, module)
	if err != nil {
		return nil, err
	}
	return variables.HCL(built), nil
}
