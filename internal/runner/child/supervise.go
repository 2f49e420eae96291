package child

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"github.com/planton-mirror/planton-mirror/internal/base/interrupts"
)

// Supervise runs a tool so that it hears of each interrupt exactly once. An engine
// takes the first as "stop safely", and a second as "stop now, whatever is lost".
// If the tool fails, the error is its own [exec.ExitError], not wrapped.
func Supervise(ctx context.Context, tool string, cmd *exec.Cmd) error {
	stops, stopWatching := interrupts.Watch(ctx)
	defer stopWatching()
	if err := ctx.Err(); err != nil {
		return err
	}
	// On a terminal the tool shares our process group, which it needs to read the
	// keyboard, and so gets Ctrl-C by itself. Anywhere else it hears only from us.
	isDetached := ctx.Value(detachedKey{}) != nil
	sharesTerminal := !isDetached && inForeground()
	if isDetached {
		detach(cmd)
	} else if !sharesTerminal {
		Isolate(cmd)
	}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("start %s: %w", tool, err)
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	isStopping := false
	for {
		select {
		case err := <-exited:
			return err
		case stop := <-stops:
			alreadyHeard := sharesTerminal && stop.Signal == os.Interrupt
			// A terminal that closes may hang up twice, and nobody means a second stop by that.
			isEcho := isStopping && stop.Signal == syscall.SIGHUP
			if !alreadyHeard && !isEcho {
				Interrupt(cmd.Process)
			}
			isStopping = true
		}
	}
}

type detachedKey struct{}

// Detached returns a context in which tools have no terminal. One that closes would kill them before they had saved.
func Detached(ctx context.Context) context.Context {
	return context.WithValue(ctx, detachedKey{}, true)
}
