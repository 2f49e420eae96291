package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/locking"
	"github.com/planton-mirror/planton-mirror/internal/runner/pins"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

func (a app) lockCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "lock -f MANIFEST|DIR...", Short: "Pin all that manifests run, by digest, in planton.lock",
		Long: "Pin components, plugins, modules, providers and the CLIs by digest in planton.lock.\n\n" +
			"What is already in the lock stays, at its version, unless --module-version, --upgrade, --prune\n" +
			"or the repository's planton.yaml says otherwise. Each change is printed.\n" +
			"A lock holds one version of each kind, " +
			"so a kind moves only if all its manifests below the lock are named.\n" +
			"Each manifest goes into the nearest lock above it. " +
			"With no manifest, the command amends the nearest lock, or checks the manifests below it.",
		Example: "planton lock -f infra/ --platform linux/amd64,darwin/arm64 --module-version " + exampleTag + "\n" +
			"planton lock -f infra/ --downloads\n" +
			"planton lock --check\n" +
			"planton lock --upgrade --only KubernetesNamespace,hashicorp/aws\n" +
			"planton lock --plugin resource-random-v4.16.7\n" +
			"planton lock --provider hashicorp/kubernetes@2.38.0",
	}
	var opts pins.Options
	paths := cmd.Flags().StringArrayP("manifest", "f", nil, "A manifest, or a folder to search for them. Repeatable.")
	platforms := cmd.Flags().StringSlice("platform", nil,
		"An OS/ARCH to add to those in the lock. A new lock has this machine's by default.")
	plugins := cmd.Flags().StringArray("plugin", nil,
		"Also pin KIND-NAME-vVERSION[=SERVER], such as a plugin that only a stack's state names. Repeatable.")
	providers := cmd.Flags().StringArray("provider", nil,
		"Move [HOST/]NAMESPACE/TYPE[@VERSION] to that version or the newest, "+
			"or pin one that only a state names. Repeatable.")
	tool := provisionerFlag(cmd)
	check := cmd.Flags().Bool("check", false,
		"Write nothing, and fail unless the lock covers the manifests at the versions that planton.yaml names.")
	cmd.Flags().BoolVar(&opts.Upgrade, "upgrade", false,
		"Move kinds and CLIs to their latest release, and providers and charts to the newest that is allowed.")
	cmd.Flags().StringSliceVar(&opts.Only, "only", nil,
		"Upgrade only this kind, with its plugins or providers; or this provider; or pulumi or tofu. Repeatable.")
	cmd.Flags().BoolVar(&opts.Downloads, "downloads", false,
		"Also find and pin the Helm charts and files that the manifests download as they deploy. "+
			"The lock then keeps them up to date, until --downloads=false.")
	cmd.Flags().BoolVar(&opts.Update, "update", false,
		"Accept other bytes under a name or a URL that is already locked.")
	cmd.Flags().BoolVar(&opts.Prune, "prune", false,
		"Drop what no manifest below the lock uses, "+
			"and the platforms that --platform leaves out.")
	cmd.Flags().BoolVar(&opts.NoCLI, "no-pulumi", false,
		"Leave the Pulumi CLI out, so that the one on PATH is used.")
	cmd.Flags().BoolVar(&opts.NoTofu, "no-tofu", false, "The same for the OpenTofu CLI.")
	cmd.Flags().IntVar(&opts.Format, "format", 0,
		"2 also pins the files in archives, and derives those pins again; an older planton reads only 1. "+
			"Without it a lock keeps its format, and a new one has 2.")
	cmd.RunE = a.withoutLock(func(ctx context.Context, p *project.Project, args []string) error {
		if err := checkLockFlags(cmd, *check, opts); err != nil {
			return err
		}
		isFormat := opts.Format >= lockfile.FirstFormat && opts.Format <= lockfile.NewestFormat
		if cmd.Flags().Changed("format") && !isFormat {
			return fault.Invalid("--format: write 1 or 2")
		}
		for _, text := range slices.Compact(slices.Sorted(slices.Values(*platforms))) {
			on, err := platform.Parse(text)
			if err != nil {
				return err
			}
			opts.Platforms = append(opts.Platforms, on)
		}
		for _, text := range *plugins {
			plugin, err := parsePluginFlag(text)
			if err != nil {
				return err
			}
			opts.Plugins = append(opts.Plugins, plugin)
		}
		for _, text := range *providers {
			wish, err := parseProviderFlag(text)
			if err != nil {
				return err
			}
			opts.Providers = append(opts.Providers, wish)
		}
		opts.Tool = tool.value
		opts.NoDownloads = cmd.Flags().Changed("downloads") && !opts.Downloads
		if *check {
			checked, err := locking.Check(ctx, p, slices.Concat(*paths, args), opts)
			for _, c := range checked {
				fmt.Printf("%s covers its manifests: %d checked\n", c.Path, c.Manifests)
			}
			return err
		}
		written, err := locking.Write(ctx, p, slices.Concat(*paths, args), opts)
		for _, w := range written {
			if opts.Upgrade && w.IsUnchanged {
				fmt.Printf("Nothing to upgrade: %s is unchanged\n", w.Path)
				continue
			}
			fmt.Printf("Wrote %s: %s\n", w.Path, summarise(w.Lock))
		}
		return err
	})
	return cmd
}

func checkLockFlags(cmd *cobra.Command, check bool, opts pins.Options) error {
	if cmd.Flags().Changed("only") && (!opts.Upgrade || len(opts.Only) == 0) {
		return fault.Invalid("--only limits an upgrade: write --upgrade --only NAME")
	}
	for _, name := range []string{"upgrade", "update", "prune", "format", "plugin", "provider"} {
		if check && cmd.Flags().Changed(name) {
			return fault.Invalid("--check writes nothing, and --%s changes the lock: pass one of them", name)
		}
	}
	return nil
}

func parsePluginFlag(text string) (pulumidist.Plugin, error) {
	name, server, _ := strings.Cut(text, "=")
	plugin, ok := pulumidist.ParsePlugin(name)
	if !ok {
		return plugin, fault.Invalid("--plugin: write KIND-NAME-vVERSION, as in resource-kubernetes-v4.18.4, " +
			"and for another owner's plugin add =SERVER")
	}
	plugin.Server = server
	return plugin, nil
}

func parseProviderFlag(text string) (pins.ProviderWish, error) {
	address, version, hasVersion := strings.Cut(text, "@")
	provider, err := tofudist.ParseProvider(address, tofudist.TofuRegistry)
	if err != nil {
		return pins.ProviderWish{}, fault.Invalid("--provider: %w", err)
	}
	version = strings.TrimPrefix(version, "v")
	if hasVersion && !tofudist.IsVersion(version) {
		return pins.ProviderWish{}, fault.Invalid("--provider: %q is not a version such as 2.38.0", version)
	}
	return pins.ProviderWish{Provider: provider, Version: version}, nil
}

func summarise(lock *lockfile.Lock) string {
	text := fmt.Sprintf("components %d, plugins %d", len(lock.Components), len(lock.Plugins))
	if lock.HasTofu() {
		text += fmt.Sprintf(", modules %d, providers %d", len(lock.Modules), len(lock.Providers))
	}
	if lock.PinsDownloads {
		text += fmt.Sprintf(", downloads %d", len(lock.Downloads))
	}
	return fmt.Sprintf("%s, files %d", text, len(lock.Pins(nil)))
}
