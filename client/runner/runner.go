// Package runner takes a manifest to a Pulumi run: it fetches the component,
// completes and validates the manifest, builds a workspace, and runs the real
// Pulumi CLI with this process as its language host. No Go toolchain is needed.
package runner

import (
	"context"
	"io"

	"github.com/planton-mirror/planton-mirror/client"
	"github.com/planton-mirror/planton-mirror/internal/download"
	"github.com/planton-mirror/planton-mirror/internal/fault"
	"github.com/planton-mirror/planton-mirror/internal/manifest"
	"github.com/planton-mirror/planton-mirror/internal/project"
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

	// Stack is ORG/PROJECT/STACK or STACK. It must agree with the manifest's labels.
	Stack       string
	KubeContext string
	// Confirm lets Pulumi preview and ask before it applies, destroys or removes.
	Confirm bool
	// KeepInput leaves the stack input, with any credentials, in the workspace.
	KeepInput bool
	// Args are passed on to Pulumi.
	Args []string

	// Pulumi's streams. Nil is the null device.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Load returns the manifest as it would be deployed: JSON in camelCase, with Set and defaults applied.
func Load(ctx context.Context, c *client.Client, job Job) ([]byte, error) {
	return inspect(ctx, c, job, false)
}

// Validate reports every problem in the manifest, without starting Pulumi.
func Validate(ctx context.Context, c *client.Client, job Job) error {
	_, err := inspect(ctx, c, job, true)
	return err
}

func inspect(ctx context.Context, c *client.Client, job Job, rules bool) ([]byte, error) {
	d, err := open(ctx, c, job)
	if err != nil {
		return nil, err
	}
	if err := d.loadProgram(ctx, true, rules); err != nil {
		return nil, err
	}
	d.program.Close()
	return d.effective.Target, nil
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
	if err := d.labels().CheckProvisioner(); err != nil {
		return err
	}
	if d.backend, _, err = project.Backend(d.Settings(), job.ModuleDir); err != nil {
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

	program   project.Program
	effective manifest.Effective

	backend string
	stack   stack
	pulumi  project.CLI
	env     []string // Pulumi's
}

func open(ctx context.Context, c *client.Client, job Job) (d *deployment, err error) {
	downloader := (*download.Downloader)(c)
	d = &deployment{job: job}
	d.manifest, err = manifest.Read(ctx, manifest.Input{
		StackInput: job.StackInput, Manifest: job.Manifest, InputDir: job.InputDir, KustomizeDir: job.KustomizeDir, Overlay: job.Overlay,
		ProviderConfig: job.ProviderConfig, Set: job.Set,
	}, downloader.OpenURL)
	if err != nil {
		return nil, err
	}
	if d.Project, err = project.Open(downloader, d.manifest.Dir); err != nil {
		return nil, err
	}
	d.ref, err = d.Choose(ctx, d.manifest.Kind, d.manifest.APIVersion)
	return d, err
}

func (d *deployment) labels() manifest.Labels { return d.manifest.Labels(d.ref.Source) }

// loadProgram gets the component, and builds its input with the schema inside it.
func (d *deployment) loadProgram(ctx context.Context, anyPlatform, rules bool) (err error) {
	if d.program, err = d.Program(ctx, d.ref, d.job.ModuleDir, anyPlatform); err != nil {
		return err
	}
	s, err := d.Schema(d.program, d.ref)
	if err == nil {
		if s == nil {
			d.Noticef("The program has no protobuf schema, so the manifest passes through: no defaults, no validation")
		}
		d.effective, err = d.manifest.Build(s, d.CreatesParents(d.ref), rules)
	}
	if err != nil {
		d.program.Close()
	}
	return err
}
