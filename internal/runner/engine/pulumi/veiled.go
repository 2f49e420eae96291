package pulumi

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/changes"
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
)

// secretWatch finds the secret outputs that a run changes, which its event log does not show.
type secretWatch struct {
	x *execution
	// savedPlan, unless empty, is where a preview saves its plan.
	savedPlan string
	// before are the outputs that an apply starts from. They are nil if they could not be read.
	before engine.OutputValues
	close  func()
}

// watchSecrets may add to the run. It costs nothing for a stack that has no secret output.
func (x *execution) watchSecrets(ctx context.Context, run *invocation) (*secretWatch, error) {
	w := &secretWatch{x: x, close: func() {}}
	if !x.hasSecretOutputs {
		return w, nil
	}
	if x.task.Operation == engine.Apply {
		w.before = x.revealedOutputs(ctx)
	}
	if x.task.Operation != engine.Plan || flagValue(x.args, "--save-plan") != "" {
		return w, nil
	}
	path, remove, err := machine.ScratchFile("plan.json")
	if err != nil {
		return nil, err
	}
	w.savedPlan, w.close = path, remove
	run.args = withFlags(run.args, "--save-plan", path)
	run.unsaid = path
	return w, nil
}

// changed returns those of the log's veiled outputs that change.
func (w *secretWatch) changed(ctx context.Context, log *changes.Log) ([]string, error) {
	if w.x.task.Operation == engine.Plan {
		return w.planned(ctx, log)
	}
	if w.x.task.Operation != engine.Apply {
		return nil, nil
	}
	after := w.x.revealedOutputs(ctx)
	if w.before == nil || after == nil {
		return log.Veiled(), nil // as when the passphrase was typed: any may have changed
	}
	stays := func(name string) bool { return bytes.Equal(w.before[name], after[name]) }
	return slices.DeleteFunc(log.Veiled(), stays), nil
}

func (w *secretWatch) planned(ctx context.Context, log *changes.Log) ([]string, error) {
	names := log.Veiled()
	hasSteps := len(log.Changes().Steps) > 0
	if w.savedPlan != "" {
		updated, err := updatedOutputs(w.savedPlan)
		names = slices.DeleteFunc(names, func(name string) bool { return updated[name] == nil })
		if err != nil || hasSteps || len(names) == 0 {
			return names, err
		}
	}
	// If no resource changes, a secret that is merely unknown stays as it is. Only its plain text shows which it is.
	updated, err := w.x.previewRevealed(ctx)
	stays := func(name string) bool {
		return updated[name] == nil || !hasSteps && changes.HoldsUnknown(updated[name])
	}
	return slices.DeleteFunc(names, stays), err
}

func updatedOutputs(savedPlan string) (engine.OutputValues, error) {
	plan, err := os.ReadFile(savedPlan)
	if err != nil {
		return nil, err
	}
	return changes.UpdatedOutputs(plan)
}

// previewRevealed previews again, out of sight, and returns the outputs that change with their secrets.
func (x *execution) previewRevealed(ctx context.Context) (engine.OutputValues, error) {
	path, remove, err := machine.ScratchFile("plan.json")
	if err != nil {
		return nil, err
	}
	defer remove()
	// All that it prints may be secret, and so would be the user's own log.
	flags := []string{"--show-secrets", "--save-plan", path, "--event-log="}
	if err := supervise(ctx, x.command(withFlags(x.args, flags...)...)); err != nil {
		return nil, fmt.Errorf("a second preview, to compare the secret outputs, has failed: %w; "+
			"if the stack has a passphrase, set PULUMI_CONFIG_PASSPHRASE", err)
	}
	return updatedOutputs(path)
}

// revealedOutputs returns nil if they cannot be read.
func (x *execution) revealedOutputs(ctx context.Context) (outputs engine.OutputValues) {
	var printed bytes.Buffer
	cmd := x.command("stack", "output", "--json", "--show-secrets", "--stack", x.to.stack.String())
	cmd.Stdout = &printed
	if supervise(ctx, cmd) != nil || json.Unmarshal(printed.Bytes(), &outputs) != nil {
		return nil
	}
	return outputs
}

// lineDropper passes on the lines that do not hold a text. It holds back no part of one, which may be a prompt.
type lineDropper struct {
	to   io.Writer
	text string
}

// dropLines leaves a stream as it is, if it is nil or there is no text.
func dropLines(stream io.Writer, text string) io.Writer {
	if stream == nil || text == "" {
		return stream
	}
	return lineDropper{to: stream, text: text}
}

func (d lineDropper) Write(p []byte) (int, error) {
	for line := range bytes.Lines(p) {
		if bytes.Contains(line, []byte(d.text)) {
			continue
		}
		if _, err := d.to.Write(line); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}
