package main

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/cli"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/outcome"
)

// summary is what the flags ask to be told at the end of a run.
type summary struct {
	asTable, asJSON bool
	// markdown is a file, or empty.
	markdown       string
	exitsByChanges bool
}

// log returns where the tools' own words go.
func (s summary) log() *os.File {
	if s.asJSON {
		return os.Stderr
	}
	return os.Stdout
}

// prepare empties the Markdown's file, so that a wrong path costs no run, and an earlier summary passes for none.
func (s summary) prepare(options *engine.Options) error {
	options.ListChanges = s.asJSON || s.markdown != "" || s.exitsByChanges
	if s.markdown == "" {
		return nil
	}
	if s.markdown == "-" {
		return fault.Invalid("--markdown takes a file, since standard output has the log")
	}
	if err := os.WriteFile(s.markdown, nil, 0o644); err != nil {
		return fault.Invalid("--markdown: %w", err)
	}
	return nil
}

// conclude sums up a run, even one that has failed, and returns what the command ends with.
func (s summary) conclude(run outcome.Run, failure error) error {
	if failure != nil {
		run.Error = failure.Error()
	}
	unwritten := s.write(run)
	if failure != nil {
		return failure
	}
	if unwritten != nil {
		return unwritten
	}
	if s.exitsByChanges && run.Count(outcome.Changed, outcome.Waiting) > 0 {
		return cli.Answer(foundChanges)
	}
	return nil
}

func (s summary) write(run outcome.Run) error {
	var failures []error
	if s.asTable {
		failures = append(failures, run.WriteTable(os.Stdout))
	}
	if s.asJSON {
		failures = append(failures, run.WriteJSON(os.Stdout))
	}
	if s.markdown != "" {
		var text bytes.Buffer
		failures = append(failures, run.WriteMarkdown(&text), os.WriteFile(s.markdown, text.Bytes(), 0o644))
	}
	return errors.Join(failures...)
}

const detailedExitCode = "detailed-exitcode"

// foundChanges is a plan's answer on its way to exitCode, where it is told from every failure.
const foundChanges = -1

// exitCode keeps 2 for changes when the arguments ask for that. Otherwise it means a mistake, even one in a flag.
func exitCode(code int, args []string) int {
	if end := slices.Index(args, "--"); end >= 0 {
		args = args[:end]
	}
	isDetailed := func(arg string) bool {
		return strings.HasPrefix(arg, "-") && strings.HasPrefix(strings.TrimLeft(arg, "-"), detailedExitCode)
	}
	switch {
	case code == foundChanges:
		return 2
	case code == 2 && slices.ContainsFunc(args, isDetailed):
		return 1
	}
	return code
}
