package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/cli"
	"github.com/planton-mirror/planton-mirror/internal/config/clientconfig"
	"github.com/planton-mirror/planton-mirror/internal/runner/download"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
)

// fileView is how commands print a cached file.
type fileView struct {
	Path   string          `json:"path"`
	Digest artifact.Digest `json:"digest"`
	Size   int64           `json:"size"`
	Source string          `json:"source"`
	Tag    string          `json:"tag"`
	Asset  string          `json:"asset"`
	// Used is for the cache's listings only: a warm fetch prints what a cold one does.
	Used time.Time `json:"used,omitzero"`
}

func viewOf(f download.File) fileView {
	return fileView{Path: f.Path, Digest: f.Content.Digest, Size: f.Content.Size, Source: f.Name.Source(), Tag: f.Name.Tag(), Asset: f.Name.Asset()}
}

func (a app) fetchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "fetch KIND...", Short: "Download and verify components, without running them",
		Example: "planton fetch KubernetesNamespace AwsS3Bucket --module-version latest\nplanton fetch --lock",
	}
	asJSON := cmd.Flags().Bool("json", false, "Print one JSON object a line.")
	target := cmd.Flags().String("platform", "", "OS/ARCH, if not this machine's.")
	plugins := cmd.Flags().Bool("plugins", false, "Also install every plugin that the components link.")
	all := cmd.Flags().Bool("lock", false, "Fetch and install all that the lock file names. An argument is then its path.")
	cli.Once(cmd, "platform")
	cmd.RunE = a.withDownloader(func(ctx context.Context, d *download.Downloader, args []string) error {
		if *all && len(args) == 1 {
			if d.Settings().From["lock-file"] == clientconfig.FromFlag && d.Settings().LockFile != args[0] {
				return fault.Invalid("the argument and --lock-file name different locks: pass one")
			}
			d.Settings().LockFile, args = args[0], nil
		}
		if *all == (len(args) > 0) {
			return fault.Invalid("name the kinds to fetch, or pass --lock")
		}
		on, err := platform.Parse(*target)
		if err != nil {
			return err
		}
		p, err := project.Open(d, "")
		if err != nil {
			return err
		}
		var files []download.File
		if *all {
			files, err = p.FetchLock(ctx, on)
		} else {
			files, err = p.FetchKinds(ctx, args, on, *plugins)
		}
		for _, f := range files {
			if f.Path != "" && *asJSON {
				err = errors.Join(err, cli.PrintJSON(viewOf(f)))
			} else if f.Path != "" {
				fmt.Println(f.Path)
			}
		}
		return err
	})
	return cmd
}

func (a app) lockCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "lock -f MANIFEST|DIR...", Short: "Pin components, plugins and the Pulumi CLI by digest in planton.lock",
		Long: "Pin components, plugins and the Pulumi CLI by digest in planton.lock.\n\n" +
			"What is already in the lock stays, at its version, unless --module-version or --prune says otherwise.\n" +
			"A lock holds one version of each kind, so a kind moves only if all its manifests below the lock are named.\n" +
			"Each manifest goes into the nearest lock above it. With no manifest, the command adds to the nearest lock.",
		Example: "planton lock -f infra/ --platform linux/amd64,darwin/arm64 --module-version " + exampleTag + "\n" +
			"planton lock --plugin resource-random-v4.16.7",
	}
	var opts project.LockOptions
	paths := cmd.Flags().StringArrayP("manifest", "f", nil, "A manifest, or a folder to search for them. Repeatable.")
	platforms := cmd.Flags().StringSlice("platform", nil, "An OS/ARCH to add to those in the lock. A new lock has this machine's by default.")
	plugins := cmd.Flags().StringArray("plugin", nil,
		"Also pin KIND-NAME-vVERSION[=SERVER], such as a plugin that only a stack's state names. Repeatable.")
	cmd.Flags().BoolVar(&opts.Update, "update", false, "Accept other bytes under a name that is already locked.")
	cmd.Flags().BoolVar(&opts.Prune, "prune", false,
		"Drop the components and plugins that no manifest below the lock uses, and the platforms that --platform leaves out.")
	cmd.Flags().BoolVar(&opts.NoPulumi, "no-pulumi", false, "Leave the Pulumi CLI out, so that the one on PATH is used.")
	cmd.RunE = a.withDownloader(func(ctx context.Context, d *download.Downloader, args []string) error {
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
		written, err := project.WriteLocks(ctx, d, slices.Concat(*paths, args), opts)
		for _, w := range written {
			fmt.Printf("Wrote %s: components %d, plugins %d, files %d\n",
				w.Path, len(w.Lock.Components), len(w.Lock.Plugins), len(w.Lock.Pins(nil)))
		}
		return err
	})
	return cmd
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
