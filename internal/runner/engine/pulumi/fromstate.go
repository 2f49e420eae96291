package pulumi

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
)

// noProject stands where Pulumi wants a project's name, and none is known or matters.
const noProject = "planton-no-project"

// BeginFromState implements [engine.Keeper].
func (e *Engine) BeginFromState(ctx context.Context, task engine.Task) (engine.Execution, error) {
	if runsProgram(task) {
		return nil, fault.Invalid("--run-program needs the manifest: name it with -f")
	}
	task.Ref.Component = noProject
	hides, err := task.HideValues(e.report)
	if err != nil {
		return nil, err
	}
	if task.Operation == engine.Destroy {
		task.Args = destroyArgs(task.Args, hides)
	}
	begun, err := e.Begin(ctx, task)
	if err != nil || task.Operation != engine.Destroy {
		return begun, err
	}
	x, _ := begun.(*execution) // Begin returns no other
	return orphan{x}, nil
}

// destroyArgs keeps Pulumi from printing outputs and properties, or leaves out the flag that its destroy lacks.
func destroyArgs(args []string, hidesValues bool) []string {
	if hidesValues {
		return withFlags(args, "--suppress-outputs", "--diff=false")
	}
	return slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg == "--show-secrets" })
}

// checkNoLockID keeps Pulumi from taking the ID of a lock for a stack's name.
func checkNoLockID(task engine.Task) error {
	if task.Operation == engine.Cancel && len(task.Args) > 0 && !strings.HasPrefix(task.Args[0], "-") {
		return fault.Invalid("Pulumi releases all of a stack's locks, and takes no ID: leave out %q", task.Args[0])
	}
	return nil
}

// orphan destroys a stack that has no manifest, and so no program.
type orphan struct{ *execution }

func (o orphan) Prepare(ctx context.Context) error {
	if err := o.execution.Prepare(ctx); err != nil {
		return err
	}
	export, resources, err := o.savedResources(ctx)
	if err != nil {
		return err
	}
	for _, provider := range resources.providersInUse("kubernetes") {
		if err := checkCluster(provider, o.to.kubeContext, o.engine.report); err != nil {
			return err
		}
	}
	o.linked = resources.plugins()
	if err := o.checkPlugins(ctx); err != nil {
		return err
	}
	if err := o.skipDeleteHooks(ctx, export, resources); err != nil {
		return err
	}
	o.engine.report.Notice("Destroying from the state alone: the program is not run, so any delete hooks are skipped")
	return nil
}

// savedResources also returns the export that they were read from.
func (x *execution) savedResources(ctx context.Context) (json.RawMessage, savedResources, error) {
	export, err := askStack[json.RawMessage](ctx, x, "export")
	if err != nil {
		return nil, nil, err
	}
	var state struct {
		Deployment struct{ Resources savedResources }
	}
	if json.Unmarshal(export, &state) != nil { // the cause may quote a secret
		return nil, nil, fmt.Errorf("'pulumi stack export' did not print the resources of %s", x.to.stack)
	}
	return export, state.Deployment.Resources, nil
}

// savedResource is what planton reads of a resource in a stack's state.
type savedResource struct {
	URN, Type string
	// Provider is the URN of the resource's provider, and then its ID.
	Provider      string
	Inputs        inputs
	ResourceHooks struct{ BeforeDelete, AfterDelete []string }
}

type inputs map[string]json.RawMessage

// text returns an input that is a string. It is empty for any other, such as a secret.
func (in inputs) text(name string) (text string) {
	_ = json.Unmarshal(in[name], &text)
	return text
}

type savedResources []savedResource

const providerType = "pulumi:providers:"

// providersInUse returns those of a package that have resources.
func (all savedResources) providersInUse(name string) (providers []savedResource) {
	for _, provider := range all {
		usesIt := func(r savedResource) bool { return strings.HasPrefix(r.Provider, provider.URN+"::") }
		if provider.Type == providerType+name && slices.ContainsFunc(all, usesIt) {
			providers = append(providers, provider)
		}
	}
	return providers
}

// plugins returns those whose version the state names. Pulumi asks the proxy for any other.
func (all savedResources) plugins() (plugins []pulumidist.Plugin) {
	for _, r := range all {
		name, isProvider := strings.CutPrefix(r.Type, providerType)
		if !isProvider {
			continue
		}
		// A package that is made from another plugin names that one here.
		var internal inputs
		_ = json.Unmarshal(r.Inputs["__internal"], &internal) // most have none
		version := strings.TrimPrefix(cmp.Or(internal.text("version"), r.Inputs.text("version")), "v")
		plugin, ok := pulumidist.ParsePlugin("resource-" + cmp.Or(internal.text("name"), name) + "-v" + version)
		plugin.Server = cmp.Or(internal.text("pluginDownloadURL"), r.Inputs.text("pluginDownloadURL"))
		if ok && !slices.Contains(plugins, plugin) {
			plugins = append(plugins, plugin)
		}
	}
	return plugins
}
