package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/units"
	"github.com/planton-mirror/planton-mirror/internal/cli"
	"github.com/planton-mirror/planton-mirror/internal/protocol/bundle"
	"github.com/planton-mirror/planton-mirror/internal/runner/download"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tagorder"
)

func (a app) cacheCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "cache", Short: "List, check and prune downloaded components and archives"}
	asJSON := cmd.PersistentFlags().Bool("json", false, "Print one JSON object a line.")
	show := func(files []download.File) error {
		var views []fileView
		for _, f := range files {
			view := viewOf(f)
			view.Used = f.Used
			views = append(views, view)
		}
		return cli.Table(*asJSON, "SOURCE\tTAG\tASSET\tSIZE\tUSED\tDIGEST", views, func(v fileView) []string {
			return []string{v.Source, v.Tag, v.Asset, units.Bytes(v.Size), humanize.Time(cmp.Or(v.Used, time.Now())), v.Digest.Hex()[:12]}
		})
	}
	ls := &cobra.Command{Use: "ls", Aliases: []string{"list"}, Short: "List the cache", Example: "planton cache ls", Args: cobra.NoArgs,
		RunE: a.withDownloader(func(_ context.Context, d *download.Downloader, _ []string) error {
			files := d.Cached()
			slices.SortFunc(files, func(a, b download.File) int { return tagorder.CompareNames(a.Name, b.Name) })
			return show(files)
		})}

	check := &cobra.Command{Use: "verify", Short: "Hash every cached file", Example: "planton cache verify", Args: cobra.NoArgs,
		RunE: a.withDownloader(func(ctx context.Context, d *download.Downloader, _ []string) (err error) {
			var sound []download.File
			for _, f := range d.Cached() {
				if damage := cmp.Or(ctx.Err(), f.Check()); damage != nil {
					err = errors.Join(err, damage)
				} else {
					sound = append(sound, f)
				}
			}
			if err != nil {
				err = fmt.Errorf("%w\nA damaged file is fetched again when it is next needed", err)
			}
			return errors.Join(show(sound), err)
		})}

	prune := &cobra.Command{Use: "prune", Short: "Remove what has not been used lately, and is not running", Args: cobra.NoArgs,
		Example: "planton cache prune --older-than 7d\nplanton cache prune --all"}
	olderThan := prune.Flags().String("older-than", "30d", "Remove what has not been used for this long.")
	all := prune.Flags().Bool("all", false, "Remove everything that is not running.")
	prune.RunE = a.withDownloader(func(_ context.Context, d *download.Downloader, _ []string) error {
		var age units.Duration
		if err := age.UnmarshalText([]byte(*olderThan)); err != nil {
			return fault.Invalid("--older-than: %w", err)
		}
		if *all {
			age = 0
		}
		removed, err := d.Prune(time.Now().Add(-age.Value()))
		return errors.Join(err, show(removed))
	})
	load := &cobra.Command{Use: "import BUNDLE", Short: "Verify a signed bundle and put it into the cache", Args: cobra.ExactArgs(1),
		Example: "planton cache import week1.bundle --trust-key site.pub"}
	keyFiles := load.Flags().StringSlice("trust-key", strings.FieldsFunc(os.Getenv("PLANTON_TRUST_KEY"), func(r rune) bool { return r == ',' }), "A public key file to trust. PLANTON_TRUST_KEY also sets it.")
	load.RunE = a.withDownloader(func(ctx context.Context, d *download.Downloader, args []string) error {
		keys, err := bundle.LoadKeys(*keyFiles)
		if err != nil {
			return err
		}
		file, err := bundle.OpenFile(args[0])
		if err != nil {
			return err
		}
		defer file.Close()
		added, err := d.Import(ctx, file, keys)
		if err != nil {
			return err
		}
		return show(added)
	})
	cmd.AddCommand(ls, check, prune, load)
	return cmd
}
