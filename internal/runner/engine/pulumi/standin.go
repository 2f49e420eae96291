package pulumi

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"

	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/backend"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/workspace"
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
)

// leaveBackend moves a plan of a stack that is not there to a backend and a workspace that are thrown away.
// It also keeps Pulumi from an unused backend, for a plan or for the outputs that another plan reads.
func (x *execution) leaveBackend(ctx context.Context) error {
	isPlan := x.task.Operation == engine.Plan
	if !isPlan && x.task.Operation != engine.Outputs {
		return nil
	}
	isUnused := x.engine.backends.IsUnused(ctx, x.to.backend)
	switch {
	case isUnused && isPlan:
		return x.useStandIn()
	case isUnused:
		return x.noStack()
	case !isPlan:
		return nil
	}
	state, err := x.readState(ctx)
	if errors.Is(err, engine.ErrNoState) {
		return x.useStandIn()
	}
	x.stateRead = &state
	return err
}

func (x *execution) useStandIn() error {
	x.engine.report.Noticef("There is no stack %s in %s: planning against an empty one, which is not kept",
		x.to.stack, x.to.backend)
	dir, err := machine.MakeTempDir()
	if err != nil {
		return err
	}
	x.undo = append(x.undo, func() { os.RemoveAll(dir) })
	x.isStandIn = true
	x.to.backend = backend.Backend{URL: "file://" + filepath.ToSlash(dir)}
	x.to.stack.Org = "" // a folder has no organisations, and a resource's URN names none
	x.args = commandOf(x.task, x.to.stack)
	x.env = append(x.env, x.to.backend.Env())
	if !workspace.HasPassphrase() {
		// The real stack may need none, and nothing that this one encrypts is read again.
		x.env = append(x.env, "PULUMI_CONFIG_PASSPHRASE="+rand.Text())
	}
	if x.task.KeepInput {
		x.engine.report.Notice("The input is not kept either")
		x.task.KeepInput = false
	}

	// The stack's own workspace must not learn of this one's encryption.
	x.workspace, err = workspace.OpenTemporary(x.workspaceSpec())
	if err != nil {
		return err
	}
	x.undo = append(x.undo, x.workspace.Close)
	return nil
}

// openingState is readState, without starting Pulumi for an answer that leaveBackend already has.
func (x *execution) openingState(ctx context.Context) (workspace.StateSecrets, error) {
	switch {
	case x.isStandIn:
		return workspace.StateSecrets{}, x.noStack()
	case x.stateRead != nil:
		return *x.stateRead, nil
	}
	return x.readState(ctx)
}
