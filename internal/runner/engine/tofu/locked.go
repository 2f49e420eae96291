package tofu

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// lockFlags has a plan that leaves the backend take no lock, which is a file there, unless it is to wait for one.
func (x *execution) lockFlags() []string {
	switch {
	case x.task.LockTimeout > 0:
		return []string{lockTimeoutFlag + x.task.LockTimeout.String()}
	case x.task.LeavesBackend():
		return []string{"-lock=false"}
	}
	return nil
}

// lockInfo matches the tool's complaint about another run's lock: plain, in colour, or as JSON.
var lockInfo = regexp.MustCompile(`(?s)Error acquiring the state lock.*?Lock Info:.*?ID: +([\w.-]*)`)

// lockHolder matches who has taken that lock, and when.
var lockHolder = regexp.MustCompile(`(?s)Lock Info:.*?Who: +([^\s\\]+).*?Created: +([\d-]+ [\d:]+)`)

// lostLock matches the complaint about a lock that went between the tool's try to write it and its read of it.
// The tool does not wait then, whatever its -lock-timeout.
var lostLock = regexp.MustCompile(`(?s)Error acquiring the state lock.*PreconditionFailed.*NoSuchKey`)

const (
	lockTimeoutFlag = "-lock-timeout="
	lockPause       = 500 * time.Millisecond
)

// withTimeLeft shortens the wait in a command line. planton's flag comes first, and one of the user's still wins.
func withTimeLeft(args []string, left time.Duration) []string {
	args = slices.Clone(args)
	if i := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, lockTimeoutFlag) }); i >= 0 {
		args[i] = lockTimeoutFlag + max(0, left).Round(time.Millisecond).String()
	}
	return args
}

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
	lock := engine.Lock{State: "the state at " + x.backend.String()}
	if lostLock.Match(complaints) {
		lock.Advice = "That run has just released it: try again"
		return x.task.Locked(x.engine.report, failure, lock)
	}
	match := lockInfo.FindSubmatch(complaints)
	if match == nil {
		return failure
	}
	lock.Advice = x.unlockAdvice(string(match[1]))
	if holder := lockHolder.FindSubmatch(complaints); holder != nil {
		lock.Holder = string(holder[1])
		lock.Since, _ = time.Parse(time.DateTime, string(holder[2])) // it is in UTC, or else left out
	}
	return x.task.Locked(x.engine.report, failure, lock)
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
	words = []string{"planton", "unlock", keyFlag(x.backend.Key), x.backend.Key, "--backend-url", url}
	if x.cli.Tool == contract.TerraformTool {
		words = append(words, "--provisioner", string(x.cli.Tool))
	}
	if x.backend.HasGiven() {
		lacks = "this run's --backend-config"
	}
	return words, lacks
}

// keyFlag returns the one that names a state to a command with no manifest.
func keyFlag(key string) string {
	if strings.HasSuffix(key, engine.KeySuffix) {
		return "--stack"
	}
	return "--backend-key"
}
