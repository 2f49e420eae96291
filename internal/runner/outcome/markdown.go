package outcome

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
)

// These are in bytes, which are never fewer than characters. The steps get what the other parts leave.
const (
	// markdownRoom is below GitHub's 65,536 by enough for what is said to be left out, and for a pipeline's own words.
	markdownRoom = 62_000
	lossesRoom   = 12_000
	tableRoom    = 20_000
	causesRoom   = 14_000
	// stepsRoom and reasonRoom are for one resource, so that it cannot crowd out the others.
	stepsRoom  = 10_000
	reasonRoom = 3_000
)

// WriteMarkdown writes a summary that fits in a comment on a pull request. It says what it has left out.
func (r Run) WriteMarkdown(w io.Writer) error {
	words := wordings[r.Operation]
	if len(r.Resources) == 0 && r.Error != "" {
		_, err := io.WriteString(w, "### "+words.title+" failed\n\n"+fenced("text", reasonLines(r.Error, causesRoom)))
		return err
	}
	d := r.digest()
	p := &page{}
	p.text.WriteString("### " + r.headline() + "\n\n" + strings.ReplaceAll(r.totals(), "<", "&lt;") + "\n\n")
	p.losses(words, r.Resources)
	p.table(words, d)
	p.causes(d)
	p.steps(words, r.Resources)
	if len(p.leftOut) > 0 {
		fmt.Fprintf(&p.text, "_Left out for length: %s. `--json` has them all._\n", strings.Join(p.leftOut, ", "))
	}
	_, err := io.WriteString(w, strings.TrimRight(p.text.String(), "\n")+"\n")
	return err
}

// page is a summary that is being written.
type page struct {
	text    strings.Builder
	leftOut []string
}

// fitting joins as many of the first pieces as fit in room, and counts the rest.
func fitting(pieces []string, room int) (text string, rest int) {
	for i, piece := range pieces {
		room -= len(piece)
		if room < 0 {
			return strings.Join(pieces[:i], ""), len(pieces) - i
		}
	}
	return strings.Join(pieces, ""), 0
}

func loses(step engine.Step) bool {
	return step.Action == engine.Delete || step.Action == engine.Replace
}

func (r Resource) loses() bool { return slices.ContainsFunc(r.Changes.Steps, loses) }

// urgentFirst puts failures first, and then deletions and replacements, so that they are the last to be left out.
func urgentFirst(resources []Resource) []Resource {
	rank := func(r Resource) int {
		switch {
		case r.Status == Failed || r.Status == Interrupted:
			return 0
		case r.loses():
			return 1
		case r.Status == Changed:
			return 2
		}
		return 3
	}
	byRank := func(a, b Resource) int { return cmp.Compare(rank(a), rank(b)) }
	return slices.SortedStableFunc(slices.Values(resources), byRank)
}

func (p *page) losses(words wording, resources []Resource) {
	const most = 25
	var items []string
	for _, r := range resources {
		for _, step := range r.Changes.Steps {
			if loses(step) {
				what := code(step.Type+" "+step.Name) + " in " + code(r.Label)
				items = append(items, fmt.Sprintf("> - **%s** %s\n", words.actions[step.Action], what))
			}
		}
	}
	if len(items) == 0 {
		return
	}
	shown := min(len(items), most)
	list, rest := fitting(items[:shown], lossesRoom)
	fmt.Fprintf(&p.text, "> [!WARNING]\n> **%s:**\n%s", words.losses, list)
	if more := len(items) - shown + rest; more > 0 {
		fmt.Fprintf(&p.text, "> - and **%d more**\n", more)
	}
	p.text.WriteString("\n")
}

func (p *page) table(words wording, d digest) {
	if len(d.rows) == 0 && len(d.folded) == 0 {
		return
	}
	var rows []string
	for _, r := range urgentFirst(d.rows) {
		status := strongIf(r.Status == Failed || r.Status == Interrupted, words.status(r.Status))
		counts := strongIf(r.loses(), words.counts(r.Changes))
		took := strings.ReplaceAll(r.took(), "<", "&lt;")
		rows = append(rows, fmt.Sprintf("| %s | %s | %s | %s |\n", cell(r.Label), status, counts, took))
	}
	body, rest := fitting(rows, tableRoom)
	p.text.WriteString("| Resource | Status | Changes | Time |\n|---|---|---|--:|\n" + body)
	for _, status := range statuses {
		if d.folded[status] > 0 {
			fmt.Fprintf(&p.text, "| %s | %s |  |  |\n", d.foldedName(status), words.status(status))
		}
	}
	p.text.WriteString("\n")
	if rest > 0 {
		p.leftOut = append(p.leftOut, counted(rest, "row")+" of the table")
	}
}

func (p *page) causes(d digest) {
	var blocks []string
	for _, c := range d.causes {
		blocks = append(blocks, c.title(code)+"\n\n"+fenced("text", reasonLines(c.reason, reasonRoom))+"\n")
	}
	text, rest := fitting(blocks, causesRoom)
	p.text.WriteString(text)
	unexplained := d.unexplained
	for _, c := range d.causes[len(d.causes)-rest:] {
		unexplained += len(c.labels)
	}
	if unexplained > 0 {
		p.leftOut = append(p.leftOut, "the reasons for "+counted(unexplained, "resource"))
	}
}
