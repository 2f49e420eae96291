package outdated

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/runner/locking"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tagorder"
)

// applyHolds marks the rows that an upgrade would leave, or move only part of the way, for a planton.yaml.
func applyHolds(ctx context.Context, p *project.Project, rows []Row) {
	if !slices.ContainsFunc(rows, func(row Row) bool { return row.Status == Outdated }) {
		return
	}
	holds, err := locking.Holds(ctx, p)
	if err != nil {
		p.Report.Noticef("What the repository's settings hold is not known: %v", err)
		return
	}
	for i, row := range rows {
		if row.Status == Outdated {
			rows[i] = row.under(holds)
		}
	}
}

func (row Row) under(holds []locking.Hold) Row {
	var notes []string
	for _, hold := range holds {
		if hold.Kind != row.Type || hold.Source != row.Source || hold.Name != row.Name {
			continue
		}
		note := "held by " + hold.File
		if tagorder.Compare(hold.Version, row.Locked) > 0 {
			note = fmt.Sprintf("%s names %s", hold.File, hold.Version)
		} else {
			row.Status = Held
		}
		if !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	row.Note = strings.TrimSuffix(strings.Join(append(notes, row.Note), "; "), "; ")
	return row
}
