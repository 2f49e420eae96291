package pulumi

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/langhost"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/plugincache"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/plugins"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/pulumicli"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/workspace"
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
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
}

func (x *execution) Needs() []engine.Need {
	if !x.task.Operation.UsesProgram() {
		return []engine.Need{x.fetchCLI}
	}
	return []engine.Need{x.fetchCLI, x.checkPlugins}
}

// checkPlugins leaves one that is missing for Pulumi to ask for: a linked SDK need not be used.
func (x *execution) checkPlugins(ctx context.Context) error {
	return x.engine.plugins.Check(ctx, x.linked)
}

// getCLI asks for Pulumi's language hosts only if something may run that is not a Go binary.
func (x *execution) getCLI(ctx context.Context) (pulumicli.CLI, error) {
	finder := x.engine.cli
	switch {
	case !x.task.Operation.UsesProgram():
		return finder.Get(ctx, pulumicli.Core)
	case x.needsLanguageHosts():
		return finder.Get(ctx, pulumicli.Everything)
	case x.to.backend.IsSelfManaged():
		return finder.Get(ctx, pulumicli.Core)
	}
	// Pulumi Cloud can require a policy pack of any stack. Most have none, and Pulumi stops if one cannot run.
	cli, err := finder.Get(ctx, pulumicli.Everything)
	if !errors.Is(err, pulumicli.ErrNoLanguageHosts) || ctx.Err() != nil {
		return cli, err
	}
	x.engine.report.Noticef("Going on, although a policy pack could not run: %v", err)
	return cli, nil
}

// needsLanguageHosts reports whether the program is the user's own, a policy pack is named, or a plugin is source code.
func (x *execution) needsLanguageHosts() bool {
	isPolicy := func(arg string) bool { return strings.HasPrefix(arg, "--policy-pack") }
	if x.task.Program.Binary.Path == "" || slices.ContainsFunc(x.task.Args, isPolicy) {
		return true
	}
	return plugincache.Default().HasSource()
}

// handover sends archives for a program whose language host is not planton, and may name checksums.
func (x *execution) handover() plugins.Handover {
	if x.task.Program.Binary.Path == "" {
		return plugins.AsArchive
	}
	return plugins.InPlace
}

func (x *execution) fetchCLI(ctx context.Context) error {
	cli, err := x.getCLI(ctx)
	if err != nil {
		return err
	}
	if err := machine.CheckExecutable(cli.Path, "PLANTON_HOME"); err != nil {
		return err
	}
	x.cli = cli
	paths := anchor{moduleDir: x.task.ModuleDir}.variables()
	x.env = x.engine.cli.Env(append(paths, x.to.backend.Env(), "PYTHONDONTWRITEBYTECODE=1")...)
	if x.engine.pins.HasFile() {
		x.env = append(x.env, "PULUMI_IGNORE_AMBIENT_PLUGINS=true") // one on PATH would win over the locked one
	}
	if x.to.backend.IsSelfManaged() {
		// For what the stack's file cannot say, such as state that came from Pulumi Cloud.
		x.env = append(x.env, "PULUMI_FALLBACK_TO_STATE_SECRETS_MANAGER=true")
	}
	return nil
}

func (x *execution) Prepare(ctx context.Context) error {
	if err := x.openWorkspace(ctx); err != nil {
		return err
	}
	x.args = commandOf(x.task, x.to.stack)
	op := x.task.Operation
	switch {
	case op.UsesProgram():
		if err := x.serveProgram(ctx); err != nil {
			return err
		}
		return x.diagnosed(ctx, x.prepareStack(ctx))
	case op == engine.Remove || op == engine.Outputs:
		x.args = append(x.args, x.task.Args...)
		return x.diagnosed(ctx, x.refuseWrongPassphrase(ctx))
	}
	x.args = append(x.args, x.task.Args...)
	return nil
}

func (x *execution) openWorkspace(ctx context.Context) (err error) {
	spec := workspace.Spec{
		Stack: x.to.stack, Backend: x.to.backend, Program: x.task.Program, ModuleDir: x.task.ModuleDir,
	}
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

// lazyPlugins is the first CLI known to have --skip-plugin-pre-install.
const lazyPlugins = "v3.248.0"

// serveProgram starts what Pulumi will call on: the proxy for its plugins, and for a binary the language host.
func (x *execution) serveProgram(ctx context.Context) error {
	routes, stopRouting, err := x.engine.plugins.Route(ctx, x.handover())
	if err != nil {
		return err
	}
	x.undo = append(x.undo, stopRouting)
	x.env = slices.Concat(x.env, x.componentEnv(), routes)
	if x.task.Program.Binary.Path == "" {
		return nil
	}
	named := slices.Clone(x.linked)
	if semver.Compare(x.cli.Version, lazyPlugins) >= 0 {
		x.args = append(x.args, "--skip-plugin-pre-install")
	} else {
		// An older CLI installs whatever it is told of, used or not.
		named = slices.DeleteFunc(named, func(p pulumidist.Plugin) bool { return !plugincache.Default().Has(p) })
	}
	address, stopHost, err := langhost.Start(langhost.Program{
		Binary:  x.task.Program.Binary,
		Project: x.to.stack.Project,
		Stack:   x.to.stack.Name,
		Plugins: named,
		Env:     x.env,
		Dir:     x.workspace.Dir,
		MayRun:  runsProgram(x.task),
		Masker:  x.task.SecretValues,
	})
	if err != nil {
		return err
	}
	x.undo = append(x.undo, stopHost)
	x.args = append(x.args, "--client="+address)
	return nil
}

// componentEnv tells the program of its input and its task, by the variables of every generation.
func (x *execution) componentEnv() (env []string) {
	for _, channel := range contract.Channels {
		env = append(env, channel.Path+"="+x.workspace.InputPath())
	}
	if x.task.Operation == engine.Destroy {
		env = append(env, contract.OperationVariable+"=destroy")
	}
	if x.to.kubeContext != "" {
		env = append(env, contract.KubeContextVariable+"="+x.to.kubeContext)
	}
	if x.task.KubeCredentialCommand != "" {
		env = append(env, contract.KubeCommandVariable+"="+x.task.KubeCredentialCommand)
	}
	return env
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
	x.undo = append(x.undo, x.removeInput)
	return os.WriteFile(x.workspace.InputPath(), x.task.Input, 0o600)
}

func (x *execution) removeInput() {
	path := x.workspace.InputPath()
	if !x.task.KeepInput {
		os.Remove(path)
		return
	}
	variable := contract.Channels[0].Path
	if x.task.Schema != nil {
		own, _ := x.task.Schema.InputVariable() // with none, the newest is the best guess
		variable = cmp.Or(own, variable)
	}
	const format = "Kept %s, which may hold credentials. With %s set to it, plain pulumi works in that folder"
	x.engine.report.Noticef(format, path, variable)
}

func (x *execution) Run(ctx context.Context) error {
	if x.task.Operation == engine.Init {
		return x.diagnosed(ctx, x.initStack(ctx))
	}
	return x.diagnosed(ctx, x.visibly(ctx, x.args))
}

func (x *execution) Outputs(ctx context.Context) (engine.OutputValues, error) {
	var stdout bytes.Buffer
	cmd := x.command("stack", "output", "--stack", x.to.stack.String(), "--json")
	cmd.Stdout = &stdout
	cmd.Stderr = x.task.Stderr
	if err := supervise(ctx, cmd); err != nil {
		return nil, x.diagnosed(ctx, err)
	}
	var values engine.OutputValues
	if err := json.Unmarshal(stdout.Bytes(), &values); err != nil {
		// The cause may quote a secret.
		return nil, fmt.Errorf("pulumi did not print the outputs of %s as JSON", x.to.stack)
	}
	return values, nil
}

func (x *execution) Close() {
	for _, undo := range slices.Backward(x.undo) {
		undo()
	}
}
