package tofu

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"testing/fstest"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
	"golang.org/x/sync/errgroup"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/backend"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/modules"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/providers"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/workspace"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tfmodule"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// BeginFromState implements [engine.Keeper].
func (e *Engine) BeginFromState(ctx context.Context, task engine.Task) (_ engine.Execution, err error) {
	task.Input = []byte("{}")
	x := &execution{engine: e, task: task, args: parseArguments(task.Args), kubeContext: task.KubeContext}
	if err := x.readModule(); err != nil {
		return nil, err
	}
	given := append(anchorSettings(task.BackendConfig), x.args.settings...)
	x.backend, err = e.backends.Find(backend.Question{Key: task.Stack, Given: given})
	if err != nil {
		return nil, err
	}
	if err := x.checkStateExists(); err != nil {
		return nil, err
	}
	if err := x.findLock(ctx); err != nil {
		return nil, err
	}
	if task.Operation != engine.Destroy {
		return x, nil
	}
	e.report.Noticef("Using the state at %s", x.backend)
	x.hidesValues, err = task.HideValues(e.report)
	if err != nil {
		return nil, err
	}
	// This machine's workspace for the state knows its last cluster, and may hold a state that was never saved.
	known := workspace.Known(e.config.TofuPath("workspaces"), x.workspaceID())
	x.task.Ref.Component = known.Kind
	x.task.Identity.Name = known.Name
	x.variables.JSON = []byte("{}")
	return &orphan{execution: x}, nil
}

// orphan destroys a state that has no manifest, with a module that declares only the state's providers.
type orphan struct {
	*execution
	state savedState
}

func (o *orphan) Needs() []engine.Need { return []engine.Need{o.fetchCLI} }

func (o *orphan) Prepare(ctx context.Context) error {
	text, err := o.pullState(ctx)
	if err != nil {
		return err
	}
	_ = json.Unmarshal(text, &o.state) // it may print nothing
	if o.state.Lineage == "" {
		return o.noState()
	}
	if err := o.checkPlainProviders(); err != nil {
		return err
	}
	if err := o.takeRegion(); err != nil {
		return err
	}
	o.module, err = emptyModule(o.formerProviders(text), tofudist.RegistryOf(o.cli.Tool))
	if err != nil {
		return err
	}
	if err := o.fetchProviders(ctx); err != nil {
		return err
	}
	if err := o.execution.Prepare(ctx); err != nil {
		return err
	}
	if err := o.checkClusterIsNamed(); err != nil {
		return err
	}
	return o.checkResourcesAreFound(ctx)
}

// pullState reads the state in a workspace of its own, which needs no provider.
func (o *orphan) pullState(ctx context.Context) ([]byte, error) {
	reader := &execution{engine: o.engine, task: o.task, module: o.module, backend: o.backend, cli: o.cli}
	reader.task.Operation = engine.Outputs
	reader.cli.Release = nil
	defer reader.Close()
	if err := reader.Prepare(ctx); err != nil {
		return nil, err
	}
	text, failed := reader.quietly(ctx, "state", "pull")
	if failed != nil {
		return nil, reader.showFailure(failed)
	}
	return text, nil
}

func (o *orphan) fetchProviders(ctx context.Context) error {
	o.providers = make([]providers.Installed, len(o.module.Declared.Providers))
	group, ctx := errgroup.WithContext(ctx)
	for i, need := range o.module.Declared.Providers {
		group.Go(func() (err error) {
			o.providers[i], err = o.fetchProvider(ctx, need)
			if err != nil {
				return fmt.Errorf("the state has resources of %s: %w", need.Provider, err)
			}
			// A state does not say which version wrote it.
			o.engine.report.Noticef("Using %s %s", need.Provider, o.providers[i].Package.Version)
			return nil
		})
	}
	return group.Wait()
}

// emptyModule returns one that requires some providers, and leaves all their settings to the environment.
func emptyModule(needed []tofudist.Provider, registry string) (modules.Module, error) {
	file := hclwrite.NewEmptyFile()
	required := file.Body().AppendNewBlock("terraform", nil).Body().AppendNewBlock("required_providers", nil).Body()
	for i, provider := range needed {
		name := provider.Type
		if slices.ContainsFunc(needed[:i], func(other tofudist.Provider) bool { return other.Type == name }) {
			name = fmt.Sprintf("%s-%d", name, i)
		}
		source := map[string]cty.Value{"source": cty.StringVal(provider.String())}
		required.SetAttributeValue(name, cty.ObjectVal(source))
		if provider.Type == "azurerm" { // it will not start without this block
			file.Body().AppendNewBlock("provider", []string{name}).Body().AppendNewBlock("features", nil)
		}
	}
	const name = "main.tf"
	declared, err := tfmodule.Read(fstest.MapFS{name: {Data: file.Bytes()}}, ".", registry)
	if err != nil {
		return modules.Module{}, fault.Corrupt("the providers that the state names: %w", err)
	}
	files := map[string]modules.File{name: {Data: file.Bytes()}}
	return modules.Module{Declared: declared, Files: files, Root: "."}, nil
}
