package tofu

import (
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// lockFlags has a plan that leaves the backend take no lock, which is a file there, unless it is to wait for one.
func (x *execution) lockFlags() []string {
	switch {
	case x.task.LockTimeout > 0:
		return []string{"-lock-timeout=" + x.task.LockTimeout.String()}
	case x.task.LeavesBackend():
		return []string{"-lock=false"}
	}
	return nil
}

// lockInfo matches the tool's complaint about another run's lock: plain, in colour, or as JSON.
var lockInfo = regexp.MustCompile(`(?s)Error acquiring the state lock.*?Lock Info:.*?ID: +([\w.-]*)`)

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	const enough = 16 << 10
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-enough):]
	return len(p), nil
}

// explainLock returns failure as it is, unless the tool has complained of a lock. Its advice names no way to clear one.
func (x *execution) explainLock(failure error, complaints []byte) error {
	match := lockInfo.FindSubmatch(complaints)
	if match == nil {
		return failure
	}
	return x.task.Locked(x.engine.report, failure, "the state at "+x.backend.String(), x.unlockAdvice(string(match[1])))
}

func (x *execution) unlockAdvice(id string) string {
	if _, isLocal := x.backend.File(); isLocal {
		return "The lock of a local state ends with the process that holds it"
	}
	words, lacks := x.unlockCommand()
	if id != "" {
		words = append(words, id)
	}
	command := engine.CommandLine(words...)
	if name := os.Getenv(workspaceVariable); name != "" {
		command = workspaceVariable + "=" + engine.CommandLine(name) + " " + command
	}
	return engine.UnlockAdvice(command, lacks)
}

// unlockCommand needs no manifest, if a URL can say where the state is. What may be secret is left for the user to add.
func (x *execution) unlockCommand() (words []string, lacks string) {
	url, hasURL := x.backend.Shareable()
	if !hasURL {
		words = slices.Concat([]string{"planton", string(x.cli.Tool), "force-unlock"}, x.task.InputFlags())
		if x.backend.Type != "" || x.backend.HasGiven() {
			lacks = "this run's flags for the backend"
		}
		return words, lacks
	}
	keyFlag := "--backend-key"
	if strings.HasSuffix(x.backend.Key, ".tfstate") {
		keyFlag = "--stack"
	}
	words = []string{"planton", "unlock", keyFlag, x.backend.Key, "--backend-url", url}
	if x.cli.Tool == contract.TerraformTool {
		words = append(words, "--provisioner", string(x.cli.Tool))
	}
	if x.backend.HasGiven() {
		lacks = "this run's --backend-config"
	}
	return words, lacks
}
