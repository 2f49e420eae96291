package tofu

import (
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/mask"
)

// errorLines returns the tool's errors, each paragraph as one line, without the source that they quote.
func errorLines(complaints string) (lines []string) {
	continues := false
	for line := range strings.Lines(mask.Uncoloured(complaints)) {
		line = strings.TrimRight(strings.TrimPrefix(strings.TrimLeft(line, "╷╵"), "│ "), "│ \r\n")
		isStart := strings.HasPrefix(line, "Error: ")
		isText := line != "" && !strings.HasPrefix(line, "  ")
		switch {
		case isStart:
			lines = append(lines, line)
		case len(lines) == 0:
		case strings.HasPrefix(line, "  with "):
			lines[len(lines)-1] += ", " + strings.Trim(line, " ,")
		case isText && continues:
			lines[len(lines)-1] += " " + strings.TrimSpace(line)
		case isText:
			lines = append(lines, line)
		}
		continues = isText && !isStart
	}
	return lines
}

// noteCause masks before lines are joined and after, since a secret may have several or be wrapped.
func (x *execution) noteCause(failure error, complaints []byte) {
	masker := mask.New(x.credentials.Secrets)
	lines := errorLines(x.task.SecretValues.String(masker.String(string(complaints))))
	for i, line := range lines {
		lines[i] = masker.String(line)
	}
	x.task.NoteCause(failure, lines)
}
