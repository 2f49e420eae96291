package board

import (
	"fmt"
	"io"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/terminal"
	"github.com/planton-mirror/planton-mirror/internal/runner/outcome"
)

// Between frames the cursor rests on an empty line above the live view, and the view is erased from there down.
// That needs no count of its rows, which a resize changes on some terminals and not on others.
// The cursor is never hidden, and each frame is one write that puts back what it changes.
const (
	// eraseView starts in the second column: tmux saves the screen to its history if it is erased from the corner.
	eraseView = "\r \x1b[J\r\x1b[K"
	// A terminal may think a character wider than we do. Without wrapping, that cannot add a row.
	wrapOff, wrapOn = "\x1b[?7l", "\x1b[?7h"
	cursorUp        = "\r\x1b[%dA"
)

// live reports whether there is a live view.
func (b *Board) live() bool { return b.size != nil && b.run != nil && !b.interrupted }

// show prints whole lines, if there are any, and brings the live view below them up to date.
func (b *Board) show(text string) {
	frame := b.frame()
	if text == "" && frame == b.drawn {
		return
	}
	if text != "" {
		b.spoke = b.now()
	}
	if b.drawn != "" {
		text = eraseView + text
	}
	b.drawn = frame
	_, _ = io.WriteString(b.out, text+frame) // a stream that fails has nobody to tell
}

// frame returns what draws the live view, and leaves the cursor where it was.
func (b *Board) frame() string {
	if !b.live() {
		return ""
	}
	width, height := b.size()
	// With half of the window, what was printed last stays in sight. Some terminals wrap at the last column.
	rows := b.view(width-1, height/2)
	if len(rows) == 0 {
		return ""
	}
	return wrapOff + "\r\n" + strings.Join(rows, "\r\n") + fmt.Sprintf(cursorUp, len(rows)) + wrapOn
}

// view returns at most height rows: the running resources, the downloads, and the counts.
func (b *Board) view(width, height int) []string {
	if width < 1 || height < 1 {
		return nil
	}
	room := height - 1
	downloads := b.run.downloads
	downloads = downloads[:min(len(downloads), max(room-len(b.run.running), room/3))]
	room -= len(downloads)

	rows := b.resourceRows(width, room)
	for _, d := range downloads {
		rows = append(rows, terminal.Cut(terminal.ProgressLine(d.what, d.done, d.total), width))
	}
	return append(rows, b.painted(bold, terminal.Cut(b.run.counts(), width)))
}

// resourceRows shows those that have run the longest, if there is not room for all.
func (b *Board) resourceRows(width, room int) (rows []string) {
	if room < 1 {
		return nil
	}
	shown := b.run.running
	if len(shown) > room {
		shown = shown[:room-1]
	}
	labelWidth := 0
	for _, l := range shown {
		labelWidth = max(labelWidth, terminal.Width(plain(l.label)))
	}
	const timeWidth = len("  10m00s  ")
	labelWidth = min(labelWidth, max(width*2/3, 1), max(width-timeWidth, 1))
	for _, l := range shown {
		label := terminal.Pad(terminal.Cut(plain(l.label), labelWidth), labelWidth)
		start := terminal.Cut(fmt.Sprintf("%s  %6s  ", label, outcome.Elapsed(b.now().Sub(l.started))), width)
		rows = append(rows, start+b.painted(faint, terminal.Cut(l.lastLine(), width-terminal.Width(start))))
	}
	if hidden := len(b.run.running) - len(shown); hidden > 0 {
		rows = append(rows, terminal.Cut(fmt.Sprintf("and %d more", hidden), width))
	}
	return rows
}

// counts is as "3 done (1 failed), 2 running, 5 queued".
func (r *run) counts() string {
	done := 0
	for _, n := range r.finished {
		done += n
	}
	var troubles []string
	for _, status := range []outcome.Status{outcome.Failed, outcome.Skipped} {
		if r.finished[status] > 0 {
			troubles = append(troubles, fmt.Sprintf("%d %s", r.finished[status], status))
		}
	}
	text := fmt.Sprintf("%d done", done)
	if len(troubles) > 0 {
		text += " (" + strings.Join(troubles, ", ") + ")"
	}
	return fmt.Sprintf("%s, %d running, %d queued", text, len(r.running), r.total-done-len(r.running))
}
