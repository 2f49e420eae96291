package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/planton-mirror/planton-mirror/internal/runner/deploy"
	"github.com/planton-mirror/planton-mirror/internal/runner/images"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/runner/sets"
)

func (a app) imagesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "images -f FILE|DIR...", Short: "List the container images that a set will run",
		Long: "List the images in a set's workloads, in its Helm charts as they render, " +
			"and in the files that it applies.\n\n" +
			"It needs no cluster and reads no state. Charts are those that the lock pins, if it does.\n" +
			"Operators may pull more once they run, which no manifest shows.",
		Example: "planton images -f envs/prod\nplanton images -f envs/prod --format skopeo > images.yaml",
	}
	var job deploy.Job
	complete := setFlags(cmd, &job)
	format := cmd.Flags().String("format", string(images.List),
		"list, which is one on each line; or a file for skopeo, hauler or zarf.")
	cmd.RunE = a.withoutLock(func(ctx context.Context, p *project.Project, args []string) error {
		chosen, err := images.ParseFormat(*format)
		if err != nil {
			return err
		}
		if err := complete(args...); err != nil {
			return err
		}
		set, err := sets.Read(ctx, p, job)
		if err != nil {
			return err
		}
		found, err := set.Images(ctx)
		if err != nil {
			return err
		}
		p.Report.Noticef("Images found: %d. Operators may pull more once they run, which no manifest shows", len(found))
		return images.Write(os.Stdout, chosen, found)
	})
	return cmd
}
