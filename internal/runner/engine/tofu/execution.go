package tofu

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/runner/child"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/backend"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/credentials"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/modules"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/providers"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/tofucli"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/variables"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/workspace"
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tfmodule"
)

// execution implements [engine.Execution].
type execution struct {
	engine *Engine
	task   engine.Task

	// These are set by Begin.
	args        arguments
	module      modules.Module
	backend     backend.Backend
	kubeContext string
	variables   variables.Variables
	hidesValues bool

	// These are set by the needs. A provider that could not be had is zero.
	cli       tofucli.CLI
	providers []providers.Installed

	// These are set by Prepare.
	workspace     *workspace.Workspace
	credentials   credentials.Credentials
	variablesFile string
	undo          []func()

	// changes is set by Run.
	changes engine.Changes
}

func (x *execution) Needs() []engine.Need {
	needs := []engine.Need{x.fetchCLI}
	if !x.engine.UsesProgram(x.task.Operation) {
		return needs
	}
	x.providers = make([]providers.Installed, len(x.module.Declared.Providers))
	for i, need := range x.module.Declared.Providers {
		needs = append(needs, func(ctx context.Context) (err error) {
			x.providers[i], err = x.fetchProvider(ctx, need)
			return err
		})
	}
	return needs
}

func (x *execution) fetchCLI(ctx context.Context) (err error) {
	x.cli, err = x.engine.cli.Get(ctx, x.task.Ref.Tool)
	if err != nil {
		return err
	}
	return machine.CheckExecutable(x.cli.Path, "PLANTON_HOME")
}

func (x *execution) fetchProvider(ctx context.Context, need tfmodule.Requirement) (providers.Installed, error) {
	question := providers.Question{Need: need, Upgrade: x.task.Upgrade}
	if x.task.ModuleDir == "" {
		question.Module = x.engine.modules.Locked(x.task.Ref)
	}
	if err := machine.CheckExecutable(x.engine.providers.Root(), "PLANTON_HOME"); err != nil {
		return providers.Installed{}, err
	}
	version, err := x.engine.providers.Choose(ctx, question)
	if err != nil {
		return providers.Installed{}, err
	}
	return x.engine.providers.Ensure(ctx, need, version)
}

func (x *execution) Prepare(ctx context.Context) error {
	if err := x.openWorkspace(ctx); err != nil {
		return err
	}
	if err := x.checkNoUnsavedState(); err != nil {
		return err
	}
	if err := x.takeCredentials(ctx); err != nil {
		return err
	}
	if err := x.checkSameCluster(); err != nil {
		return err
	}
	if err := x.writeVariables(); err != nil {
		return err
	}
	if err := x.placeModule(); err != nil {
		return err
	}
	if x.hasOwnInit() {
		x.undo = append(x.undo, x.forgetSettings)
	}
	if err := x.initialise(ctx); err != nil {
		return err
	}
	if x.task.Operation == engine.Refresh {
		return x.checkNotEmptied(ctx)
	}
	if x.task.Operation == engine.Destroy {
		return x.checkHasState(ctx) // tofu would report success, and leave an empty one
	}
	return nil
}

func (x *execution) openWorkspace(ctx context.Context) (err error) {
	if x.engine.UsesProgram(x.task.Operation) {
		x.workspace, err = x.openOwnWorkspace(ctx)
	} else {
		x.workspace, err = workspace.OpenTemporary(x.module.Root)
	}
	if err != nil {
		return err
	}
	x.undo = append(x.undo, x.workspace.Close)
	return nil
}

func (x *execution) workspaceID() string {
	id := []string{x.backend.ID(), os.Getenv(workspaceVariable)}
	if x.backend.Type == "" {
		id = append(id, child.Absolute(x.task.ModuleDir))
	}
	return strings.Join(id, "\n")
}

func (x *execution) openOwnWorkspace(ctx context.Context) (*workspace.Workspace, error) {
	spec := workspace.Spec{
		Kind: x.task.Ref.Component, Name: x.task.Identity.Name, ID: x.workspaceID(), Root: x.module.Root,
	}
	waiting := func() { x.engine.report.Noticef("Waiting for another run on %s on this machine", x.backend) }
	return workspace.Open(ctx, x.engine.config.TofuPath("workspaces"), spec, waiting)
}

func (x *execution) Changes() engine.Changes { return x.changes.Masked(x.task.SecretValues) }

func (x *execution) PrintsOutputs() bool { return false }

func (x *execution) Close() {
	for _, undo := range slices.Backward(x.undo) {
		undo()
	}
	for _, provider := range x.providers {
		if provider.Release != nil {
			provider.Release()
		}
	}
	if x.cli.Release != nil {
		x.cli.Release()
	}
}
