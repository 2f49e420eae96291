package outcome

import (
	"fmt"
	"io"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/terminal"
)

// WriteTable writes the summary that ends a run: a row for each resource, the reasons, and a line of totals.
// In a large run, those that were left as they were are only counted.
func (r Run) WriteTable(w io.Writer) error {
	d := r.digest()
	var text strings.Builder
	if len(r.Resources) > 0 {
		text.WriteString(columns(d.cells(wordings[r.Operation])) + "\n")
	}
	for _, c := range d.causes {
		text.WriteString(c.title(terminal.Line) + "\n")
		for _, line := range terminal.Lines(c.reason) {
			text.WriteString(strings.TrimRight("  "+strings.ReplaceAll(line, "\t", "    "), " ") + "\n")
		}
		text.WriteString("\n")
	}
	if d.unexplained > 0 {
		fmt.Fprintf(&text, "The reasons for %d more are left out; --json has them all.\n\n", d.unexplained)
	}
	text.WriteString(r.headline() + ". " + r.totals() + "\n")
	_, err := io.WriteString(w, terminal.Inert(text.String()))
	return err
}

type row [4]string

func (d digest) cells(words wording) []row {
	rows := []row{{"RESOURCE", "STATUS", "CHANGES", "TIME"}}
	for _, r := range d.rows {
		label := terminal.Inert(terminal.Line(r.Label))
		rows = append(rows, row{label, words.status(r.Status), words.counts(r.Changes), r.took()})
	}
	for _, status := range statuses {
		if d.folded[status] > 0 {
			rows = append(rows, row{d.foldedName(status), words.status(status)})
		}
	}
	return rows
}

// columns lines rows up by the width that they take on a screen, which text/tabwriter does not know.
func columns(rows []row) string {
	// One very long cell pushes only its own row out of line.
	const widest = 72
	var widths [len(row{})]int
	for _, cells := range rows {
		for i, cell := range cells {
			if width := terminal.Width(cell); width <= widest {
				widths[i] = max(widths[i], width)
			}
		}
	}
	var text strings.Builder
	for _, cells := range rows {
		for i, cell := range cells {
			cells[i] = terminal.Pad(cell, widths[i])
		}
		text.WriteString(strings.TrimRight(strings.Join(cells[:], "  "), " ") + "\n")
	}
	return text.String()
}
