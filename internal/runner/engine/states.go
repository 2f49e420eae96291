package engine

import (
	"context"
	"errors"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/report"
)

// Keeper is the part of an [Engine] that works on a backend's states with no manifest.
type Keeper interface {
	// States lists all in the backend that the settings name, or fails. It creates none.
	// If they name no backend that the engine could use, the error is [ErrNoBackend].
	States(ctx context.Context, detail Detail) (Inventory, error)
	// BeginFromState is Begin for Outputs, Destroy, Cancel and Pulumi's Remove, on the state that [Options.Stack]
	// names as States does. The task has only its operation, its options, and the tool in its Ref.
	BeginFromState(ctx context.Context, task Task) (Execution, error)
}

// KeySuffix ends the name of every Terraform state that is listed, and so tells it from a stack's.
const KeySuffix = ".tfstate"

// RestoreManifest is the advice for a state that cannot be destroyed by itself.
const RestoreManifest = "restore the manifest from version control, and pass it with -f"

// Detail is how much a list says of each state.
type Detail int

const (
	// NamesOnly reads no state, and gives no notice.
	NamesOnly Detail = iota
	// Counted reads each state, for its resources.
	Counted
)

// Inventory is what one engine has in a backend.
type Inventory struct {
	// Backend names it, with nothing secret.
	Backend string
	States  []State
}

// State is a Pulumi stack, or an OpenTofu state. What cannot be told is nil or zero.
type State struct {
	Name      string    `json:"name"`
	Resources *int      `json:"resources"`
	Changed   time.Time `json:"changed,omitzero"`
	Locked    *bool     `json:"locked"`
}

var (
	// ErrNoBackend means that nothing says where an engine's states are.
	ErrNoBackend = errors.New("no backend")
	// ErrNotLocked means that Cancel has nothing to release.
	ErrNotLocked = errors.New("not locked")
)

// HideValues reports whether a task with no manifest must print no value, since it cannot tell which are secret.
func (t Task) HideValues(to report.Reporter) (bool, error) {
	if t.Operation != Destroy || t.ShowsSecrets() {
		return false, nil
	}
	if t.PrintsJSON() {
		return false, fault.Invalid("the tool's JSON holds values, and with no manifest planton cannot tell which " +
			"are secret: put --json before -- for a summary, or add --show-secrets after it")
	}
	to.Notice("With no manifest any value may be secret, so none is printed. End with '-- --show-secrets' to see them")
	return true, nil
}
