package tofu

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/modules"
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
	"github.com/planton-mirror/planton-mirror/internal/runner/manifest"
	"github.com/planton-mirror/planton-mirror/internal/runner/pins"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// tofu takes a state that is missing for an empty one, and a resource that is
// missing for one that was deleted. These checks keep a slip from passing for either.

// checkStateExists is checkHasState for a local state, which needs no download.
func (x *execution) checkStateExists() error {
	file, isLocal := x.backend.File()
	mayCreate := x.task.Operation.Creates() || x.task.Operation == engine.Init || x.task.Operation == engine.Cancel
	if !isLocal || mayCreate || os.Getenv(workspaceVariable) != "" || machine.Exists(file) {
		return nil
	}
	return x.noState()
}

// checkHasState fails unless a state has been written to the backend.
func (x *execution) checkHasState(ctx context.Context) error {
	_, err := x.Resources(ctx)
	return err
}

// checkNotEmptied keeps a refresh from putting back the outputs of what was destroyed, for references to read.
func (x *execution) checkNotEmptied(ctx context.Context) error {
	resources, err := x.Resources(ctx)
	if err != nil || resources > 0 {
		return err
	}
	outputs, err := x.Outputs(ctx, false)
	if err != nil || len(outputs) > 0 {
		return err
	}
	return engine.NoState("the state at %s is empty, so there is nothing to refresh; apply would fill it", x.backend)
}

// lacksValue adds to a destroy's refusal the way that needs no input.
func (x *execution) lacksValue() error {
	if x.task.Operation != engine.Destroy || x.backend.Type == "" {
		return x.task.Missing
	}
	key := x.backend.Key
	words := []string{"planton", "destroy", keyFlag(key), key}
	if x.task.Ref.Tool == contract.TerraformTool {
		words = append(words, "--provisioner", string(contract.TerraformTool))
	}
	lacks := ""
	url, hasURL := x.backend.Shareable()
	_, isLocal := x.backend.File()
	switch {
	case isLocal:
		words = append(words, "--backend-type", x.backend.Type)
	case hasURL:
		words = append(words, "--backend-url", url)
	}
	if !isLocal && (!hasURL || x.backend.HasGiven()) {
		lacks = ", with this run's flags for the backend added"
	}
	const format = "%w\nA module cannot run without that value. Supply it, or destroy from the state alone%s:\n  %s"
	return fmt.Errorf(format, x.task.Missing, lacks, engine.CommandLine(words...))
}

func (x *execution) noState() error {
	return engine.NoState("there is no state at %s; apply would create it", x.backend)
}

// checkNoStateInModule finds the state that plain tofu, or upstream's CLI, has kept in the user's module.
func (x *execution) checkNoStateInModule() error {
	if x.task.ModuleDir == "" {
		return nil
	}
	path := filepath.Join(x.task.ModuleDir, modules.StateFile)
	info, err := os.Stat(path)
	file, _ := x.backend.File()
	if err != nil || info.Size() == 0 || manifest.SamePlace(path, file) {
		return nil //nolint:nilerr // there is none
	}
	return fault.Refused("the module has a state of its own, which a run with the one at %s would pass over: "+
		"pass --backend-type local --backend-key %s, or move that file away", x.backend, pins.ShellWord(path))
}

// checkSameCluster stops a run that the kubeconfig's current context would take elsewhere than this machine's last.
func (x *execution) checkSameCluster() error {
	last, now := x.workspace.Cluster(), x.credentials.Cluster
	if !x.credentials.IsCurrent || last == "" || last == now {
		return nil
	}
	return fault.Refused("this state was last applied to the cluster at %s, and the current context is for %s: "+
		"name the one that you mean with --kube-context", httpget.Redact(last), httpget.Redact(now))
}
