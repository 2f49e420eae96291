// Package runner takes a manifest to a Pulumi run: it fetches the component,
// completes and validates the manifest, builds a workspace, and runs the real
// Pulumi CLI with this process as its language host. No Go toolchain is needed.
package runner

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/planton-mirror/planton-mirror/client"
	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/mask"
	"github.com/planton-mirror/planton-mirror/internal/runner/download"
	"github.com/planton-mirror/planton-mirror/internal/runner/manifest"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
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
	// ModuleDir is a Pulumi program to run in place of the published component.
	ModuleDir string

	// Stack is ORG/PROJECT/STACK or STACK. It beats the manifest's annotations, and must agree with its labels.
	Stack       string
	KubeContext string
	// Confirm lets Pulumi preview and ask before it applies, destroys or removes.
	Confirm bool
	// KeepInput leaves the stack input, with any credentials, in the workspace.
	KeepInput bool
	// KubeCredentialCommand is the planton program from which a component gets
	// tokens for EKS, GKE and AKS. Empty leaves PLANTON_KUBE_CREDENTIAL_COMMAND as it is.
	KubeCredentialCommand string
	// MaskSensitive makes Load hide the values of fields that the schema marks as sensitive.
	MaskSensitive bool
	// Args are passed on to Pulumi.
	Args []string

	// Pulumi's streams. Nil is the null device.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Run performs an operation. If Pulumi fails, the error is its [exec.ExitError].
// When ctx ends, Pulumi is interrupted as by Ctrl-C, and Run waits for it to save its state.
func Run(ctx context.Context, c *client.Client, op Operation, job Job) error {
	if err := project.CheckOverrides(); err != nil {
		return err
	}
	d, err := open(ctx, c, job)
	if err != nil {
		return err
	}
	// A kind that is meant for another tool may have no binary, and this is the better error.
	if err := d.steering().CheckProvisioner(); errors.Is(err, artifact.ErrRefused) {
		return err
	}
	switch op {
	case Plan, Apply, Refresh, Destroy:
		return d.deploy(ctx, op)
	case Init, Remove, Cancel, Outputs:
		return d.manage(ctx, op)
	}
	return fault.Invalid("%q is not an operation", op)
}

// deployment is one Job on its way.
type deployment struct {
	*project.Project
	job      Job
	manifest *manifest.Manifest
	ref      project.Ref

	program project.Program
	schema  *schema.Schema // nil for a program that has none
	// contract is a guess from the manifest until there is a schema.
	contract  contract.Contract
	effective manifest.Effective
	masker    *mask.Masker

	backend     string
	kubeContext string
	stack       stack
	pulumi      project.CLI
	env         []string // Pulumi's
}

func open(ctx context.Context, c *client.Client, job Job) (d *deployment, err error) {
	downloader := (*download.Downloader)(c).NewRun()
	d = &deployment{job: job}
	in := manifest.Input{
		StackInput: job.StackInput, Manifest: job.Manifest, InputDir: job.InputDir, KustomizeDir: job.KustomizeDir, Overlay: job.Overlay,
		ProviderConfig: job.ProviderConfig, Set: job.Set,
	}
	winner, losers := in.Overruled()
	for _, loser := range losers {
		downloader.Noticef("Ignoring %s, because %s names the manifest", loser, winner)
	}
	d.manifest, err = manifest.Read(ctx, in, downloader.OpenURL)
	if err != nil {
		return nil, err
	}
	if d.Project, err = project.Open(downloader, d.manifest.Dir); err != nil {
		return nil, err
	}
	if job.ModuleDir == "" {
		if err := d.CheckKind(d.manifest.Kind, d.manifest.APIVersion); err != nil {
			return nil, err
		}
	}
	d.contract = contract.Guess(d.manifest.APIVersion)
	d.ref, err = d.Choose(ctx, d.manifest.Kind, d.manifest.APIVersion)
	return d, err
}

// buildInput makes the component's input, by the schema and the contract that it shows.
func (d *deployment) buildInput(rules bool) (err error) {
	if d.schema == nil {
		d.Noticef("The program has no protobuf schema, so the manifest passes through: no defaults, no validation")
	} else {
		d.contract = d.schema.Contract(d.ref.Tag)
	}
	d.effective, err = d.manifest.Build(manifest.Recipe{
		Schema: d.schema, Contract: d.contract, CreateParents: d.CreatesParents(d.ref), Rules: rules,
	})
	d.masker = mask.New(d.effective.Secrets)
	if slices.ContainsFunc(d.effective.Secrets, contract.IsPlatformReference) {
		d.Noticef("A sensitive field starts with $secret/ or $var/. Only Planton's hosted platform resolves those: here that text is the value")
	}
	return err
}
