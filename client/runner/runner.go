// Package runner takes a manifest to a run of Pulumi or OpenTofu: it fetches the component, completes and validates
// the manifest, builds a workspace, and runs the real CLI. No Go toolchain is needed.
package runner

import (
	"context"
	"io"

	"github.com/planton-mirror/planton-mirror/client"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/deploy"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/manifest"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/runner/sets"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// Operation is what to do to a stack.
type Operation string

// The operations.
const (
	Plan    Operation = "preview"
	Apply   Operation = "up"
	Refresh Operation = "refresh"
	Destroy Operation = "destroy"
	Init    Operation = "init"    // create the stack
	Remove  Operation = "remove"  // delete the stack and its history
	Cancel  Operation = "cancel"  // release a stack that a dead run left locked
	Outputs Operation = "outputs" // print the stack's outputs
)

// Job says what to deploy, and where. The version, backend and lock are settings of the client.
type Job struct {
	// The manifest comes from the first of these that is set. Manifest and
	// StackInput take a path, "-" or a URL; KustomizeDir needs Overlay.
	StackInput, Manifest, InputDir, KustomizeDir, Overlay string
	// ProviderConfig is a file of credentials for the component's provider.
	ProviderConfig string
	// Set holds PATH=VALUE changes to the manifest.
	Set []string
	// ModuleDir is a Pulumi program or a Terraform module, to run in place of the published component.
	ModuleDir string
	// Provisioner is pulumi, tofu or terraform. Empty leaves that to the manifest.
	Provisioner string
	// BackendKey names a Terraform module's state. BackendConfig holds NAME=VALUE settings for its backend, or files.
	BackendKey    string
	BackendConfig []string
	// Reconfigure has OpenTofu open its backend afresh. Upgrade takes the newest providers that no lock pins.
	Reconfigure, Upgrade bool

	// Stack is ORG/PROJECT/STACK or STACK. It beats the manifest's annotations, and must agree with its labels.
	Stack       string
	KubeContext string
	// Confirm lets the tool preview and ask before it applies, destroys or removes.
	Confirm bool
	// KeepInput leaves the stack input, with any credentials, in the workspace.
	KeepInput bool
	// KubeCredentialCommand is the planton program from which a component gets
	// tokens for EKS, GKE and AKS. Empty leaves PLANTON_KUBE_CREDENTIAL_COMMAND as it is.
	KubeCredentialCommand string
	// MaskSensitive makes Load hide the values of fields that the schema marks as sensitive.
	MaskSensitive bool
	// Args are passed on to the tool.
	Args []string

	// The tool's streams. Nil is the null device.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Run performs an operation. If the tool fails, the error is its [exec.ExitError].
// When ctx ends, the tool is interrupted as by Ctrl-C, and Run waits for it to save its state.
func Run(ctx context.Context, c *client.Client, op Operation, job Job) error {
	operation, ok := operations[op]
	if !ok {
		return fault.Invalid("%q is not an operation", op)
	}
	set, err := readOne(ctx, c, job)
	if err != nil {
		return err
	}
	_, err = set.RunAlone(ctx, operation)
	return err
}

// Load returns the manifest as it would be deployed: JSON in camelCase, with Set and defaults applied.
func Load(ctx context.Context, c *client.Client, job Job) ([]byte, error) {
	resource, err := deploy.OpenOne(ctx, project.New(c), job.internal())
	if err != nil {
		return nil, err
	}
	effective, err := resource.Load(ctx)
	if job.MaskSensitive {
		return effective.Masked, err
	}
	return effective.Target, err
}

// Validate reports every problem in the manifest, without starting the tool unless
// it has a reference, whose value is then looked for in the other resource's state.
func Validate(ctx context.Context, c *client.Client, job Job) error {
	set, err := readOne(ctx, c, job)
	if err != nil {
		return err
	}
	return set.Validate(ctx)
}

func readOne(ctx context.Context, c *client.Client, job Job) (*sets.Set, error) {
	set, err := sets.Read(ctx, project.New(c), job.internal())
	if err != nil {
		return nil, err
	}
	if !set.IsAlone() {
		return nil, fault.Invalid("a job takes one manifest, and this names a set: run one for each")
	}
	return set, nil
}

var operations = map[Operation]engine.Operation{
	Plan:    engine.Plan,
	Apply:   engine.Apply,
	Refresh: engine.Refresh,
	Destroy: engine.Destroy,
	Init:    engine.Init,
	Remove:  engine.Remove,
	Cancel:  engine.Cancel,
	Outputs: engine.Outputs,
}

func (job Job) internal() deploy.Job {
	return deploy.Job{
		Manifest: manifest.Input{
			StackInput:     job.StackInput,
			Manifest:       job.Manifest,
			InputDir:       job.InputDir,
			KustomizeDir:   job.KustomizeDir,
			Overlay:        job.Overlay,
			ProviderConfig: job.ProviderConfig,
			Set:            job.Set,
		},
		ModuleDir: job.ModuleDir,
		Tool:      contract.Tool(job.Provisioner),
		Options: engine.Options{
			Stack:                 job.Stack,
			KubeContext:           job.KubeContext,
			KubeCredentialCommand: job.KubeCredentialCommand,
			StateKey:              job.BackendKey,
			BackendConfig:         job.BackendConfig,
			Reconfigure:           job.Reconfigure,
			Upgrade:               job.Upgrade,
			Args:                  job.Args,
			Confirm:               job.Confirm,
			KeepInput:             job.KeepInput,
			Stdin:                 job.Stdin,
			Stdout:                job.Stdout,
			Stderr:                job.Stderr,
		},
	}
}
