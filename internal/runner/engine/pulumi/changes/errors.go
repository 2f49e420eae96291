package changes

import (
	"regexp"
	"slices"
	"strings"
)

type diagnostic struct{ URN, Message, Severity string }

// markup is how an event holds colours.
var markup = regexp.MustCompile(`<\{%.*?%\}>`)

// verdicts only say that there was another error.
var verdicts = []string{"update failed", "preview failed"}

func (l *Log) noteError(d diagnostic) {
	message := strings.TrimSpace(markup.ReplaceAllString(d.Message, ""))
	if d.Severity != "error" || slices.Contains(verdicts, message) {
		return
	}
	if parts := strings.SplitN(d.URN, "::", 4); len(parts) == 4 && parts[2] != stackType {
		message = parts[3] + ": " + message
	}
	if !slices.Contains(l.Errors, message) {
		l.Errors = append(l.Errors, message)
	}
}
