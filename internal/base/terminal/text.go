// Package terminal makes text safe to show on a terminal or in a job's log, measures it, and shows progress.
package terminal

import (
	"regexp"
	"strings"
	"sync"
	"unicode"

	"github.com/clipperhouse/displaywidth"
)

// Printable removes control characters, so that a server's or a file's text cannot drive the terminal.
func Printable(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' {
			return ' '
		}
		return r
	}, s)
}

// Invisible reports whether r acts on the text around it: it is a control, breaks the line, or turns its direction.
func Invisible(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Line returns s as one line of plain text.
func Line(s string) string {
	return strings.Map(func(r rune) rune {
		if Invisible(r) {
			return ' '
		}
		return r
	}, s)
}

// escapeSequence matches those that set a colour, move the cursor, or give a title or a link.
var escapeSequence = lazily(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]*(\a|\x1b\\))`)

// Lines returns what a program has printed as lines of plain text, with its tabs. A carriage return ends a line.
func Lines(output string) (lines []string) {
	if strings.Contains(output, "\x1b") {
		output = escapeSequence().ReplaceAllString(output, "")
	}
	for line := range strings.Lines(output) {
		for rewritten := range strings.SplitSeq(strings.Trim(line, "\r\n"), "\r") {
			cells := strings.Split(rewritten, "\t")
			for i, cell := range cells {
				cells[i] = Line(cell)
			}
			lines = append(lines, strings.Join(cells, "\t"))
		}
	}
	return lines
}

// unseen matches the characters that a runner may pass over when it compares text.
const unseen = `[\p{Cf}\p{M}]*`

var (
	// GitHub's runner obeys "::name::" at the start of a line, after any spaces.
	leadingCommand = lazily(`(?m)^([\t\p{Z}\p{Cf}\p{M}]*:)(` + unseen + `:)`)
	// It obeys "##[name]" anywhere in a line, as Azure's does "##vso[name]".
	inlineCommand = lazily(`(#` + unseen + `#)(` + unseen + `(?:vso)?\[)`)
)

// Inert puts a space into whatever a CI runner would take for a command in plain text. It does so outside CI too,
// since a container may not be told where its output goes. GitLab's markers need control characters.
func Inert(text string) string {
	if strings.Contains(text, ":") {
		text = leadingCommand().ReplaceAllString(text, "$1 $2")
	}
	if strings.Contains(text, "#") {
		text = inlineCommand().ReplaceAllString(text, "$1 $2")
	}
	return text
}

// lazily keeps a pattern out of the program's start-up time.
func lazily(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// Width returns how many columns a line takes.
func Width(line string) int { return displaywidth.String(line) }

// Pad adds spaces to a line until it takes width columns.
func Pad(line string, width int) string { return line + strings.Repeat(" ", max(width-Width(line), 0)) }

// Cut shortens a line to width columns, and shows that it did if there is room.
func Cut(line string, width int) string {
	tail := "..."
	if width <= len(tail) {
		tail = ""
	}
	return displaywidth.TruncateString(line, max(width, 0), tail)
}
