package tofu

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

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

	// These are set by the needs. A provider that could not be had is zero.
	cli       tofucli.CLI
	providers []providers.Installed

	// These are set by Prepare.
	workspace     *workspace.Workspace
	credentials   credentials.Credentials
	variablesFile string
	undo          []func()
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
	if err := x.writeVariables(); err != nil {
		return err
	}
	if err := x.placeModule(); err != nil {
		return err
	}
	if x.backend.HasGiven() {
		x.undo = append(x.undo, x.forgetSettings)
	}
	return x.initialise(ctx)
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

func (x *execution) openOwnWorkspace(ctx context.Context) (*workspace.Workspace, error) {
	id := []string{string(x.task.Ref.Tool), x.backend.ID(), os.Getenv(workspaceVariable)}
	if x.backend.Type == "" {
		id = append(id, child.Absolute(x.task.ModuleDir))
	}
	spec := workspace.Spec{
		Kind: x.task.Ref.Component, Name: x.task.Identity.Name, ID: strings.Join(id, "\n"), Root: x.module.Root,
	}
	waiting := func() { x.engine.report.Noticef("Waiting for another run on %s on this machine", x.backend) }
	return workspace.Open(ctx, x.engine.config.TofuPath("workspaces"), spec, waiting)
}

// takeCredentials gives an operation on the state alone only what a backend may read.
func (x *execution) takeCredentials(ctx context.Context) (err error) {
	module := x.module.Declared
	if !x.task.Operation.ReachesResources() {
		module = &tfmodule.Module{}
	}
	x.credentials, err = credentials.For(ctx, credentials.Input{
		Schema:                x.task.Schema,
		Input:                 x.task.Input,
		APIVersion:            x.task.Ref.APIVersion,
		Module:                module,
		KubeContext:           x.kubeContext,
		KubeCredentialCommand: x.task.KubeCredentialCommand,
		Dir:                   x.workspace.Private,
	})
	if err != nil {
		return err
	}
	x.undo = append(x.undo, x.credentials.Close)
	for _, notice := range x.credentials.Notices {
		x.engine.report.Notice(notice)
	}
	return nil
}

const variablesName = "manifest.tfvars.json"

// writeVariables leaves them out for a saved plan, which has its own.
func (x *execution) writeVariables() error {
	if !x.task.Operation.ReachesResources() || x.args.appliesSavedPlan(x.task.Operation) {
		return nil
	}
	if err := x.variables.CheckRequired(x.module.Declared, x.args.all(), x.env()); err != nil {
		return err
	}
	path, remove, err := machine.SecretFile(x.workspace.Private, variablesName, x.variables.JSON)
	if err != nil {
		return err
	}
	x.variablesFile = path
	if x.task.KeepInput {
		x.undo = append(x.undo, x.keepInput)
	}
	x.undo = append(x.undo, remove)
	return nil
}

func (x *execution) keepInput() {
	x.workspace.Keep()
	if err := os.WriteFile(x.variablesFile, x.variables.JSON, 0o600); err != nil {
		x.engine.report.Noticef("The variables cannot be kept: %v", err)
		return
	}
	const format = "Kept %s, which may hold secrets. With that as its -var-file, %s works in %s"
	x.engine.report.Noticef(format, x.variablesFile, x.cli.Path, x.workspace.Dir)
}

// placeModule gives an operation on the state alone the module only if that has the backend.
func (x *execution) placeModule() error {
	files := x.module.Files
	if !x.engine.UsesProgram(x.task.Operation) && x.backend.Type != "" {
		files = nil
	}
	if err := x.workspace.Place(files); err != nil {
		return err
	}
	if err := x.workspace.Override("credentials", x.credentials.Override); err != nil {
		return err
	}
	override := hclwrite.NewEmptyFile()
	if x.backend.Type != "" {
		override.Body().AppendNewBlock("terraform", nil).Body().AppendNewBlock("backend", []string{x.backend.Type})
	}
	// A module need not tell tofu that an output is secret: its schema may be all that says so.
	for _, output := range x.module.Declared.Outputs {
		if files != nil && !output.Sensitive && x.isSensitive(output.Name) {
			block := override.Body().AppendNewBlock("output", []string{output.Name})
			block.Body().SetAttributeValue("sensitive", cty.True)
		}
	}
	return x.workspace.Override("state", override.Bytes())
}

// isSensitive goes by the schema even with --show-secrets, so that the state does not change with that flag.
func (x *execution) isSensitive(output string) bool {
	return x.task.Schema != nil && x.task.Schema.SensitiveOutputs().Has(output)
}

func (x *execution) Run(ctx context.Context) error {
	if x.task.Operation == engine.Init {
		x.engine.report.Noticef("Ready to plan %s %s, with its state at %s",
			x.task.Ref.Kind, x.task.Identity.Name, x.backend)
		return nil
	}
	err := x.visibly(ctx, x.commandLine())
	if err != nil {
		x.afterFailure()
	}
	return err
}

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
