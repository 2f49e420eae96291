package board

import (
	"fmt"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/terminal"
	"github.com/planton-mirror/planton-mirror/internal/runner/outcome"
)

// group is a title, and the lines that are printed in one piece below it.
type group struct {
	title  string
	colour colour
	// body is whole lines, which are already safe to print.
	body string
	open bool
}

func (b *Board) group(g group) string {
	title := line(g.title)
	if g.body == "" {
		return b.painted(g.colour, title)
	}
	// GitHub has no group that starts open.
	if b.host == gitHub && !g.open {
		return "::group::" + strings.ReplaceAll(title, "%", "%25") + g.body + "::endgroup::\n"
	}
	if b.host == gitLab {
		return b.section(title, g)
	}
	return b.painted(g.colour, title) + g.body + "\n"
}

// section is GitLab's group. Its name must be the only one in a job, which may run planton several times.
func (b *Board) section(title string, g group) string {
	const marker = "\x1b[0Ksection_%s:%d:%s\r\x1b[0K"
	b.groups++
	now := b.now()
	name := fmt.Sprintf("planton_%d_%d", now.UnixMilli(), b.groups)
	start := fmt.Sprintf(marker, "start", now.Unix(), fmt.Sprintf("%s[collapsed=%t]", name, !g.open))
	end := fmt.Sprintf(marker, "end", now.Unix(), name)
	return start + title + g.body + end + "\n"
}

// colour is the parameter of the escape sequence that sets one.
type colour string

const (
	bold   colour = "1"
	faint  colour = "2"
	red    colour = "1;31"
	green  colour = "1;32"
	yellow colour = "1;33"
)

var colours = map[outcome.Status]colour{
	outcome.Changed:     green,
	outcome.Waiting:     yellow,
	outcome.Interrupted: yellow,
	outcome.Failed:      red,
}

// painted colours a line, which may have its line break.
func (b *Board) painted(c colour, text string) string {
	words := strings.TrimSuffix(text, "\n")
	if !b.colour || c == "" || words == "" {
		return text
	}
	return "\x1b[" + string(c) + "m" + words + "\x1b[0m" + text[len(words):]
}

// plain returns text on one line, such that neither a terminal nor a CI runner acts on it.
func plain(text string) string { return terminal.Inert(terminal.Line(text)) }

func line(text string) string { return plain(text) + "\n" }

// lines is line for what a tool has printed, with a prefix before each.
func lines(prefix, output string) string {
	var text strings.Builder
	for _, each := range terminal.Lines(output) {
		text.WriteString(terminal.Inert(prefix+each) + "\n")
	}
	return text.String()
}
