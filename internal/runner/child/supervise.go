package child

import (
	"context"
	"fmt"
	"os"
	"os/exec"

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
	sharesTerminal := inForeground()
	if !sharesTerminal {
		Isolate(cmd)
	}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("start %s: %w", tool, err)
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	for {
		select {
		case err := <-exited:
			return err
		case stop := <-stops:
			alreadyHeard := sharesTerminal && stop.Signal == os.Interrupt
			if !alreadyHeard {
				Interrupt(cmd.Process)
			}
		}
	}
}
