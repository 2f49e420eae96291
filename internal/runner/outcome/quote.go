package outcome

import (
	"html"
	"regexp"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/terminal"
)

// Users' text goes into Markdown only as code. Backslashes would stop its formatting, but GitHub and GitLab
// look for mentions, references and links after they have rendered a page, everywhere but in code.

// plain returns a name on one line, and of a bounded length.
func plain(name string) string {
	const longest = 200
	return terminal.Inert(clipped(terminal.Line(name), longest))
}

// clipped keeps the first bytes of text, in whole characters.
func clipped(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "..."
}

// code returns a name as a code span.
func code(name string) string {
	text := plain(name)
	if strings.Contains(text, "`") || strings.TrimSpace(text) == "" {
		text = " " + text + " "
	}
	ticks := ticksAround(text, 1)
	return ticks + text + ticks
}

var pipe = regexp.MustCompile(`(\\*)\|`)

// cell is code for a table, where a pipe ends the cell even inside a span.
// Backslashes before one are doubled, or some parsers would pair the last with the one that escapes the pipe.
func cell(name string) string { return pipe.ReplaceAllString(code(name), `$1$1\|`) }

// htmlCode is code for a line of HTML, where Markdown's is not read.
func htmlCode(name string) string {
	return "<code>" + strings.ReplaceAll(html.EscapeString(plain(name)), "`", "&#96;") + "</code>"
}

// fenced returns whole lines as a block of code that none of them can end.
func fenced(language, lines string) string {
	ticks := ticksAround(lines, 3)
	return ticks + language + "\n" + lines + ticks + "\n"
}

// ticksAround returns more backticks than text has in a row.
func ticksAround(text string, least int) string {
	ticks := strings.Repeat("`", least)
	for strings.Contains(text, ticks) {
		ticks += "`"
	}
	return ticks
}

// reasonLines indents a reason, since GitLab obeys a line that starts with a slash.
func reasonLines(reason string, room int) string {
	const longestLine = 1000
	var lines []string
	for _, line := range terminal.Lines(reason) {
		lines = append(lines, " "+terminal.Inert(clipped(line, longestLine))+"\n")
	}
	text, rest := fitting(lines, room)
	if rest > 0 {
		text += " (and " + counted(rest, "more line") + ")\n"
	}
	return text
}

func strongIf(strong bool, text string) string {
	if !strong {
		return text
	}
	return "**" + text + "**"
}
