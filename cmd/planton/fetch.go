package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/cli"
	"github.com/planton-mirror/planton-mirror/internal/download"
	"github.com/planton-mirror/planton-mirror/internal/fault"
	"github.com/planton-mirror/planton-mirror/internal/manifest"
	"github.com/planton-mirror/planton-mirror/internal/project"
	"github.com/planton-mirror/planton-mirror/internal/source"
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
	platform := cmd.Flags().String("platform", "", "OS/ARCH, if not this machine's.")
	plugins := cmd.Flags().Bool("plugins", false, "Also install every plugin that the components link.")
	all := cmd.Flags().Bool("lock", false, "Fetch and install all that the lock file names. An argument is then its path.")
	cmd.RunE = a.withDownloader(func(ctx context.Context, d *download.Downloader, args []string) error {
		if *all && len(args) == 1 {
			d.Settings().LockFile, args = args[0], nil
		}
		if *all == (len(args) > 0) {
			return fault.Invalid("name the kinds to fetch, or pass --lock")
		}
		on, err := source.ParsePlatform(*platform)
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
		Long:    "Pin components, plugins and the Pulumi CLI by digest in planton.lock.\n\nComponents that are already in the lock stay, at their version, unless --module-version or --prune says otherwise.",
		Example: "planton lock -f infra/ --platform linux/amd64,darwin/arm64 --module-version " + exampleTag,
	}
	var opts project.LockOptions
	paths := cmd.Flags().StringArrayP("manifest", "f", nil, "A manifest, or a folder to search for them. Repeatable.")
	platforms := cmd.Flags().StringSlice("platform", nil, "An OS/ARCH to add to those in the lock. A new lock has this machine's by default.")
	cmd.Flags().BoolVar(&opts.Update, "update", false, "Accept other bytes under a name that is already locked.")
	cmd.Flags().BoolVar(&opts.Prune, "prune", false, "Drop the components that these manifests do not use, and the platforms that --platform leaves out.")
	cmd.Flags().BoolVar(&opts.NoPulumi, "no-pulumi", false, "Leave the Pulumi CLI out, so that the one on PATH is used.")
	cmd.RunE = a.withDownloader(func(ctx context.Context, d *download.Downloader, args []string) error {
		for _, text := range slices.Compact(slices.Sorted(slices.Values(*platforms))) {
			on, err := source.ParsePlatform(text)
			if err != nil {
				return err
			}
			opts.Platforms = append(opts.Platforms, on)
		}
		manifests, err := manifest.ReadAll(ctx, append(*paths, args...), d.Sources(), d.OpenURL)
		if err != nil {
			return err
		}
		p, err := project.OpenToLock(d, manifests[0].Dir)
		if err != nil {
			return err
		}
		var refs []project.Ref
		for _, m := range manifests {
			ref, err := p.Choose(ctx, m.Kind, m.APIVersion)
			if err != nil {
				return err
			}
			refs = append(refs, ref)
		}
		lock, err := p.WriteLock(ctx, refs, opts)
		if err == nil {
			fmt.Printf("Wrote %s: components %d, plugins %d, files %d\n", p.LockPath, len(lock.Components), len(lock.Plugins), len(lock.Pins(nil)))
		}
		return err
	})
	return cmd
}
