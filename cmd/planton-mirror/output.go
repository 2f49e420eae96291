package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/units"
	"github.com/planton-mirror/planton-mirror/internal/cli"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
)

// show prints a result as JSON or as a line of text.
func show[T any](s session, v T, text string) error {
	if s.json {
		return cli.PrintJSON(v)
	}
	_, err := fmt.Println(cli.Printable(text))
	return err
}

// report prints what a job did, and fails if it met problems.
func (s session) report(r wire.Report) error {
	for _, note := range r.Notes {
		s.status.Notice(note)
	}
	if !s.json && len(r.Items) > 0 {
		if err := cli.Table(false, "WOULD BE\tNAME\tFORM\tSIZE", r.Items, itemRow); err != nil {
			return err
		}
		fmt.Println()
	}
	var lines []string
	for _, verb := range slices.Sorted(maps.Keys(r.Totals)) {
		line := fmt.Sprintf("%-9s %d", verb, r.Totals[verb].Count)
		if size := r.Totals[verb].Bytes; size > 0 {
			line += ", " + units.Bytes(size)
		}
		if verb == "marked" {
			line += " (a run after the grace period removes them)"
		}
		lines = append(lines, line)
	}
	if r.DryRun {
		lines = append(lines, "This was a dry run: nothing was changed.")
	}
	if len(lines) == 0 {
		lines = []string{"There was nothing to do."}
	}
	printErr := show(s, r, strings.Join(lines, "\n"))
	return errors.Join(printErr, r.Err())
}

func itemRow(item wire.ReportItem) []string {
	size := "unknown"
	if item.Size > 0 {
		size = units.Bytes(item.Size)
	}
	return []string{item.Verb, cmp.Or(item.Name.String(), item.Digest.String()), cmp.Or(item.Form, "original"), size}
}

// metered shows the progress of an upload.
type metered struct {
	r           io.Reader
	status      *cli.Status
	what        string
	done, total int64
}

func (m *metered) Read(p []byte) (int, error) {
	n, err := m.r.Read(p)
	m.done += int64(n)
	m.status.Progress(m.what, m.done, m.total)
	return n, err
}
