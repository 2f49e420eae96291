package main

import (
	"context"
	"reflect"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/cli"
	"github.com/planton-mirror/planton-mirror/internal/config/serverconfig"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
)

// selectionFlags adds the filters that sync and export share.
func selectionFlags(flags *pflag.FlagSet, s *wire.Selection) {
	flags.StringVar(&s.Source, "source", "", "OWNER/REPO, or a defined source's second word.")
	flags.StringSliceVar(&s.Tags, "tag", nil, "A release. Repeatable.")
	flags.StringSliceVar(&s.Components, "component", nil, "A kind, or a pattern such as kubernetes*. Repeatable.")
	flags.StringSliceVar(&s.Platforms, "platform", nil, "OS/ARCH. Repeatable.")
	flags.StringSliceVar(&s.Engines, "engine", nil,
		"pulumi, or terraform (also written tofu) for modules with their descriptors, providers and CLI. Repeatable.")
}

// jobCommand completes a command that runs the server's job of the same name. overrides are the settings
// that its flags can change for one run. ownFields returns the rest of the job, from the command's own flags.
func jobCommand(cmd *cobra.Command, overrides []string, ownFields func() (wire.Job, error)) *cobra.Command {
	settings := withKeys(serverconfig.Settings(), overrides)
	for i := range settings {
		settings[i].Default = ""
		settings[i].Doc += " The default is the server's setting."
	}
	given := cli.SettingFlags(cmd.Flags(), settings)
	dryRun := cmd.Flags().Bool("dry-run", false, "Only say what would be done, and to which names.")
	detach := cmd.Flags().Bool("detach", false, "Print the job's id, and do not wait for it.")
	return connected(cmd, func(ctx context.Context, s session) error {
		job, err := ownFields()
		if err != nil {
			return err
		}
		job.DryRun = *dryRun
		job.Settings = given()
		return s.runJob(ctx, wire.JobOrder{Kind: cmd.Name(), Request: job}, *detach)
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
	cmd.Flags().BoolVar(&selection.NoPlugins, "no-plugins", false,
		"Leave out the plugins that the components link, and all that modules need.")
	cmd.Flags().BoolVar(&selection.Prepare, "prepare", false,
		"Also make zstd, packed files and deltas of all of it, and not only of what clients use.")
	lock := cmd.Flags().String("lock", "", "A planton.lock: all that it pins. Only --platform narrows it.")
	cli.Once(cmd, "lock")
	return jobCommand(cmd, nil, func() (wire.Job, error) {
		if selection.Last < 0 {
			return wire.Job{}, fault.Invalid("--last takes a number of releases, such as 2")
		}
		if *lock != "" {
			return lockJob(*lock, selection)
		}
		if reflect.DeepEqual(selection, wire.Selection{Prepare: selection.Prepare}) {
			return wire.Job{Prepare: selection.Prepare}, nil // the server's own list applies
		}
		return wire.Job{Select: []wire.Selection{selection}}, nil
	})
}

// lockJob returns the sync of what a lock pins for a selection's platforms.
func lockJob(path string, selection wire.Selection) (wire.Job, error) {
	if !reflect.DeepEqual(selection, wire.Selection{Platforms: selection.Platforms, Prepare: selection.Prepare}) {
		return wire.Job{}, fault.Invalid("--lock says what to sync, so of the filters it takes only --platform")
	}
	if err := selection.Validate(); err != nil {
		return wire.Job{}, err
	}
	lock, err := lockfile.Read(path)
	if err != nil {
		return wire.Job{}, err
	}
	pins, err := lock.PinsFor(selection.ParsedPlatforms())
	if err != nil {
		return wire.Job{}, err
	}
	if len(pins) == 0 {
		return wire.Job{}, fault.Invalid("%s pins nothing: run 'planton lock' first", path)
	}
	job := wire.Job{Prepare: selection.Prepare}
	for _, pin := range pins {
		job.Pins = append(job.Pins, wire.Pinned{Name: pin.Name, Digest: pin.Digest, URL: pin.URL, Index: pin.Index})
	}
	return job, nil
}

func compactCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "compact",
		Short:   "Keep content as deltas in the store",
		Example: "planton-mirror compact --dry-run\nplanton-mirror compact --drop-originals --grace 0s",
	}
	return jobCommand(cmd, []string{"drop-originals", "compact-min-age", "grace"}, func() (wire.Job, error) {
		return wire.Job{}, nil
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
	return jobCommand(cmd, []string{"keep-last", "keep-used", "grace"}, func() (wire.Job, error) {
		return wire.Job{Irreplaceable: *irreplaceable}, nil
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
	return jobCommand(cmd, nil, func() (wire.Job, error) {
		return wire.Job{Fraction: *fraction, Repair: *repair}, nil
	})
}

func trimCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "trim",
		Short:   "Apply keep-audit, keep-usage and max-zstd-size now, as the server does at each trim-interval",
		Example: "planton-mirror trim --dry-run\nplanton-mirror trim --max-zstd-size 1GB --grace 0s",
	}
	return jobCommand(cmd, []string{"max-zstd-size", "grace"}, func() (wire.Job, error) { return wire.Job{}, nil })
}
