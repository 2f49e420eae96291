// Package cli is what the two commands share: exit codes, signals, version and output.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/interrupts"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
)

// version is stamped by the release build.
var version string

// Version returns this program's version.
func Version() string {
	if version != "" {
		return version
	}
	info, ok := debug.ReadBuildInfo()
	if !ok || info.Main.Version == "" || info.Main.Version == "(devel)" {
		return "dev"
	}
	return info.Main.Version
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

// Answer is an exit code that is a command's answer, and no failure. Nothing is printed for it.
type Answer int

func (a Answer) Error() string { return fmt.Sprintf("exit code %d", int(a)) }

// Main runs a command tree and returns the exit code.
func Main(root *cobra.Command) int {
	ctx, stop := interrupts.Listen(context.Background())
	defer stop()
	started := false
	prepare(root, &started)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if answer, ok := errors.AsType[Answer](err); ok {
		return int(answer)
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
	long += "\n\nExit codes:\n    0  success\n    1  any other failure"
	for _, exit := range exitCodes {
		long += fmt.Sprintf("\n  %3d  %s", exit.Code, exit.Meaning)
	}
	root := &cobra.Command{
		Use:           name,
		Short:         short,
		Long:          long,
		Version:       Version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(&cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: name + " version",
		Args:    cobra.NoArgs,
		Run:     func(*cobra.Command, []string) { fmt.Println(name, Version(), platform.Host()) },
	})
	return root
}

// prepare notes when a command gets past its arguments, makes a mistyped
// subcommand an error, and indents examples.
func prepare(cmd *cobra.Command, started *bool) {
	switch run := cmd.RunE; {
	case run != nil:
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			*started = true
			return run(cmd, args)
		}
	case cmd.HasParent() && cmd.HasSubCommands():
		cmd.Args = cobra.NoArgs
		cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	}
	if cmd.Example != "" {
		cmd.Example = "  " + strings.ReplaceAll(cmd.Example, "\n", "\n  ")
	}
	for _, child := range cmd.Commands() {
		prepare(child, started)
	}
}
