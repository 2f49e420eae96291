package pulumi

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"os"
	"os/exec"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/workspace"
)

// makeStateDir makes the folder of a file:// backend, which Pulumi does not.
func (x *execution) makeStateDir() error {
	if !x.to.backend.LacksStateDir() {
		return nil // Pulumi reports any other trouble
	}
	dir, _ := x.to.backend.StateDir()
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	x.engine.report.Noticef("Created %s for Pulumi's state", dir)
	return nil
}

// createStack makes the stack and returns its state. Another machine may make it
// at the same moment, so the state need not be what was asked for.
func (x *execution) createStack(
	ctx context.Context, flags workspace.Flags, initArgs []string,
) (workspace.StateSecrets, error) {
	provider, err := x.workspace.ProposeEncryption(flags)
	if err != nil {
		return workspace.StateSecrets{}, err
	}
	args := []string{"stack", "init", "--stack", x.to.stack.String()}
	if provider != "" {
		args = append(args, "--secrets-provider", provider)
	}
	if x.isStandIn {
		args = append(args, "--no-select") // or Pulumi's home would remember each one
	}
	if err := x.runInit(ctx, append(args, initArgs...)); err != nil {
		return workspace.StateSecrets{}, err
	}
	return x.readState(ctx)
}

// runInit is quiet, unless there is a user whom Pulumi may ask for a passphrase.
func (x *execution) runInit(ctx context.Context, args []string) error {
	var complaint bytes.Buffer
	isLocked, err := x.patiently(ctx, func() *exec.Cmd {
		complaint.Reset()
		cmd := x.errand(args...)
		cmd.Stderr = &complaint
		if x.task.Confirm && !x.isStandIn {
			stdout, stderr := x.task.Streams()
			cmd.Stdin = x.task.Stdin
			cmd.Stdout = stdout
			cmd.Stderr = io.MultiWriter(&complaint, cmp.Or(stderr, io.Discard))
		}
		return cmd
	})
	switch {
	case err == nil && !x.isStandIn:
		x.engine.report.Noticef("Created the stack %s in %s", x.to.stack, x.to.backend)
	case err == nil, strings.Contains(complaint.String(), "already exists"):
	case isLocked && x.task.LockTimeout > 0:
		return err
	case x.task.Confirm && !x.isStandIn:
		return x.cannotOpen("", err) // the user has seen why
	default:
		return x.cannotOpen(complaint.String(), err)
	}
	return nil
}
