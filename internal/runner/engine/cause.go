package engine

import (
	"errors"
	"os/exec"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/mask"
)

// A summary has room for this much of a tool's complaint.
const (
	causeLines = 5
	causeWidth = 300
)

// NoteCause gives a tool's failure its first error lines, masked, if changes are listed. See [CauseOf].
func (t Task) NoteCause(failure error, lines []string) {
	if !t.ListChanges || len(lines) == 0 {
		return
	}
	var kept []string
	for line := range strings.Lines(t.SecretValues.String(mask.Uncoloured(strings.Join(lines, "\n")))) {
		runes := []rune(strings.TrimSpace(line))
		if len(runes) > causeWidth {
			runes = append(runes[:causeWidth], []rune("...")...)
		}
		if len(runes) > 0 && len(kept) < causeLines {
			kept = append(kept, string(runes))
		}
	}
	setCause(failure, strings.Join(kept, "\n"))
}

// setCause leaves the error the tool's own, since only that passes its exit code on.
func setCause(failure error, cause string) {
	if exit, isTools := errors.AsType[*exec.ExitError](failure); isTools {
		exit.Stderr = []byte(cause)
	}
}

// CauseOf returns why a tool has failed, in a few lines with no known secret. It is empty if only the log tells.
func CauseOf(failure error) string {
	exit, isTools := failure.(*exec.ExitError) //nolint:errorlint // a wrapped one may be any program's, and unmasked
	if !isTools {
		return ""
	}
	return string(exit.Stderr)
}
