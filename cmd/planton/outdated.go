package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/cli"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/outdated"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
)

func (a app) outdatedCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "outdated", Short: "Compare the versions in planton.lock with the newest", Args: cobra.NoArgs,
		Long: `Compare the versions in the nearest planton.lock with the newest.
It downloads no binary, and writes no lock.

  current   Its origin has nothing newer.
  outdated  There is a newer version, for 'planton lock --upgrade'.
  held      There is one, but planton.yaml, a module's constraint or a component rules it out.
  unknown   Its origin could not be asked, as through an offline mirror.

It exits with 69 if anything but a plugin is unknown.`,
		Example: "planton outdated\nplanton outdated --json --exit-code --lock-file envs/prod/planton.lock",
	}
	asJSON := cmd.Flags().Bool("json", false, "Print one JSON object a line.")
	exitCode := cmd.Flags().Bool("exit-code", false, "Exit with 1 if anything is outdated.")
	cmd.RunE = a.underLock(func(ctx context.Context, p *project.Project, _ []string) error {
		rows, err := outdated.List(ctx, p)
		if err != nil {
			return err
		}
		columns := func(r outdated.Row) []string {
			note, _, _ := strings.Cut(r.Note, "\n")
			return []string{r.Type, r.Name, r.Locked, cmp.Or(r.Newest, "?"), string(r.Status), note}
		}
		if err := cli.Table(*asJSON, "TYPE\tNAME\tLOCKED\tNEWEST\tSTATUS\tNOTE", rows, columns); err != nil {
			return err
		}
		count := map[outdated.Status]int{}
		for _, r := range rows {
			if r.Type != lockfile.KindPlugin { // nothing about a plugin alone calls for an upgrade
				count[r.Status]++
			}
		}
		if *exitCode && count[outdated.Outdated] > 0 {
			const format = "%d of %d entries can move: run 'planton lock --upgrade'"
			return fmt.Errorf(format, count[outdated.Outdated], len(rows))
		}
		if count[outdated.Unknown] > 0 {
			const format = "the newest version is unknown for %d of %d entries"
			return fault.Unavailable(format, count[outdated.Unknown], len(rows))
		}
		return nil
	})
	return cmd
}
