//go:build unix

package child

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"testing"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

const actsAsTool = "TEST_ACTS_AS_TOOL"

// TestMain lets the test binary play a tool that stops safely when it is interrupted.
func TestMain(m *testing.M) {
	if os.Getenv(actsAsTool) == "" {
		os.Exit(m.Run())
	}
	interrupted := make(chan os.Signal, 1)
	signal.Notify(interrupted, os.Interrupt)
	fmt.Println("ready")
	<-interrupted
	os.Exit(7)
}

func tool() *exec.Cmd {
	cmd := exec.Command(tk.Must(os.Executable()))
	cmd.Env = Env(actsAsTool + "=1")
	return cmd
}

func TestTheEndOfTheContextInterruptsTheToolAndWaitsForIt(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cmd := tool()
	printed := bufio.NewReader(tk.Must(cmd.StdoutPipe()))
	go func() {
		_, _ = printed.ReadString('\n') // it is ready, or has gone
		cancel()
	}()
	err := Supervise(ctx, "the tool", cmd)
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		t.Fatalf("got %v, want the tool's own exit", err)
	}
	tk.Equal(t, "its code", exit.ExitCode(), 7)
}

func TestNoToolStartsAfterTheContextHasEnded(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	cmd := tool()
	tk.Is(t, Supervise(ctx, "the tool", cmd), context.Canceled)
	tk.Equal(t, "the process", cmd.Process, nil)
}

func TestAToolThatCannotStartIsNamed(t *testing.T) {
	tk.Is(t, Supervise(t.Context(), "the tool", exec.Command("/no/such/tool")), os.ErrNotExist, "start the tool")
}
