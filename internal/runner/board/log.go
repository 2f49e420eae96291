package board

import (
	"bytes"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/planton-mirror/planton-mirror/internal/base/terminal"
	"github.com/planton-mirror/planton-mirror/internal/runner/outcome"
)

// log is what has been said of a running resource and is not yet printed. The board's lock guards it.
type log struct {
	board   *Board
	label   string
	started time.Time

	held    []byte
	written time.Time
	// parts counts those that have been printed, because too much was held.
	parts int
}

// Write never fails: a tool must not be stopped halfway because nobody is reading.
func (l *log) Write(p []byte) (int, error) {
	b := l.board
	b.mu.Lock()
	defer b.mu.Unlock()
	l.held = append(l.held, p...)
	l.written = b.now()
	if b.interrupted && bytes.ContainsRune(p, '\n') {
		b.show(l.labelled(bytes.LastIndexByte(l.held, '\n') + 1))
	}
	for len(l.held) > b.logLimit {
		b.show(b.part(l))
	}
	return len(p), nil
}

// take returns the first n bytes that are held, and forgets them.
func (l *log) take(n int) string {
	taken := string(l.held[:n])
	l.held = l.held[n:]
	return taken
}

// labelled takes n bytes, and returns them with the label before each line.
func (l *log) labelled(n int) string { return lines("["+terminal.Line(l.label)+"] ", l.take(n)) }

// held takes all that the logs hold, with their labels.
func held(logs []*log) string {
	var text strings.Builder
	for _, l := range logs {
		text.WriteString(l.labelled(len(l.held)))
	}
	return text.String()
}

// part takes the start of a log that is over the limit.
func (b *Board) part(l *log) string {
	n := breakAt(l.held, b.logLimit)
	if b.interrupted {
		return l.labelled(n)
	}
	l.parts++
	title := fmt.Sprintf("%s: still running (part %d of its log)", l.label, l.parts)
	return b.group(group{title: title, colour: bold, body: lines("", l.take(n))})
}

// breakAt returns where to break text that is longer than limit: after a line, or else between characters.
func breakAt(text []byte, limit int) int {
	if i := bytes.LastIndexByte(text[:limit], '\n'); i >= 0 {
		return i + 1
	}
	for i := limit; i > max(limit-utf8.UTFMax, 0); i-- {
		if utf8.RuneStart(text[i]) {
			return i
		}
	}
	return limit
}

// ending takes the rest of a finished resource's log, and returns it with how the resource ended.
func (b *Board) ending(l *log, r outcome.Resource) string {
	g := group{
		title:  r.Label + ": " + r.Summary(b.run.op),
		colour: colours[r.Status],
		open:   r.Status == outcome.Failed || r.Status == outcome.Interrupted,
	}
	if b.interrupted {
		return l.labelled(len(l.held)) + b.group(g)
	}
	if l.parts > 0 {
		g.title += fmt.Sprintf(" (part %d of its log, the last)", l.parts+1)
	}
	output := l.take(len(l.held))
	if b.live() && r.Status == outcome.Unchanged && l.parts == 0 {
		return b.group(g)
	}
	g.body = lines("", output)
	if g.open {
		g.body += lines("", r.Reason)
	}
	return b.group(g)
}

// lastLine returns the latest line that has a word in it.
func (l *log) lastLine() string {
	const looked = 4096
	tail := l.held[max(len(l.held)-looked, 0):]
	recent := terminal.Lines(strings.ToValidUTF8(string(tail), ""))
	for i := len(recent) - 1; i >= 0; i-- {
		if words := strings.Fields(recent[i]); len(words) > 0 {
			return plain(strings.Join(words, " "))
		}
	}
	return ""
}
