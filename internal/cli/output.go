package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"golang.org/x/term"

	"github.com/planton-mirror/planton-mirror/internal/base/terminal"
)

// Printable removes control characters, so that a server's or a file's text cannot drive the terminal.
func Printable(s string) string { return terminal.Printable(s) }

// IsTerminal reports whether f is a terminal.
func IsTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// PrintJSON writes v on one line of standard output.
func PrintJSON[T any](v T) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(v)
}

// Table prints items in columns under a header whose titles are separated by tabs, or as one JSON object a line.
func Table[T any](asJSON bool, header string, items []T, row func(T) []string) error {
	if asJSON {
		return printJSONLines(items)
	}
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, header)
	for _, item := range items {
		var cells []string
		for _, cell := range row(item) {
			cells = append(cells, strings.ReplaceAll(Printable(cell), "\n", " "))
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	return w.Flush()
}

func printJSONLines[T any](items []T) error {
	for _, item := range items {
		if err := PrintJSON(item); err != nil {
			return err
		}
	}
	return nil
}

// Warn prints warnings to standard error.
func Warn(program string, warnings []string) {
	for _, warning := range warnings {
		fmt.Fprintf(os.Stderr, "%s: warning: %s\n", program, Printable(warning))
	}
}
