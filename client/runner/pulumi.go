package runner

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/config/clientconfig"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
)

// findPulumi chooses the CLI and completes its environment.
func (d *deployment) findPulumi(ctx context.Context) (err error) {
	if d.pulumi, err = d.Pulumi(ctx); err != nil {
		return err
	}
	if err := clientconfig.CheckExecutable(d.pulumi.Path, "PLANTON_HOME"); err != nil {
		return err
	}
	d.env = d.PulumiEnv(slices.Concat(d.env, d.anchor().variables(), []string{"PYTHONDONTWRITEBYTECODE=1"})...)
	if d.LockPath != "" {
		d.env = append(d.env, "PULUMI_IGNORE_AMBIENT_PLUGINS=true") // one on PATH would win over the locked one
	}
	if project.SelfManaged(d.backend) {
		// For what the stack's file cannot say, such as state that came from Pulumi Cloud.
		d.env = append(d.env, "PULUMI_FALLBACK_TO_STATE_SECRETS_MANAGER=true")
	}
	return nil
}

// quietly runs Pulumi and returns what it printed. With Confirm it may still ask for a passphrase.
func (d *deployment) quietly(ctx context.Context, dir string, args ...string) (string, error) {
	var out bytes.Buffer
	cmd := exec.Command(d.pulumi.Path, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, d.env, &out, &out
	if d.job.Confirm && args[1] == "init" {
		cmd.Stdin, cmd.Stdout, cmd.Stderr = d.job.Stdin, d.job.Stdout, d.job.Stderr
	}
	err := supervise(ctx, cmd)
	return strings.TrimSpace(out.String()), err
}

// visibly runs Pulumi on the job's own streams.
func (d *deployment) visibly(ctx context.Context, dir string, args ...string) error {
	cmd := exec.Command(d.pulumi.Path, args...)
	stdout, flushStdout := d.masked(d.job.Stdout)
	defer flushStdout()
	if sensitive := d.sensitiveOutputs(); len(sensitive) > 0 && stdout != nil && slices.ContainsFunc(args, isJSON) {
		var done func()
		stdout, done = maskedEvents(stdout, sensitive)
		defer done()
	}
	stderr, flushStderr := d.masked(d.job.Stderr)
	defer flushStderr()
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = dir, d.env, d.job.Stdin, stdout, stderr
	return supervise(ctx, cmd)
}

// masked keeps the manifest's sensitive values out of a log. A terminal through which Pulumi may ask is left to it.
func (d *deployment) masked(w io.Writer) (masked io.Writer, flush func()) {
	if d.masker == nil || w == nil || d.job.Confirm || slices.Contains(d.job.Args, "--show-secrets") {
		return w, func() {}
	}
	writer := d.masker.Writer(w)
	return writer, func() { _ = writer.Flush() } // a stream that fails has nobody to tell
}

// supervise runs Pulumi so that it hears of each interrupt exactly once. It
// takes the first as "stop safely", and a second as "stop now, whatever is lost".
func supervise(ctx context.Context, cmd *exec.Cmd) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer signal.Stop(signals)
	// On a terminal Pulumi shares our process group, which it needs to read the
	// keyboard, and so gets Ctrl-C by itself. Anywhere else it hears only from us.
	shared := inForeground()
	if !shared {
		isolate(cmd)
	}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("start Pulumi: %w", err)
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()

	// A signal usually ends ctx as well, and the two come in either order.
	cancelled, signalled := ctx.Done(), false
	var unexplained <-chan time.Time
	for {
		select {
		case err := <-exited:
			return err
		case s := <-signals:
			if signalled = true; !shared || s != os.Interrupt {
				interrupt(cmd.Process)
			}
		case <-cancelled:
			cancelled, unexplained = nil, time.After(100*time.Millisecond)
		case <-unexplained:
			if !signalled {
				interrupt(cmd.Process)
			}
		}
	}
}
