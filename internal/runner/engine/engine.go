// Package engine is the boundary between a deploy and the tool that performs it.
// Each tool has a folder below this one, which holds all that knows how to run it.
package engine

import (
	"context"
	"encoding/json"
	"io"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/mask"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/manifest"
	"github.com/planton-mirror/planton-mirror/internal/runner/pins"
	"github.com/planton-mirror/planton-mirror/internal/runner/releases"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
)

// Engine deploys components with one tool, under one project's lock.
type Engine interface {
	// UsesProgram reports whether an operation involves the program or its providers. The others need only the state.
	UsesProgram(op Operation) bool
	// Program fetches the component that ref names, verified. moduleDir, unless empty, is the user's own instead.
	Program(ctx context.Context, ref releases.Ref, moduleDir string) (Program, error)
	// Begin decides where a task's state is and what it needs. It changes no state.
	Begin(ctx context.Context, task Task) (Execution, error)

	// Pin adds the components, and all that they need to run, to a lock that is being written.
	// For this the engine is under no lock: the draft has the one before.
	Pin(ctx context.Context, draft *pins.Draft, refs []releases.Ref) error
	// Pinned returns what the lock has the engine install for a platform, by the name of each archive.
	// It is called before the lock's files are fetched.
	Pinned(on platform.Platform) map[artifact.Name]Install
}

// Execution is one task on its way. Fetch its needs, and then call its other methods in this order.
type Execution interface {
	// Needs returns what must be on this machine, beside the program. They may be fetched at once.
	Needs() []Need
	// Prepare takes the workspace, opens the state, and writes the input.
	Prepare(ctx context.Context) error
	// Run runs the tool on the task's streams. If that fails, the error is its own [exec.ExitError].
	// When ctx ends the tool is interrupted once, and Run waits for it to save its state.
	Run(ctx context.Context) error
	// Outputs returns the state's outputs, with no mask for those that only the schema calls sensitive.
	// It may follow Prepare directly.
	Outputs(ctx context.Context) (OutputValues, error)
	// PrintsOutputs reports whether Run performs the operation Outputs. If not, the deploy prints them.
	PrintsOutputs() bool
	// Close gives back all that Prepare took, even if that failed.
	Close()
}

// Need puts one thing in place, verified, that an engine needs before it runs, such as its CLI.
// It does little if that is there.
type Need func(context.Context) error

// Install is an archive that an engine unpacks.
type Install struct {
	// Dir is where Need puts its files. It is empty if Need installs something else in their stead.
	Dir  string
	Need Need
}

// Program is a component, ready to run.
type Program struct {
	// Binary is a Go program. Its path is empty for any other kind.
	Binary cache.File
	// Module is the zip of a published Terraform module. Its path is empty for any other kind.
	Module cache.File
	// Dir is the folder of a program that is run from source, or is the user's own.
	Dir string
	// Close lets it be pruned.
	Close func()
}

// OutputValues are a deploy's outputs, by name.
type OutputValues map[string]json.RawMessage

// Operation is what to do to a resource's state.
type Operation int

// The operations.
const (
	Plan Operation = iota + 1
	Apply
	Refresh
	Destroy
	Init    // create the state
	Remove  // delete the state and its history
	Cancel  // release state that a dead run left locked
	Outputs // print the outputs
)

// Creates reports whether an operation may make the state, and resources in it.
func (op Operation) Creates() bool { return op == Plan || op == Apply }

// ReachesResources reports whether an operation looks at what is deployed, and not only at the state.
func (op Operation) ReachesResources() bool { return op.Creates() || op == Refresh || op == Destroy }

// Task is all that an engine is told of one operation.
type Task struct {
	Operation Operation
	Ref       releases.Ref
	// ModuleDir is the user's own program, if that was asked for.
	ModuleDir string
	Identity  manifest.Identity
	// Program is empty unless the operation uses it.
	Program Program
	// Target is the manifest in Input. They have their defaults only if there is a Program.
	Input, Target []byte
	// Schema is nil if there is none, or if the operation did not need it.
	Schema   *schema.Schema
	Contract contract.Contract

	// Steering is the manifest's, with --set applied. ManifestDir is its folder, if it has one.
	Steering    manifest.Steering
	ManifestDir string

	// SecretValues hides the manifest's sensitive values. It is nil if there are none.
	SecretValues *mask.Masker
	// HiddenOutputs are those that the tool must not print.
	HiddenOutputs schema.SensitiveOutputs

	Options
}

// Options are what the user said of one operation, beside its manifest.
type Options struct {
	// Stack and KubeContext are the flags, which are weighed against the manifest's steering keys.
	Stack, KubeContext string
	// KubeCredentialCommand, unless empty, is the program from which a component gets tokens for a cluster.
	KubeCredentialCommand string
	// StateKey and BackendConfig are the flags that complete a Terraform backend.
	StateKey      string
	BackendConfig []string
	// Reconfigure opens a Terraform backend afresh. Upgrade also chooses again the providers that no lock pins.
	Reconfigure, Upgrade bool
	// Args are the user's own, for the tool.
	Args []string
	// Confirm lets the tool ask before it changes anything.
	Confirm bool
	// KeepInput leaves the input in the workspace.
	KeepInput bool

	// The tool's streams. Nil is the null device.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// ShowsSecrets reports whether the user's arguments ask to see secrets.
func (o Options) ShowsSecrets() bool { return slices.Contains(o.Args, "--show-secrets") }

// PrintsJSON reports whether the user's arguments ask for JSON.
func (o Options) PrintsJSON() bool { return slices.ContainsFunc(o.Args, IsJSONFlag) }

// IsJSONFlag reports whether an argument asks for JSON.
func IsJSONFlag(arg string) bool { return arg == "--json" || arg == "-json" || arg == "-j" }

// Masked keeps the manifest's sensitive values out of a log. A terminal through which the tool may ask is left to it.
func (t Task) Masked(w io.Writer) (masked io.Writer, flush func()) {
	if t.SecretValues == nil || w == nil || t.Confirm || t.ShowsSecrets() {
		return w, func() {}
	}
	writer := t.SecretValues.Writer(w)
	return writer, func() { _ = writer.Flush() } // a stream that fails has nobody to tell
}
