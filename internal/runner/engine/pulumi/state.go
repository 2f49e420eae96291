package pulumi

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/changes"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/workspace"
)

// openStack readies the workspace for an operation on the stack. It makes a missing stack if the operation may.
func (x *execution) openStack(ctx context.Context, flags workspace.Flags) error {
	create := x.task.Operation.Creates()
	if create {
		if err := x.makeStateDir(); err != nil {
			return err
		}
	}
	state, err := x.openingState(ctx)
	if create && errors.Is(err, artifact.ErrAbsent) {
		state, err = x.createStack(ctx, flags, nil)
	}
	if err != nil {
		return err
	}
	if err := x.workspace.AdoptEncryption(flags, state); err != nil {
		return err
	}
	if !x.task.KeepInput {
		return nil
	}
	// For plain pulumi, afterwards.
	printed, err := capture(ctx, x.command("stack", "select", "--stack", x.to.stack.String()))
	if err != nil {
		return x.cannotOpen(printed, err)
	}
	return nil
}

// initStack makes the stack. If it exists, the task must agree with its encryption.
func (x *execution) initStack(ctx context.Context) error {
	flags, err := workspace.ParseFlags(x.task.Args)
	if err != nil {
		return err
	}
	if err := x.makeStateDir(); err != nil {
		return err
	}
	state, err := x.readState(ctx)
	switch {
	case errors.Is(err, artifact.ErrAbsent):
		state, err = x.createStack(ctx, flags, flags.Rest)
	case err == nil:
		x.engine.report.Noticef("The stack %s already exists", x.to.stack)
		err = x.workspace.CheckPassphrase(state)
	}
	if err != nil {
		return err
	}
	return x.workspace.AdoptEncryption(flags, state)
}

// refuseWrongPassphrase is for the operations in which Pulumi does not.
func (x *execution) refuseWrongPassphrase(ctx context.Context) error {
	if !workspace.HasPassphrase() {
		return nil
	}
	state, err := x.readState(ctx)
	if errors.Is(err, artifact.ErrAbsent) {
		return nil // the operation itself will say so
	}
	if err != nil {
		return err
	}
	return x.workspace.CheckPassphrase(state)
}

func (x *execution) cannotOpen(printed string, err error) error {
	cause := cmp.Or(strings.TrimSpace(printed), err.Error())
	return fmt.Errorf("pulumi cannot open the stack %s: %s", x.to.stack, cause)
}

// lacksStack reports whether Pulumi's complaint comes of there being no stack.
func (x *execution) lacksStack(complaint string) bool {
	// For one manifest, a folder that is missing may be a volume that is not mounted. A set may be new as a whole.
	op := x.task.Operation
	expectsFolder := (op == engine.Destroy || op == engine.Refresh) && !x.task.ListChanges
	return strings.Contains(complaint, "no stack named") || x.to.backend.LacksStateDir() && !expectsFolder
}

func (x *execution) noStack() error {
	return engine.NoState("there is no stack %s in %s; plan, apply or init would create it", x.to.stack, x.to.backend)
}

// readState returns how the stack's state is encrypted, or [artifact.ErrAbsent] if there is no stack.
// An export decrypts nothing, so it needs no passphrase or key. It is large and
// private, so it only passes through a pipe.
func (x *execution) readState(ctx context.Context) (none workspace.StateSecrets, err error) {
	exported, stdout := io.Pipe()
	var kept, stderr bytes.Buffer
	cmd := x.errand("stack", "export", "--stack", x.to.stack.String())
	cmd.Stdout = stdout
	if x.task.ListsChanges() {
		cmd.Stdout = io.MultiWriter(stdout, &kept)
	}
	cmd.Stderr = &stderr
	exited := make(chan error, 1)
	go func() {
		exited <- supervise(ctx, cmd)
		stdout.Close()
	}()
	state, scanErr := workspace.ScanExport(exported)
	_, _ = io.Copy(io.Discard, exported) // the pipe ends only with EOF
	err = <-exited
	switch {
	case ctx.Err() != nil:
		return none, ctx.Err()
	case err != nil && x.lacksStack(stderr.String()):
		return none, x.noStack()
	case err != nil:
		return none, x.cannotOpen(stderr.String(), err)
	case scanErr != nil:
		return none, fmt.Errorf("cannot tell how the stack %s is encrypted: %w; "+
			"check that 'pulumi stack export' prints its state and nothing else", x.to.stack, scanErr)
	}
	x.hasSecretOutputs = x.task.ListsChanges() && changes.HasSecretOutputs(kept.Bytes())
	return state, nil
}
