package engine

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/mask"
	"github.com/planton-mirror/planton-mirror/internal/runner/report"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestACauseIsMaskedAndShort(t *testing.T) {
	task := Task{SecretValues: mask.New([]string{"hunter2"})}
	failure := &exec.ExitError{}
	lines := []string{"\x1b[31mbad\x1b[0m hunter2\n\n2", strings.Repeat("x", 297) + "hunter2", "4", "5", "6"}
	task.NoteCause(failure, lines)
	tk.Equal(t, "with no list of changes", CauseOf(failure), "")
	task.ListChanges = true
	task.NoteCause(failure, lines)
	tk.Equal(t, "the cause", CauseOf(failure), "bad [secret]\n2\n"+strings.Repeat("x", 297)+"[se...\n4\n5")
	tk.Equal(t, "of another program", CauseOf(fmt.Errorf("git: %w", failure)), "")
}

func TestALockIsACauseWithItsHolder(t *testing.T) {
	failure := &exec.ExitError{}
	lock := Lock{State: "the stack a", Holder: "me@ci", Since: time.Now().Add(-3 * time.Hour), Advice: "Unlock it"}
	tk.Equal(t, "the error", Task{}.Locked(report.Reporter{}, failure, lock), error(failure))
	tk.Contains(t, CauseOf(failure), "locked the stack a", "me@ci took the lock 3h0m", "ago. Unlock it")
}
