package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/planton-mirror/planton-mirror/client"
	"github.com/planton-mirror/planton-mirror/client/runner"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
	"github.com/planton-mirror/planton-mirror/internal/cli"
)

// Like upstream's, validate and load also take the manifest as an argument.

func (a app) validateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "validate -f MANIFEST...", Aliases: []string{"validate-manifest"},
		Short:   "Check manifests against their components' schemas and rules",
		Example: "planton validate -f bucket.yaml --module-version " + exampleTag,
	}
	var job runner.Job
	paths := cmd.Flags().StringArrayP("manifest", "f", nil, manifestUsage+" Repeatable.")
	complete := inputFlags(cmd, &job)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := complete(); err != nil {
			return err
		}
		c, err := a.client()
		if err != nil {
			return err
		}
		manifests := distinct(slices.Concat(*paths, args))
		if len(manifests) > 1 {
			return validateEach(cmd.Context(), c, job, manifests)
		}
		job.Manifest = cmp.Or(manifests...)
		if err := runner.Validate(cmd.Context(), c, job); err != nil {
			return err
		}
		fmt.Println("The manifest is valid.")
		return nil
	}
	return cmd
}

// distinct drops repeats, since standard input can be read only once.
func distinct(locations []string) (kept []string) {
	for _, location := range locations {
		if !slices.Contains(kept, location) {
			kept = append(kept, location)
		}
	}
	return kept
}

// validateEach checks every manifest, whatever is wrong with the others.
func validateEach(ctx context.Context, c *client.Client, job runner.Job, manifests []string) error {
	if job.StackInput != "" {
		return fault.Invalid("--iac-input would be checked in place of these manifests: pass one or the other")
	}
	var failures []error
	for _, location := range manifests {
		job.Manifest = location
		name := location
		if strings.Contains(location, "://") {
			name = httpget.Redact(location)
		}
		if err := runner.Validate(ctx, c, job); err != nil {
			failures = append(failures, fmt.Errorf("in %s:\n%w", name, err))
			continue
		}
		fmt.Println(cli.Printable(name), "is valid.")
	}
	if len(failures) > 0 {
		return fmt.Errorf("%d of %d manifests failed\n%w", len(failures), len(manifests), errors.Join(failures...))
	}
	return nil
}

func (a app) loadCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "load -f MANIFEST", Aliases: []string{"load-manifest"},
		Short:   "Print a manifest as it will be deployed, with defaults applied",
		Example: "planton load -f bucket.yaml --json --module-version " + exampleTag, Args: cobra.MaximumNArgs(1),
	}
	var job runner.Job
	cmd.Flags().StringVarP(&job.Manifest, "manifest", "f", "", manifestUsage)
	cli.Once(cmd, "manifest")
	complete := inputFlags(cmd, &job)
	asJSON := cmd.Flags().Bool("json", false, "Print JSON.")
	showSecrets := cmd.Flags().Bool("show-secrets", false, "Print the values of sensitive fields too.")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 1 && job.Manifest != "" {
			return fault.Invalid("name one manifest, with -f or as the argument")
		}
		if len(args) == 1 {
			job.Manifest = args[0]
		}
		if err := complete(); err != nil {
			return err
		}
		c, err := a.client()
		if err != nil {
			return err
		}
		job.MaskSensitive = !*showSecrets
		text, err := runner.Load(cmd.Context(), c, job)
		if err != nil {
			return err
		}
		return printManifest(text, *asJSON)
	}
	return cmd
}

func printManifest(jsonText []byte, asJSON bool) error {
	if asJSON {
		_, err := fmt.Printf("%s\n", jsonText)
		return err
	}
	text, err := yamldoc.FromJSON(jsonText)
	if err != nil {
		return err
	}
	_, err = os.Stdout.Write(text)
	return err
}
