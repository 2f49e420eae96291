package tofu

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/base/mask"
	"github.com/planton-mirror/planton-mirror/internal/base/shellenv"
	"github.com/planton-mirror/planton-mirror/internal/runner/child"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// commands are tofu's words for the operations that it is shown doing.
var commands = map[engine.Operation]string{
	engine.Plan:    "plan",
	engine.Apply:   "apply",
	engine.Refresh: "refresh",
	engine.Destroy: "destroy",
	engine.Cancel:  "force-unlock",
}

// commandLine puts the user's arguments after planton's, so that they win.
func (x *execution) commandLine() []string {
	op := x.task.Operation
	args := []string{commands[op]}
	if !engine.IsTerminal(x.task.Stdout) || os.Getenv("NO_COLOR") != "" {
		args = append(args, "-no-color")
	}
	if op == engine.Cancel {
		return slices.Concat(args, []string{"-force"}, x.args.all())
	}
	args = append(args, x.lockFlags()...)
	changes := op == engine.Apply || op == engine.Destroy
	if !changes || !x.task.Confirm {
		args = append(args, "-input=false")
	}
	if changes && !x.task.Confirm {
		args = append(args, "-auto-approve")
	}
	if x.variablesFile != "" {
		args = append(args, "-var-file="+x.variablesFile)
	}
	if x.task.ShowsSecrets() && x.cli.Tool == contract.TofuTool && op != engine.Refresh {
		args = append(args, "-show-sensitive")
	}
	return append(args, x.args.all()...)
}

// workspaceVariable picks one of several states in a backend. It is the user's to set.
const workspaceVariable = "TF_WORKSPACE"

// withheld are the variables that would give tofu other providers, or other folders, than planton has prepared.
var withheld = []string{
	"TF_DATA_DIR", "TF_PLUGIN_CACHE_DIR", "TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE", "TF_REATTACH_PROVIDERS",
}

func (x *execution) env() []string {
	own := []string{"TF_CLI_CONFIG_FILE=" + x.workspace.ConfigFile(), "TF_IN_AUTOMATION=1", "CHECKPOINT_DISABLE=1"}
	inherited := child.Env(child.AnchoredPaths("TF_LOG_PATH")...)
	inherited = slices.DeleteFunc(inherited, func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains(withheld, name) || slices.Contains(x.credentials.Unset, name)
	})
	return slices.Concat(inherited, x.credentials.Env, own, x.trustEnv(), x.task.ProxyEnv)
}

func (x *execution) trustEnv() []string {
	config := x.engine.config
	if config.CAFile == "" {
		return nil
	}
	bundle, err := shellenv.TrustBundle(config.CAFile, config.Path("trust"))
	if err != nil {
		x.engine.report.Noticef("%s will not trust %s: %v", x.cli.Tool, config.CAFile, err)
		return nil
	}
	return []string{shellenv.TrustVariable + "=" + bundle}
}

// command returns the tool in the workspace, with no streams.
func (x *execution) command(args []string) *exec.Cmd {
	cmd := exec.Command(x.cli.Path, args...)
	cmd.Dir = x.workspace.Dir
	cmd.Env = x.env()
	return cmd
}

// masked keeps the manifest's secrets, and the provider's credentials, out of a log.
func (x *execution) masked(w io.Writer) (_ io.Writer, flush func()) {
	w, flushManifest := x.task.Masked(w)
	masker := mask.New(x.credentials.Secrets)
	if masker == nil || w == nil || x.task.Confirm {
		return w, flushManifest
	}
	masking := masker.Writer(w)
	return masking, func() {
		_ = masking.Flush() // a stream that fails has nobody to tell
		flushManifest()
	}
}

// visibly runs the tool on the task's own streams. transcript, unless nil, gets its output too, unmasked.
func (x *execution) visibly(ctx context.Context, args []string, transcript io.Writer) error {
	deadline := time.Now().Add(x.task.LockTimeout)
	for {
		complaints, err := x.runOnce(ctx, args, transcript)
		if err == nil || ctx.Err() != nil {
			return err
		}
		if !lostLock.Match(complaints) || time.Until(deadline) <= 0 {
			x.noteCause(err, complaints)
			return x.explainLock(err, complaints)
		}
		x.engine.report.Noticef("Another run released the lock while %s was reading it: trying again", x.cli.Tool)
		if err := clock.Sleep(ctx, min(lockPause, time.Until(deadline))); err != nil {
			return err
		}
		args = withTimeLeft(args, time.Until(deadline))
	}
}

// runOnce returns the end of what the tool has complained of.
func (x *execution) runOnce(ctx context.Context, args []string, transcript io.Writer) ([]byte, error) {
	stdout, stderr := x.task.Streams()
	if x.hidesValues && stdout != nil {
		stdout = &valueless{to: stdout}
	}
	stdout, flushStdout := x.masked(stdout)
	stderr, flushStderr := x.masked(stderr)
	var complaints, events tail
	if transcript != nil {
		stdout = tee(stdout, transcript)
	}
	if x.task.PrintsJSON() {
		stdout = tee(stdout, &events) // its complaints are then among these
	}
	cmd := x.command(args)
	cmd.Stdin = x.task.Stdin
	cmd.Stdout = stdout
	cmd.Stderr = tee(stderr, &complaints)
	err := child.Supervise(ctx, string(x.cli.Tool), cmd)
	flushStdout()
	flushStderr()
	return slices.Concat(complaints, events), err
}

// tee copies what is written to a stream, which may be nil.
func tee(stream, copied io.Writer) io.Writer {
	return io.MultiWriter(copied, cmp.Or(stream, io.Discard))
}

// failure is how a quiet command ended, and what it complained of.
type failure struct {
	err       error
	complaint []byte
}

// quietly runs the tool, and returns its standard output.
func (x *execution) quietly(ctx context.Context, args ...string) ([]byte, *failure) {
	var stdout, stderr bytes.Buffer
	cmd := x.command(args)
	// What the user adds to every command may be a flag that this one lacks.
	cmd.Env = append(cmd.Env, "TF_CLI_ARGS=")
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	if err := child.Supervise(ctx, string(x.cli.Tool), cmd); err != nil {
		return nil, &failure{err: err, complaint: stderr.Bytes()}
	}
	return stdout.Bytes(), nil
}

// showFailure prints the tool's own words, and returns its error.
func (x *execution) showFailure(f *failure) error {
	x.noteCause(f.err, f.complaint)
	if x.task.Stderr == nil {
		return f.err
	}
	stderr, flush := x.masked(x.task.Stderr)
	defer flush()
	_, _ = stderr.Write(f.complaint) // a stream that fails has nobody to tell
	return f.err
}
