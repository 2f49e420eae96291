package main

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/cli"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/runner/states"
)

func (a app) stacksCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "stacks", Short: "List the Pulumi stacks and OpenTofu states in a backend", Args: cobra.NoArgs,
		Long: "List the Pulumi stacks and OpenTofu states in a backend.\n\n" +
			"outputs, destroy and unlock take each name as --stack, with no manifest.",
		Example: "planton stacks --backend-url s3://state\nplanton stacks --provisioner pulumi --json",
	}
	asJSON := cmd.Flags().Bool("json", false, "Print one JSON object a line.")
	only := provisionerFlag(cmd)
	cmd.Flags().Lookup("provisioner").Usage = "pulumi or tofu, to list only that engine's."
	cmd.RunE = a.underLock(func(ctx context.Context, p *project.Project, _ []string) error {
		entries, err := states.List(ctx, p, only.value)
		if err != nil {
			return err
		}
		return cli.Table(*asJSON, "STACK\tENGINE\tRESOURCES\tCHANGED\tLOCKED", entries, stackRow)
	})
	return cmd
}

func stackRow(e states.Entry) []string {
	const unknown = "?"
	resources, changed, locked := unknown, "-", unknown
	if e.Resources != nil {
		resources = strconv.Itoa(*e.Resources)
	}
	if !e.Changed.IsZero() {
		changed = e.Changed.Format(time.RFC3339)
	}
	if e.Locked != nil {
		locked = map[bool]string{true: "yes", false: "no"}[*e.Locked]
	}
	return []string{e.Name, string(e.Tool), resources, changed, locked}
}

func (a app) unlockCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "unlock {--stack NAME | -f MANIFEST} [LOCK_ID]", Short: "Release a state that a dead run left locked",
		Long: "Release a state that a dead run left locked. Make sure first that the run has ended.\n\n" +
			"LOCK_ID is OpenTofu's: only that lock is then released. In S3 it may be left out.",
		Example: "planton unlock --stack organization/demo/dev\nplanton unlock -f namespace.yaml",
		Args:    cobra.MaximumNArgs(1),
	}
	c := &operation{op: engine.Cancel}
	flags, options := cmd.Flags(), &c.job.Options
	flags.StringVarP(&c.job.Manifest.Manifest, "manifest", "f", "", manifestUsage)
	flags.StringVar(&options.Stack, "stack", "", "A name that 'planton stacks' prints. With a manifest, as for apply.")
	flags.StringVar(&options.StateKey, "backend-key", "", "The name of OpenTofu's state in its bucket or folder.")
	flags.StringArrayVar(&options.BackendConfig, "backend-config", nil,
		"A NAME=VALUE setting for OpenTofu's backend, or a file of them. Repeatable.")
	cli.Once(cmd, "manifest", "stack", "backend-key")
	complete := inputFlags(cmd, &c.job)
	tool := provisionerFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := complete(); err != nil {
			return err
		}
		if err := c.chooseByState(flags); err != nil {
			return err
		}
		if winner, _ := c.job.Manifest.Overruled(); winner == "" && !c.isByState {
			return fault.Invalid("name the state with --stack, as 'planton stacks' prints it, or with -f MANIFEST")
		}
		c.job.Tool = tool.value
		options.Args = args
		err := c.run(cmd.Context(), a)
		if errors.Is(err, engine.ErrNotLocked) {
			cli.NewStatus().Notice(err.Error())
			return nil
		}
		return err
	}
	return cmd
}
