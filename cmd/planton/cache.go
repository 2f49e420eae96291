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
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/plugins"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/pulumicli"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tagorder"
)

// showFiles prints files of the cache.
type showFiles func([]cache.File) error

func (a app) cacheCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "cache", Short: "List, check and prune downloaded components and archives"}
	asJSON := cmd.PersistentFlags().Bool("json", false, "Print one JSON object a line.")
	show := func(files []cache.File) error {
		var views []fileView
		for _, f := range files {
			view := viewOf(f)
			view.Used = f.Used
			views = append(views, view)
		}
		return cli.Table(*asJSON, "SOURCE\tTAG\tASSET\tSIZE\tUSED\tDIGEST", views, cacheRow)
	}
	cmd.AddCommand(a.cacheList(show), a.cacheVerify(show), a.cachePrune(show), a.cacheImport(show))
	return cmd
}

func cacheRow(v fileView) []string {
	used := humanize.Time(cmp.Or(v.Used, time.Now()))
	return []string{v.Source, v.Tag, v.Asset, units.Bytes(v.Size), used, v.Digest.Hex()[:12]}
}

func byName(files []cache.File) []cache.File {
	slices.SortFunc(files, func(a, b cache.File) int { return tagorder.CompareNames(a.Name, b.Name) })
	return files
}

func (a app) cacheList(show showFiles) *cobra.Command {
	cmd := &cobra.Command{
		Use: "ls", Aliases: []string{"list"}, Short: "List the cache", Args: cobra.NoArgs,
		Example: "planton cache ls",
	}
	cmd.RunE = a.withoutLock(func(_ context.Context, p *project.Project, _ []string) error {
		return show(byName(slices.Concat(p.Cache.List(), tofu.New(p).Installed())))
	})
	return cmd
}

func (a app) cacheVerify(show showFiles) *cobra.Command {
	cmd := &cobra.Command{
		Use: "verify", Short: "Hash every cached file, and the installed plugins, providers and CLIs",
		Args:    cobra.NoArgs,
		Example: "planton cache verify",
	}
	cmd.RunE = a.withoutLock(func(ctx context.Context, p *project.Project, _ []string) error {
		var sound []cache.File
		var damage []error
		for _, f := range p.Cache.List() {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			if err := f.Prove(); err != nil {
				damage = append(damage, err)
				continue
			}
			sound = append(sound, f)
		}
		installed := slices.Concat(plugins.New(p).Diagnose(ctx), pulumicli.New(p).Diagnose(ctx))
		damage = append(damage, slices.DeleteFunc(installed, func(err error) bool { return err == nil })...)
		soundOfTofu, damageOfTofu := tofu.New(p).Verify(ctx)
		damage = append(damage, damageOfTofu...)
		if err := show(byName(slices.Concat(sound, soundOfTofu))); err != nil {
			return err
		}
		if len(damage) > 0 {
			return fmt.Errorf("%w\nA damaged file is fetched again when it is next needed", errors.Join(damage...))
		}
		return nil
	})
	return cmd
}

func (a app) cachePrune(show showFiles) *cobra.Command {
	cmd := &cobra.Command{
		Use: "prune", Short: "Remove what has not been used lately, and is not running", Args: cobra.NoArgs,
		Example: "planton cache prune --older-than 7d\nplanton cache prune --all",
	}
	olderThan := cmd.Flags().String("older-than", "30d", "Remove what has not been used for this long.")
	all := cmd.Flags().Bool("all", false, "Remove everything that is not running.")
	cmd.RunE = a.withoutLock(func(_ context.Context, p *project.Project, _ []string) error {
		var age units.Duration
		if err := age.UnmarshalText([]byte(*olderThan)); err != nil {
			return fault.Invalid("--older-than: %w", err)
		}
		if *all {
			age = 0
		}
		removed, err := p.Cache.Prune(age.Value())
		uninstalled, tofuErr := tofu.New(p).Prune(age.Value())
		showErr := show(slices.Concat(removed, uninstalled)) // they are gone, even if others could not be removed
		return errors.Join(err, tofuErr, showErr)
	})
	return cmd
}

func (a app) cacheImport(show showFiles) *cobra.Command {
	cmd := &cobra.Command{
		Use: "import BUNDLE", Short: "Verify a signed bundle and put it into the cache", Args: cobra.ExactArgs(1),
		Example: "planton cache import week1.bundle --trust-key site.pub",
	}
	fromEnv := strings.FieldsFunc(os.Getenv("PLANTON_TRUST_KEY"), func(r rune) bool { return r == ',' })
	keyFiles := cmd.Flags().StringSlice("trust-key", fromEnv,
		"A public key file to trust. PLANTON_TRUST_KEY also sets it.")
	cmd.RunE = a.withoutLock(func(ctx context.Context, p *project.Project, args []string) error {
		keys, err := bundle.LoadKeys(*keyFiles)
		if err != nil {
			return err
		}
		file, err := bundle.OpenFile(args[0])
		if err != nil {
			return err
		}
		defer file.Close()
		added, err := p.Cache.Import(ctx, file, keys)
		if err != nil {
			return err
		}
		return show(added)
	})
	return cmd
}
