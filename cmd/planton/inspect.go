package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
	"github.com/planton-mirror/planton-mirror/internal/cli"
	"github.com/planton-mirror/planton-mirror/internal/runner/deploy"
	"github.com/planton-mirror/planton-mirror/internal/runner/graph"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/runner/sets"
)

// Like upstream's, validate and load also take the manifest as an argument.

func (a app) validateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "validate -f FILE|DIR...", Aliases: []string{"validate-manifest"},
		Short:   "Check manifests against their components' schemas and rules, and against each other",
		Example: "planton validate -f bucket.yaml --module-version " + exampleTag + "\nplanton validate -f envs/prod",
	}
	var job deploy.Job
	complete := setFlags(cmd, &job)
	cmd.RunE = a.withoutLock(func(ctx context.Context, p *project.Project, args []string) error {
		if err := complete(args...); err != nil {
			return err
		}
		set, err := sets.Read(ctx, p, job)
		if err != nil {
			return err
		}
		err = set.Validate(ctx)
		switch files := set.SoundFiles(); {
		case len(files) > 0 && !set.IsAlone():
			for _, file := range files {
				fmt.Println(cli.Printable(file), "is valid.")
			}
		case err != nil:
		case set.Len() == 1:
			fmt.Println("The manifest is valid.")
		default:
			fmt.Printf("All %d manifests are valid.\n", set.Len())
		}
		return err
	})
	return cmd
}

func (a app) graphCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "graph -f FILE|DIR...", Short: "Print the order in which a set is deployed, and why",
		Example: "planton graph -f envs/prod\nplanton graph -f envs/prod --format dot | dot -Tsvg > prod.svg",
	}
	var job deploy.Job
	complete := setFlags(cmd, &job)
	format := cmd.Flags().String("format", string(graph.Text), "text, dot or mermaid.")
	cmd.RunE = a.withoutLock(func(ctx context.Context, p *project.Project, args []string) error {
		chosen := graph.Format(strings.ToLower(*format))
		if !slices.Contains(graph.Formats, chosen) {
			return fault.Invalid("--format is %q: write text, dot or mermaid", *format)
		}
		if err := complete(args...); err != nil {
			return err
		}
		set, err := sets.Read(ctx, p, job)
		if err != nil {
			return err
		}
		order, err := set.Graph(ctx)
		if err != nil {
			return err
		}
		_, err = fmt.Print(order.Draw(chosen))
		return err
	})
	return cmd
}

func (a app) loadCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "load -f MANIFEST", Aliases: []string{"load-manifest"},
		Short:   "Print a manifest as it will be deployed, with defaults applied",
		Example: "planton load -f bucket.yaml --json --module-version " + exampleTag,
	}
	var job deploy.Job
	complete := oneFlags(cmd, &job)
	asJSON := cmd.Flags().Bool("json", false, "Print JSON.")
	showSecrets := cmd.Flags().Bool("show-secrets", false, "Print what is written in sensitive fields too.")
	cmd.RunE = a.withoutLock(func(ctx context.Context, p *project.Project, args []string) error {
		if err := complete(args); err != nil {
			return err
		}
		resource, err := deploy.OpenOne(ctx, p, job)
		if err != nil {
			return err
		}
		effective, err := resource.Load(ctx)
		if err != nil {
			return err
		}
		if *showSecrets {
			return printManifest(effective.Target, *asJSON)
		}
		return printManifest(effective.Masked, *asJSON)
	})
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
