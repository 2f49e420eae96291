package engine

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/pins"
	"github.com/planton-mirror/planton-mirror/internal/runner/report"
)

// CommandLine returns words as a shell reads them back.
func CommandLine(words ...string) string {
	var quoted []string
	for _, word := range words {
		quoted = append(quoted, pins.ShellWord(word))
	}
	return strings.Join(quoted, " ")
}

// InputFlags name the task's manifest and module to another command.
func (t Task) InputFlags() []string {
	flags := []string{"-f", cmp.Or(t.ManifestPath, "MANIFEST")}
	if t.ModuleDir != "" {
		flags = append(flags, "--module-dir", t.ModuleDir)
	}
	return flags
}

// Lock is another run's hold on a state.
type Lock struct {
	// State names it for a sentence, and Advice says how to release it.
	State, Advice string
	// Holder and Since are zero if the tool does not tell.
	Holder string
	Since  time.Time
}

func (l Lock) explain() string {
	if l.Holder == "" || l.Since.IsZero() {
		return l.Advice
	}
	age := max(0, time.Since(l.Since)).Round(time.Second)
	return fmt.Sprintf("%s took the lock %s ago. %s", l.Holder, age, l.Advice)
}

// Locked ends a run whose tool has failed for another run's lock, with advice on releasing that.
// A run that did not ask to wait keeps the tool's own error, and so its exit code.
func (t Task) Locked(to report.Reporter, failure error, lock Lock) error {
	if t.LockTimeout > 0 {
		const format = "%s is still locked after %s. %s"
		return fault.New(fault.ErrConflict, format, lock.State, t.LockTimeout, lock.explain())
	}
	const format = "Another run has locked %s, and --lock-timeout would wait for it. %s"
	cause := fmt.Sprintf(format, lock.State, lock.explain())
	to.Notice(cause)
	setCause(failure, cause)
	return failure
}

// UnlockAdvice gives a command a line of its own, to be copied. lacks, unless empty, is what must be added to it.
func UnlockAdvice(command, lacks string) string {
	if lacks != "" {
		lacks = ", with " + lacks + " added"
	}
	return "If the run that holds the lock has died, this releases it" + lacks + ":\n  " + command
}
