package tofu

import (
	"context"
	"os"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/credentials"
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tfmodule"
)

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

func (x *execution) placeModule() error {
	if err := x.workspace.Place(x.module.Files); err != nil {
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
		if !output.Sensitive && x.isSensitive(output.Name) {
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
