package main

import (
	"reflect"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/planton-mirror/planton-mirror/internal/cli"
	"github.com/planton-mirror/planton-mirror/internal/config/serverconfig"
	"github.com/planton-mirror/planton-mirror/internal/config/setting"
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

// jobCommand runs a job on the server. overrides are the settings that its flags can change for one run.
func jobCommand(name, short, example string, overrides []string, addFlags func(*pflag.FlagSet, *wire.Job) func()) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, Example: example}
	var job wire.Job
	var own []setting.Setting
	for _, s := range serverconfig.Settings() {
		if slices.Contains(overrides, s.Key) {
			s.Default, s.Doc = "", s.Doc+" The default is the server's setting."
			own = append(own, s)
		}
	}
	given := cli.SettingFlags(cmd.Flags(), own)
	cmd.Flags().BoolVar(&job.DryRun, "dry-run", false, "Only say what would be done.")
	complete := addFlags(cmd.Flags(), &job)
	cli.Once(cmd, "source")
	return connected(cmd, func(s session) error {
		if job.Settings = given(); complete != nil {
			complete()
		}
		report, err := remote.Post[wire.Report](s, s.mirror, "/v1/admin/"+name, job)
		if err != nil {
			return err
		}
		return s.report(report)
	})
}

func jobCommands() []*cobra.Command {
	return []*cobra.Command{
		jobCommand("sync", "Fetch releases before anyone asks, and notice replaced assets",
			"planton-mirror sync --source planton --last 2 --component 'kubernetes*' --platform linux/amd64", nil, func(flags *pflag.FlagSet, job *wire.Job) func() {
				var s wire.Selection
				selectionFlags(flags, &s)
				flags.IntVar(&s.Last, "last", 0, "How many of the newest full releases.")
				flags.BoolVar(&s.NoPlugins, "no-plugins", false, "Leave out the plugins that the components link.")
				return func() {
					if !reflect.ValueOf(s).IsZero() { // otherwise the server's own list applies
						job.Select = []wire.Selection{s}
					}
				}
			}),
		jobCommand("compact", "Keep content as deltas in the store", "planton-mirror compact --dry-run\nplanton-mirror compact --drop-originals --grace 0s",
			[]string{"drop-originals", "compact-min-age", "grace"}, func(*pflag.FlagSet, *wire.Job) func() { return nil }),
		jobCommand("gc", "Remove content that is old, unused and unpinned", "planton-mirror gc --keep-last 5 --keep-used 14d --dry-run",
			[]string{"keep-last", "keep-used", "grace"}, func(flags *pflag.FlagSet, job *wire.Job) func() {
				flags.BoolVar(&job.Irreplaceable, "irreplaceable", false, "Also collect what was published or imported, which cannot be fetched again.")
				return nil
			}),
		jobCommand("verify", "Rehash the store", "planton-mirror verify --fraction 0.1 --repair", nil, func(flags *pflag.FlagSet, job *wire.Job) func() {
			flags.Float64Var(&job.Fraction, "fraction", 1, "The share of objects to check, chosen at random.")
			flags.BoolVar(&job.Repair, "repair", false, "Fetch or encode again whatever is bad.")
			return nil
		}),
	}
}
