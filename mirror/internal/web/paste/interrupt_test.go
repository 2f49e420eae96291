//go:build unix

package paste_test

import (
	"os/exec"
	"strings"
	"syscall"
	"testing"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/mirror/internal/web/paste"
)

func TestAnInterruptedPromptRestoresEchoAndRunsNothing(t *testing.T) {
	// Like an interactive shell, this one outlives the interrupt. Its stty says what it is asked.
	const prelude = `trap : INT; stty() { echo "[stty $1]" >&2; }; `
	for _, name := range []string{"sh", "bash"} {
		for _, need := range []paste.Need{paste.Token, paste.AdminToken} {
			command := paste.Shell{Mirror: "http://mirror.test", Need: need}.Program("echo", "ran")
			shell := exec.CommandContext(t.Context(), tk.Need(t, name), "-c", prelude+command.String())
			var output tk.Log
			shell.Env = []string{}
			shell.Stdout = &output
			shell.Stderr = &output
			shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			keyboard := tk.Must(shell.StdinPipe())
			tk.OK(t, shell.Start())
			tk.Eventually(t, "echo is off", func() bool { return strings.Contains(output.String(), "[stty -echo]") })
			tk.OK(t, syscall.Kill(-shell.Process.Pid, syscall.SIGINT))
			tk.OK(t, keyboard.Close())
			_ = shell.Wait() // it fails, in each shell's own way
			tk.Contains(t, output.String(), "[stty echo]")
			tk.Lacks(t, output.String(), "ran")
		}
	}
}
