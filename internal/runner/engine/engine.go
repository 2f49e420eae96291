// Package engine is the boundary between a deploy and the tool that performs it.
// Each tool has a folder below this one, which holds all that knows how to run it.
package engine

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/pins"
	"github.com/planton-mirror/planton-mirror/internal/runner/releases"
	"github.com/planton-mirror/planton-mirror/internal/runner/survey"
)

// Engine deploys components with one tool, under one project's lock.
type Engine interface {
	Keeper

	// UsesProgram reports whether an operation involves the program or its providers. The others need only the state.
	UsesProgram(op Operation) bool
	// Program fetches the component that ref names, verified. moduleDir, unless empty, is the user's own instead.
	Program(ctx context.Context, ref releases.Ref, moduleDir string) (Program, error)
	// Ready fetches the programs of several components side by side, and what they are sure to need.
	Ready(ctx context.Context, refs []releases.Ref) error
	// Place says where a task's state is, in words that no other state has. It opens nothing, and needs no program.
	Place(ctx context.Context, task Task) (string, error)
	// Begin decides where a task's state is and what it needs. It changes no state.
	Begin(ctx context.Context, task Task) (Execution, error)

	// Survey finds what a task's program would download and run. It reaches no cluster, no cloud and no state.
	Survey(ctx context.Context, task Task, get survey.Getter) (survey.Findings, error)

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
	// Changes returns what Run has changed, or for a plan would change. It needs [Options.ListChanges].
	Changes() Changes
	// Outputs returns the state's outputs. Those that the tool holds secret are masked, unless reveal is set.
	// Those that only the schema calls sensitive never are. It may follow Prepare directly, and so may Resources.
	Outputs(ctx context.Context, reveal bool) (OutputValues, error)
	// Resources counts what the state says is deployed.
	Resources(ctx context.Context) (int, error)
	// PrintsOutputs reports whether Run performs the operation Outputs. If not, the deploy prints them.
	PrintsOutputs() bool
	// Close gives back all that Prepare took, even if that failed.
	Close()
}

// ErrNoState means that nothing has ever been deployed to a state, or that a refresh finds it emptied.
var ErrNoState = errors.New("no state")

// NoState formats an [ErrNoState], which is also an [artifact.ErrAbsent].
func NoState(format string, args ...any) error {
	return fault.New(errors.Join(artifact.ErrAbsent, ErrNoState), format, args...)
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
