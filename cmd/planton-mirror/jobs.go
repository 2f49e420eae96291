package main

import (
	"context"
	"reflect"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/planton-mirror/planton-mirror/internal/cli"
	"github.com/planton-mirror/planton-mirror/internal/config/serverconfig"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
)

// selectionFlags adds the filters that sync and export share.
func selectionFlags(flags *pflag.FlagSet, s *wire.Selection) {
	flags.StringVar(&s.Source, "source", "", "OWNER/REPO, or a defined source's second word.")
	flags.StringSliceVar(&s.Tags, "tag", nil, "A release. Repeatable.")
	flags.StringSliceVar(&s.Components, "component", nil, "A kind, or a pattern such as kubernetes*. Repeatable.")
	flags.StringSliceVar(&s.Platforms, "platform", nil, "OS/ARCH. Repeatable.")
}

// jobCommand completes a command that runs the server's job of the same name. overrides are the settings
// that its flags can change for one run. ownFields returns the rest of the job, from the command's own flags.
func jobCommand(cmd *cobra.Command, overrides []string, ownFields func() wire.Job) *cobra.Command {
	settings := withKeys(serverconfig.Settings(), overrides)
	for i := range settings {
		settings[i].Default = ""
		settings[i].Doc += " The default is the server's setting."
	}
	given := cli.SettingFlags(cmd.Flags(), settings)
	dryRun := cmd.Flags().Bool("dry-run", false, "Only say what would be done.")
	return connected(cmd, func(ctx context.Context, s session) error {
		job := ownFields()
		job.DryRun = *dryRun
		job.Settings = given()
		report, err := remote.Post[wire.Report](ctx, s.mirror, "/v1/admin/"+cmd.Name(), job)
		if err != nil {
			return err
		}
		return s.report(report)
	})
}

func syncCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "sync",
		Short:   "Fetch releases before anyone asks, and notice replaced assets",
		Example: "planton-mirror sync --source planton --last 2 --component 'kubernetes*' --platform linux/amd64",
	}
	var selection wire.Selection
	selectionFlags(cmd.Flags(), &selection)
	cmd.Flags().IntVar(&selection.Last, "last", 0, "How many of the newest full releases.")
	cmd.Flags().BoolVar(&selection.NoPlugins, "no-plugins", false, "Leave out the plugins that the components link.")
	return jobCommand(cmd, nil, func() wire.Job {
		if reflect.ValueOf(selection).IsZero() {
			return wire.Job{} // the server's own list applies
		}
		return wire.Job{Select: []wire.Selection{selection}}
	})
}

func compactCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "compact",
		Short:   "Keep content as deltas in the store",
		Example: "planton-mirror compact --dry-run\nplanton-mirror compact --drop-originals --grace 0s",
	}
	return jobCommand(cmd, []string{"drop-originals", "compact-min-age", "grace"}, func() wire.Job {
		return wire.Job{}
	})
}

func gcCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "gc",
		Short:   "Remove content that is old, unused and unpinned",
		Example: "planton-mirror gc --keep-last 5 --keep-used 14d --dry-run",
	}
	irreplaceable := cmd.Flags().Bool("irreplaceable", false,
		"Also collect what was published or imported, which cannot be fetched again.")
	return jobCommand(cmd, []string{"keep-last", "keep-used", "grace"}, func() wire.Job {
		return wire.Job{Irreplaceable: *irreplaceable}
	})
}

func verifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "verify",
		Short:   "Rehash the store",
		Example: "planton-mirror verify --fraction 0.1 --repair",
	}
	fraction := cmd.Flags().Float64("fraction", 1, "The share of objects to check, chosen at random.")
	repair := cmd.Flags().Bool("repair", false, "Fetch or encode again whatever is bad.")
	return jobCommand(cmd, nil, func() wire.Job {
		return wire.Job{Fraction: *fraction, Repair: *repair}
	})
}
