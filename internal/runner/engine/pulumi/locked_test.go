//go:build unix

package pulumi

import (
	"context"
	"errors"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/backend"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/workspace"
	"github.com/planton-mirror/planton-mirror/internal/runner/report"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

const lockedText = "error: the stack is currently locked by 1 lock(s). Either wait for the other process(es) to end " +
	"or delete the lock file with `pulumi cancel`.\n  s3://b/.pulumi/locks/organization/demo/dev/1.json: created by a@b"

// waiter runs a stand-in for Pulumi that complains once, and then succeeds.
type waiter struct {
	*execution
	said     strings.Builder
	attempts int
}

func newWaiter(timeout time.Duration, url string) *waiter {
	w := &waiter{}
	notice := func(message string) { w.said.WriteString(message + "\n") }
	options := engine.Options{LockTimeout: timeout, Stderr: &w.said}
	w.execution = &execution{
		engine: &Engine{report: report.Reporter{OnNotice: notice}},
		task:   engine.Task{ManifestPath: "my app.yaml", Options: options},
		to:     destination{backend: backend.Backend{URL: url}, stack: workspace.Stack{Project: "demo", Name: "dev"}},
	}
	return w
}

func (w *waiter) run(ctx context.Context, complaint string) error {
	_, err := w.patiently(ctx, func() *exec.Cmd {
		w.attempts++
		if w.attempts > 1 {
			return exec.Command("true")
		}
		cmd := exec.Command("sh", "-c", `printf '%s\n' "$0" >&2; false`, complaint)
		cmd.Stderr = &w.said
		return cmd
	})
	return err
}

func TestOnlyALockIsWaitedFor(t *testing.T) {
	const gone = `blob (key ".pulumi/locks/organization/demo/dev/1.json") (code=NotFound): no such file`
	for complaint, attempts := range map[string]int{
		lockedText: 2,
		"\x1b[31merror: \x1b[0mcould not create stack: the stack is currently locked by 2 lock(s).": 2,
		"error: [409] Conflict: Another update is currently in progress.":                           2,
		"error: " + gone: 2,
		"error: there was a problem deleting the lock at s3://b: " + gone: 1,
		"    " + lockedText:    1, // a program's words
		"error: update failed": 1,
	} {
		w := newWaiter(100*time.Millisecond, "s3://b")
		err := w.run(t.Context(), complaint)
		tk.Equal(t, complaint+": attempts", w.attempts, attempts)
		tk.Equal(t, complaint+": failed", err != nil, attempts == 1)
		tk.Equal(t, complaint+": shown", strings.Contains(w.said.String(), complaint), attempts == 1)
	}
}

func TestAnInterruptEndsTheWait(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	w := newWaiter(time.Hour, "s3://b")
	w.engine.report.OnNotice = func(string) { interrupt() }
	tk.Equal(t, "interrupted", errors.Is(w.run(ctx, lockedText), context.Canceled), true)
	tk.Equal(t, "attempts", w.attempts, 1)
}

func TestALocksMessageHasTheCommandAndNoSecret(t *testing.T) {
	const unlock = "planton unlock --stack organization/demo/dev --backend-url "
	for url, want := range map[string]string{
		"s3://b?endpoint=http://h:1&region=r":      "it:\n  " + unlock + `"s3://b?endpoint=http://h:1&region=r"`,
		"file:///a@b":                              unlock + "file:///a@b",
		"postgres://me:hunter2@h/db":               "credentials added:\n  " + unlock + "postgres://h/db",
		"postgres://h/db?password=hunter2&table=t": "password added:\n  " + unlock + `"postgres://h/db?table=t"`,
		"https://api.example":                      `planton pulumi cancel --stack dev -f "my app.yaml" --back`,
	} {
		w := newWaiter(0, url)
		err := w.run(t.Context(), lockedText)
		_, isPulumis := err.(*exec.ExitError) //nolint:errorlint // only one that is not wrapped gives its exit code
		tk.Equal(t, "the error is Pulumi's", isPulumis, true)
		tk.Contains(t, w.said.String(), want, "created by a@b")
		tk.Lacks(t, w.said.String(), "hunter2", "`pulumi cancel`")
	}
	w := newWaiter(time.Nanosecond, "file:///state")
	w.waitingSince = time.Now().Add(-time.Second)
	tk.Is(t, w.run(t.Context(), lockedText), fault.ErrConflict, "still locked", unlock+"file:///state")
}
