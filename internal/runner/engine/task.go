package engine

import (
	"io"
	"slices"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/mask"
	"github.com/planton-mirror/planton-mirror/internal/runner/manifest"
	"github.com/planton-mirror/planton-mirror/internal/runner/releases"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
)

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
	// Missing, unless nil, says which values the input lacks, so that no program may be given it.
	// That is only so for a refresh or a destroy, which an engine may be able to do from the state alone.
	Missing error
	// Schema is nil if there is none, or if the operation did not need it.
	Schema   *schema.Schema
	Contract contract.Contract

	// Steering is the manifest's, with --set applied. ManifestDir is its folder, if it has one.
	Steering    manifest.Steering
	ManifestDir string
	// FormerState is from [manifest.Manifest.FormerState].
	FormerState string
	// ManifestPath is its file, if it has one, for the commands that a message advises.
	ManifestPath string

	// SecretValues hides the manifest's sensitive values. It is nil if there are none.
	SecretValues *mask.Masker
	// HiddenOutputs are those that the tool must not print.
	HiddenOutputs schema.SensitiveOutputs
	// ProxyEnv sends the program's own downloads to planton. These pairs go last in the tool's environment.
	ProxyEnv []string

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
	// Refresh has a plan or an apply start from what is really deployed, and so find drift. tofu always does.
	Refresh bool
	// LeaveBackend keeps a plan from creating anything in the backend, such as a stack that is not there yet.
	LeaveBackend bool
	// LockTimeout is how long to wait for a state that another run has locked.
	LockTimeout time.Duration
	// ListChanges has the run note what it changes, for [Execution.Changes].
	ListChanges bool
	// Args are the user's own, for the tool.
	Args []string
	// Confirm lets the tool ask before it changes anything.
	Confirm bool
	// Force has a destroy with no manifest go on, past delete hooks, missing resources and a doubtful region.
	Force bool
	// KeepInput leaves the input in the workspace.
	KeepInput bool

	// The tool's streams. Nil is the null device.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// LeavesBackend reports whether the task is a plan that must create nothing there.
func (t Task) LeavesBackend() bool { return t.LeaveBackend && t.Operation == Plan }

// ShowsSecrets reports whether the user's arguments ask to see secrets.
func (o Options) ShowsSecrets() bool { return slices.Contains(o.Args, "--show-secrets") }

// PrintsJSON reports whether the user's arguments ask for JSON.
func (o Options) PrintsJSON() bool { return slices.ContainsFunc(o.Args, IsJSONFlag) }

// OutputNames returns the arguments of the operation Outputs, but for those that say how to print.
func (o Options) OutputNames() []string {
	isFlag := func(arg string) bool { return IsJSONFlag(arg) || arg == "--show-secrets" }
	return slices.DeleteFunc(slices.Clone(o.Args), isFlag)
}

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
