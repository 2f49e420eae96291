package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/cli"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu"
	"github.com/planton-mirror/planton-mirror/internal/runner/locking"
	"github.com/planton-mirror/planton-mirror/internal/runner/pins"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/runner/releases"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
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

func viewOf(f cache.File) fileView {
	return fileView{
		Path:   f.Path,
		Digest: f.Content.Digest,
		Size:   f.Content.Size,
		Source: f.Name.Source(),
		Tag:    f.Name.Tag(),
		Asset:  f.Name.Asset(),
	}
}

func (a app) fetchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "fetch KIND...", Short: "Download and verify components, without running them",
		Example: "planton fetch KubernetesNamespace AwsS3Bucket --module-version latest\nplanton fetch --lock",
	}
	asJSON := cmd.Flags().Bool("json", false, "Print one JSON object a line.")
	target := cmd.Flags().String("platform", "", "OS/ARCH, if not this machine's.")
	withPlugins := cmd.Flags().Bool("plugins", false, "Also install every plugin or provider that they need.")
	tool := provisionerFlag(cmd)
	all := cmd.Flags().Bool("lock", false,
		"Fetch and install all that the lock file names. An argument is then its path.")
	cli.Once(cmd, "platform")
	cmd.RunE = a.withoutLock(func(ctx context.Context, p *project.Project, args []string) error {
		lock := pins.Search{File: p.Config.LockFile}
		if *all && len(args) == 1 {
			if p.Config.IsFlag("lock-file") && lock.File != args[0] {
				return fault.Invalid("the argument and --lock-file name different locks: pass one")
			}
			lock.File = args[0]
			args = nil
		}
		if namesKinds := len(args) > 0; *all == namesKinds {
			return fault.Invalid("name the kinds to fetch, or pass --lock")
		}
		on, err := platform.Parse(*target)
		if err != nil {
			return err
		}
		p, err = p.WithSettingsOf(filepath.Dir(lock.File))
		if err != nil {
			return err
		}
		pinned, err := pins.Open(lock, p.Config.Locked)
		if err != nil {
			return err
		}
		var files []cache.File
		if *all {
			files, err = locking.Fetch(ctx, p.Under(pinned), on)
		} else {
			files, err = fetchKinds(ctx, p.Under(pinned), tool.value, args, on, *withPlugins)
		}
		printErr := printFetched(files, *asJSON) // those that were fetched, even if others failed
		return errors.Join(err, printErr)
	})
	return cmd
}

func fetchKinds(
	ctx context.Context, p *project.Project, tool contract.Tool, kinds []string,
	on platform.Platform, withPlugins bool,
) ([]cache.File, error) {
	var refs []releases.Ref
	for _, kind := range kinds {
		ref, err := p.Releases.ChooseToFetch(ctx, tool, kind)
		if err != nil {
			return nil, err
		}
		refs = append(refs, ref)
	}
	if tool.Engine() == contract.Terraform {
		return tofu.New(p).Prefetch(ctx, refs, on, withPlugins)
	}
	return pulumi.New(p).Prefetch(ctx, refs, on, withPlugins)
}

func printFetched(files []cache.File, asJSON bool) error {
	for _, f := range files {
		switch {
		case f.Path == "":
		case !asJSON:
			fmt.Println(f.Path)
		default:
			if err := cli.PrintJSON(viewOf(f)); err != nil {
				return err
			}
		}
	}
	return nil
}
