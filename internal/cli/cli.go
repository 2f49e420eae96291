// Package cli is what the two commands share: exit codes, signals, version and output.
package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"
	"text/tabwriter"
	"unicode"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
)

// version is stamped by the release build.
var version string

// Version returns this program's version.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" && info.Main.Version != "(devel)" {
		return cmp.Or(info.Main.Version, "dev")
	}
	return cmp.Or(version, "dev")
}

// exitCodes are from sysexits.h, which keeps them apart from the codes of
// Pulumi's that planton passes through.
var exitCodes = []struct {
	Kind    error
	Code    int
	Meaning string
}{
	{fault.ErrInvalid, 2, "invalid: a flag, manifest, lock or configuration is wrong as written"},
	{artifact.ErrCorrupt, 65, "corrupt: bytes were offered and are not the right ones"},
	{artifact.ErrAbsent, 66, "absent: there is no such release, asset or stack"},
	{artifact.ErrUnavailable, 69, "unavailable: an outage, a rate limit or an offline mirror"},
	{artifact.ErrRefused, 77, "refused: by a policy, a limit, a lock or a missing permission"},
	{context.Canceled, 130, "interrupted"},
}

// Main runs a command tree and returns the exit code.
func Main(root *cobra.Command) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	started := false
	prepare(root, &started)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	// A child that failed has spoken for itself. Its error is not wrapped, unlike git's or go's.
	// After a signal, its code would not tell an interruption from a failure.
	child, isChild := err.(*exec.ExitError) //nolint:errorlint // see above
	if isChild && ctx.Err() == nil {
		if status, ok := child.Sys().(syscall.WaitStatus); ok && status.Signaled() {
			return 128 + int(status.Signal())
		}
		return child.ExitCode()
	}
	if !started {
		err = fault.Invalid("%w\nRun '%s --help' for usage", err, cmd.CommandPath())
	} else if ctx.Err() != nil {
		err = fault.New(context.Canceled, "interrupted")
	}
	fmt.Fprintf(os.Stderr, "%s: %s\n", root.Name(), Printable(err.Error()))
	for _, exit := range exitCodes {
		if errors.Is(err, exit.Kind) {
			return exit.Code
		}
	}
	return 1
}

// Root returns a root command with a version command.
func Root(name, short, long string) *cobra.Command {
	root := &cobra.Command{Use: name, Short: short, Long: long + "\n\nExit codes:\n    0  success\n    1  any other failure", Version: Version(),
		SilenceUsage: true, SilenceErrors: true}
	for _, exit := range exitCodes {
		root.Long += fmt.Sprintf("\n  %3d  %s", exit.Code, exit.Meaning)
	}
	root.AddCommand(&cobra.Command{Use: "version", Short: "Print the version", Example: name + " version", Args: cobra.NoArgs,
		Run: func(*cobra.Command, []string) { fmt.Println(name, Version(), platform.Host()) }})
	return root
}

// prepare notes when a command gets past its arguments, makes a mistyped
// subcommand an error, and indents examples.
func prepare(cmd *cobra.Command, started *bool) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			*started = true
			return run(cmd, args)
		}
	} else if cmd.HasParent() && cmd.HasSubCommands() {
		cmd.Args, cmd.RunE = cobra.NoArgs, func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	}
	if cmd.Example != "" {
		cmd.Example = "  " + strings.ReplaceAll(cmd.Example, "\n", "\n  ")
	}
	for _, child := range cmd.Commands() {
		prepare(child, started)
	}
}

// Printable removes control characters, so that a server's or a file's text cannot drive the terminal.
func Printable(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' {
			return ' '
		}
		return r
	}, s)
}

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
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	if !asJSON {
		fmt.Fprintln(w, header)
	}
	for _, item := range items {
		if asJSON {
			if err := PrintJSON(item); err != nil {
				return err
			}
			continue
		}
		cells := row(item)
		for i := range cells {
			cells[i] = strings.ReplaceAll(Printable(cells[i]), "\n", " ")
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	return w.Flush()
}
