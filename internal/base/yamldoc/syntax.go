package yamldoc

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

var (
	yamlMessage    = regexp.MustCompile(`^yaml: (?:line (\d+): )?(.*)`)
	unknownAnchor  = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
	conflictMarker = regexp.MustCompile(`(?m)^(?:(?:<{7}|>{7}|\|{7})(?: |$)|={7}$)`)
)

// syntaxError rewords the parser's error, which for a tab is about tokens.
func syntaxError(name string, data []byte, err error) error {
	if marker := conflictMarker.FindIndex(data); marker != nil {
		at := Position{name, bytes.Count(data[:marker[0]], []byte("\n")) + 1}
		return fault.Invalid("%s: this line is a git conflict marker; resolve the conflict, and remove its markers", at)
	}
	parts := yamlMessage.FindStringSubmatch(err.Error())
	if parts == nil {
		return fault.Invalid("%s: %w", name, err)
	}
	reported, _ := strconv.Atoi(parts[1]) // zero if the parser names no line
	message := parts[2]
	if anchor := unknownAnchor.FindStringSubmatch(message); anchor != nil {
		// The name is left out: it may be a password that starts with a star.
		before, _, _ := bytes.Cut(data, []byte("*"+anchor[1]))
		at := Position{name, bytes.Count(before, []byte("\n")) + 1}
		return fault.Invalid("%s: this alias has no anchor; if the * is part of the value, quote it", at)
	}
	for i, line := range bytes.Split(data, []byte("\n")) {
		at := Position{name, i + 1}
		if advice := pastingMistake(line, at.Line-reported, message); advice != "" {
			return fault.Invalid("%s: %s", at, advice)
		}
	}
	return fault.Invalid("%s: this is not valid YAML: %s", Position{name, max(reported, 1)}, message)
}

// pastingMistake describes what is wrong with a line, if that can have caused the parser's message.
// linesAfter is how far it is after the line that the parser names, which may be a little early.
func pastingMistake(line []byte, linesAfter int, message string) string {
	inReach := linesAfter <= 2
	tabIsSuspect := linesAfter >= 0 && (inReach || strings.Contains(message, "tab"))
	switch {
	case tabIsSuspect && bytes.HasPrefix(bytes.TrimLeft(line, " -"), []byte("\t")):
		return "this line is indented with a tab; YAML needs spaces"
	case inReach && bytes.HasPrefix(line, []byte("```")):
		return "this line is a Markdown fence; remove it"
	case inReach && bytes.ContainsRune(line, '\u00A0'):
		return "this line has a non-breaking space, as text from a web page may; replace it with a space"
	}
	return ""
}
