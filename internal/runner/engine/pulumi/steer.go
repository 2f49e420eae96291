package pulumi

import (
	"cmp"
	"context"
	"fmt"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/backend"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/workspace"
	"github.com/planton-mirror/planton-mirror/internal/runner/manifest"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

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
	isDerived := course.Stack == ""
	if isDerived {
		course.Stack, err = e.derivedStack(task)
	}
	if err != nil {
		return destination{}, err
	}
	defaultProject := cmp.Or(workspace.ProjectName(task.ModuleDir), task.Ref.Component)
	stack, err := workspace.ParseStack(course.Stack, defaultProject, state)
	if err == nil && isDerived && state.IsSelfManaged() {
		// A backend from before projects refuses this form. With the short one, two kinds would share a stack there.
		stack, err = workspace.ParseStack(stack.InFull(state), defaultProject, state)
	}
	if err == nil && isDerived && task.Operation.ReachesResources() {
		e.report.Noticef("Using the stack %s, since nothing names another", stack)
	}
	return destination{backend: state, stack: stack, kubeContext: course.KubeContext}, err
}

// derivedStack names the stack of a manifest that does not.
func (e *Engine) derivedStack(task engine.Task) (string, error) {
	if task.Identity.Name == "" {
		src := task.Ref.Source
		key := contract.StackFQDN.In(cmp.Or(src.Domain, src.Generation().Domain))
		const format = "name the stack with --stack ORG/PROJECT/STACK, or with %s in the manifest's %s\n" +
			"Or give the manifest a metadata.name, which its stack is then named after"
		return "", fault.Invalid(format, key, task.Contract.Steering)
	}
	return workspace.DerivedStack(task.Identity.Org, task.Identity.Env, task.Identity.Name), nil
}

// Place implements [engine.Engine].
func (e *Engine) Place(ctx context.Context, task engine.Task) (string, error) {
	to, err := e.steer(ctx, task)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%s in %s", to.stack.InFull(to.backend), to.backend), nil
}
