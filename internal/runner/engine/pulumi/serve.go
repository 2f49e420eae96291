package pulumi

import (
	"context"
	"slices"

	"golang.org/x/mod/semver"

	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/langhost"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/plugincache"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
)

// lazyPlugins is the first CLI known to have --skip-plugin-pre-install.
const lazyPlugins = "v3.248.0"

// serveProgram starts what Pulumi will call on: the proxy for its plugins, and for a binary the language host.
func (x *execution) serveProgram(ctx context.Context) error {
	routes, stopRouting, err := x.engine.plugins.Route(ctx, x.handover())
	if err != nil {
		return err
	}
	x.undo = append(x.undo, stopRouting)
	x.env = slices.Concat(x.env, x.componentEnv(), routes, x.task.ProxyEnv)
	if x.task.ListsChanges() {
		x.env = append(x.env, debugCommands)
	}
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
