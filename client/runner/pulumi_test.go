//go:build unix

package runner_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/client/runner"
	"github.com/planton-mirror/planton-mirror/internal/base/mask"
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

// TestMain lets the test binary play the Pulumi CLI, for a stack that exists.
// It prints its arguments and its input, which the real one passes to the program.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) != "pulumi" {
		os.Exit(m.Run())
	}
	args := strings.Join(os.Args[1:], " ")
	switch {
	case args == "version":
		fmt.Println("v3.277.0")
	case strings.HasPrefix(args, "stack export"):
		fmt.Println(`{"version": 3}`)
	case args == "stack output --stack dev --json":
		fmt.Println(`{"edit_key": "from-the-state"}`)
	default:
		path := os.Getenv("IAC_INPUT_YAML_FILE")
		input, _ := os.ReadFile(path) // some operations have none
		fmt.Printf("%s\n%s\n%s\n", args, path, input)
	}
}

// run returns the lines that an operation prints.
func run(t *testing.T, op runner.Operation, adjust func(*runner.Job)) []string {
	c, job := newClient(t)
	tk.OK(t, os.Symlink(tk.Must(os.Executable()), filepath.Join(os.Getenv("PATH"), "pulumi")))
	var out strings.Builder
	job.Stack = "dev"
	job.Stdout = &out
	adjust(&job)
	tk.OK(t, runner.Run(t.Context(), c, op, job))
	return strings.Split(out.String(), "\n")
}

func TestEachOperationIsItsOwnCommand(t *testing.T) {
	for op, want := range map[runner.Operation]string{
		runner.Plan:    "preview",
		runner.Apply:   "up",
		runner.Refresh: "refresh",
		runner.Destroy: "destroy",
		runner.Remove:  "stack rm",
		runner.Cancel:  "cancel",
		runner.Outputs: "stack output",
		runner.Init:    "", // the stack exists
	} {
		t.Run(string(op), func(t *testing.T) {
			printed := run(t, op, func(job *runner.Job) { job.Args = []string{"--show-secrets"} })
			command, _, _ := strings.Cut(printed[0], " --stack dev")
			tk.Equal(t, "the command", command, want)
		})
	}
}

func TestTheInputIsOnDiskOnlyDuringTheRun(t *testing.T) {
	for _, keep := range []bool{false, true} {
		t.Run(fmt.Sprint("KeepInput is ", keep), func(t *testing.T) {
			printed := run(t, runner.Plan, func(job *runner.Job) { job.KeepInput = keep })
			tk.Contains(t, printed[2], `"directory":"/srv"`)
			tk.Equal(t, "it is there afterwards", machine.Exists(printed[1]), keep)
		})
	}
}

func TestAnApplyPrintsNothingSensitive(t *testing.T) {
	printed := run(t, runner.Apply, func(job *runner.Job) { job.Set = []string{"spec.password=from-the-manifest"} })
	tk.Contains(t, printed[0], "--suppress-outputs")
	tk.Contains(t, printed[2], mask.Text)
	tk.Contains(t, printed[4], mask.Text)
	tk.Lacks(t, strings.Join(printed, "\n"), "from-the-manifest", "from-the-state")
}
