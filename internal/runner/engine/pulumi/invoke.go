package pulumi

import (
	"bytes"
	"context"
	"os/exec"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/runner/child"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/workspace"
)

// commands are Pulumi's words for the operations. Init takes several, and has a function of its own.
var commands = map[engine.Operation][]string{
	engine.Plan:    {"preview"},
	engine.Apply:   {"up"},
	engine.Refresh: {"refresh"},
	engine.Destroy: {"destroy"},
	engine.Remove:  {"stack", "rm"},
	engine.Cancel:  {"cancel"},
	engine.Outputs: {"stack", "output"},
}

// commandOf returns the start of Pulumi's arguments for a task.
func commandOf(task engine.Task, stack workspace.Stack) []string {
	op := task.Operation
	args := slices.Concat(commands[op], []string{"--stack", stack.String()})
	switch {
	case op == engine.Refresh || op == engine.Cancel:
		args = append(args, "--yes")
	case task.Confirm:
	case op == engine.Apply:
		args = append(args, "--yes", "--skip-preview")
	case op == engine.Destroy || op == engine.Remove:
		args = append(args, "--yes")
	}
	if task.Refresh && op.Creates() {
		args = append(args, "--refresh")
	}
	if op == engine.Destroy && task.Contract.DestroyRuns {
		args = append(args, "--run-program") // without it, delete hooks are skipped in silence
	}
	return args
}

// command returns Pulumi in the workspace, with no streams.
func (x *execution) command(args ...string) *exec.Cmd {
	cmd := exec.Command(x.cli.Path, args...)
	cmd.Dir = x.workspace.Dir
	cmd.Env = x.env
	return cmd
}

// errand is command for a short one that starts no plugin. A fifth of its time would go to collecting garbage.
func (x *execution) errand(args ...string) *exec.Cmd {
	cmd := x.command(args...)
	cmd.Env = append([]string{"GOGC=400"}, cmd.Env...) // the user's own comes later, and wins
	return cmd
}

func supervise(ctx context.Context, cmd *exec.Cmd) error { return child.Supervise(ctx, "Pulumi", cmd) }

// capture runs a command, and returns what it printed.
func capture(ctx context.Context, cmd *exec.Cmd) (string, error) {
	var out bytes.Buffer
	cmd.Stdout = &out
	cmd.Stderr = &out
	err := supervise(ctx, cmd)
	return strings.TrimSpace(out.String()), err
}

// invocation is a run of Pulumi that the user sees.
type invocation struct {
	args []string
	// unsaid, unless empty, marks the lines of its output that are only about planton's own files.
	// Which stream those are on depends on its version.
	unsaid string
}

// visibly runs Pulumi on the task's own streams.
func (x *execution) visibly(ctx context.Context, run invocation) error {
	stdout, stderr := x.task.Streams()
	stdout, flushStdout := x.task.Masked(stdout)
	defer flushStdout()
	if !engine.IsTerminal(stdout) { // Pulumi must have a terminal to itself
		stdout = dropLines(stdout, run.unsaid)
	}
	if len(x.task.HiddenOutputs) > 0 && stdout != nil && x.task.PrintsJSON() {
		events, done := maskedEvents(stdout, x.task.HiddenOutputs)
		defer done()
		stdout = events
	}
	stderr, flushStderr := x.task.Masked(stderr)
	defer flushStderr()
	_, err := x.patiently(ctx, func() *exec.Cmd {
		cmd := x.command(run.args...)
		cmd.Stdin = x.task.Stdin
		cmd.Stdout = stdout
		cmd.Stderr = dropLines(stderr, run.unsaid)
		return cmd
	})
	return err
}
