package pulumi

import (
	"bytes"
	"context"
	"io"
	"math/rand/v2"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/base/mask"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
)

// lockComplaint matches what Pulumi says when it cannot take a stack's lock, which it does before any work:
// in a self-managed backend, there too if the lock goes while Pulumi reads it, and in Pulumi Cloud.
var lockComplaint = regexp.MustCompile(`(?m)^(?:\x1b\[[0-9;]*m)*error: (?:\x1b\[[0-9;]*m)*` +
	`(?:could not create stack: )?(?:the stack is currently locked by \d+ lock|` +
	`blob \(key "[^"]*\.pulumi/locks/[^"]*"\) \(code=NotFound\)|` +
	`\[409\] Conflict: Another update is currently in progress)`)

// lockHolder matches who has taken a self-managed backend's lock, and when.
var lockHolder = regexp.MustCompile(`created by (.+) at (\d{4}-[\w:+-]+)`)

// errorLine matches any complaint. Those about a resource are in the event log instead.
var errorLine = regexp.MustCompile(`(?m)^error: .*`)

// pulumisAdvice names a program that a runner need not have, and a folder that it would have to run in.
var pulumisAdvice = regexp.MustCompile(" Either wait for the other process.*`pulumi cancel`\\.")

// lockWatch passes on what Pulumi writes to its standard error, and holds it back from a complaint about a lock on.
type lockWatch struct {
	to   io.Writer
	held []byte
}

func (w *lockWatch) Write(p []byte) (int, error) {
	passed := p
	if len(w.held) > 0 {
		passed = nil
	} else if at := lockComplaint.FindIndex(p); at != nil {
		passed = p[:at[0]]
	}
	w.held = append(w.held, p[len(passed):]...)
	if w.to == nil || len(passed) == 0 {
		return len(p), nil
	}
	_, err := w.to.Write(passed)
	return len(p), err
}

// release shows what was held back.
func (w *lockWatch) release(stderr io.Writer) {
	if stderr != nil && len(w.held) > 0 {
		_, _ = stderr.Write(pulumisAdvice.ReplaceAll(w.held, nil)) // a stream that fails has nobody to tell
	}
}

// The pauses between attempts double from the first to the longest.
const (
	firstPause   = 500 * time.Millisecond
	longestPause = 10 * time.Second
)

// patiently runs the commands that command makes until one finds the stack unlocked, or the task's time is up.
// isLocked says that none did. The user has then been told.
func (x *execution) patiently(ctx context.Context, command func() *exec.Cmd) (isLocked bool, _ error) {
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		cmd := command()
		complaints := &lockWatch{to: cmd.Stderr}
		var all bytes.Buffer
		cmd.Stderr = io.MultiWriter(&all, complaints)
		err := supervise(ctx, cmd)
		if err == nil || len(complaints.held) == 0 || ctx.Err() != nil {
			complaints.release(complaints.to)
			x.task.NoteCause(err, errorLine.FindAllString(mask.Uncoloured(all.String()), -1))
			return false, err
		}
		left := x.patienceLeft()
		if left <= 0 {
			_, stderr := x.task.Streams()
			complaints.release(stderr)
			return true, x.task.Locked(x.engine.report, err, x.lockIn(complaints.held))
		}
		// Two jobs that lock at the same moment both give way, and must not come back together.
		if err := clock.Sleep(ctx, min(pause/2+rand.N(pause), left)); err != nil {
			return false, err
		}
	}
}

// patienceLeft starts the wait when it is first called. All of a task's commands share it.
func (x *execution) patienceLeft() time.Duration {
	if x.waitingSince.IsZero() && x.task.LockTimeout > 0 {
		x.waitingSince = time.Now()
		x.engine.report.Noticef("Another run has locked the stack %s: waiting up to %s", x.to.stack, x.task.LockTimeout)
	}
	return x.task.LockTimeout - time.Since(x.waitingSince)
}

func (x *execution) lockIn(complaint []byte) engine.Lock {
	lock := engine.Lock{State: "the stack " + x.to.stack.String(), Advice: x.unlockAdvice(complaint)}
	if holder := lockHolder.FindSubmatch(complaint); holder != nil {
		lock.Holder = string(holder[1])
		lock.Since, _ = time.Parse(time.RFC3339, string(holder[2])) // then it is left out
	}
	return lock
}

func (x *execution) unlockAdvice(complaint []byte) string {
	stack, in := x.to.stack, x.to.backend
	name := stack.InFull(in)
	if stack.Org == "" && bytes.Contains(complaint, []byte(".pulumi/locks/"+stack.Name+"/")) &&
		!bytes.Contains(complaint, []byte(name)) {
		name = stack.Name // the backend is from before stacks had projects
	}
	words := []string{"planton", "unlock", "--stack", name}
	if stack.Org == "" && !in.IsSelfManaged() {
		// Only Pulumi Cloud knows which organisation is meant.
		words = append([]string{"planton", "pulumi", "cancel", "--stack", stack.Name}, x.task.InputFlags()...)
	}
	url, lacking := in.Shareable()
	if url != "" {
		words = append(words, "--backend-url", url)
	}
	lacks := ""
	if len(lacking) > 0 {
		lacks = "the URL's " + strings.Join(lacking, " and ")
	}
	return engine.UnlockAdvice(engine.CommandLine(words...), lacks)
}
