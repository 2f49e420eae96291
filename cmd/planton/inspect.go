package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/planton-mirror/planton-mirror/client"
	"github.com/planton-mirror/planton-mirror/client/runner"
	"github.com/planton-mirror/planton-mirror/internal/cli"
	"github.com/planton-mirror/planton-mirror/internal/fault"
	"github.com/planton-mirror/planton-mirror/internal/project"
	"github.com/planton-mirror/planton-mirror/internal/schema"
	"github.com/planton-mirror/planton-mirror/internal/yamldoc"
)

// manifestCommand is a command that reads a manifest and starts no Pulumi. As
// upstream's do, it also takes the manifest as an argument.
func (a app) manifestCommand(cmd *cobra.Command, run func(context.Context, *client.Client, runner.Job) error) *cobra.Command {
	var job runner.Job
	complete := inputFlags(cmd.Flags(), &job)
	cmd.Args = cobra.MaximumNArgs(1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 1 && job.Manifest != "" {
			return fault.Invalid("name one manifest, with -f or as the argument")
		} else if len(args) == 1 {
			job.Manifest = args[0]
		}
		c, err := a.client()
		if err = cmp.Or(err, complete()); err != nil {
			return err
		}
		return run(cmd.Context(), c, job)
	}
	return cmd
}

func (a app) validateCommand() *cobra.Command {
	return a.manifestCommand(&cobra.Command{
		Use: "validate -f MANIFEST", Aliases: []string{"validate-manifest"}, Short: "Check a manifest against its component's schema and rules",
		Example: "planton validate -f bucket.yaml --module-version " + exampleTag,
	}, func(ctx context.Context, c *client.Client, job runner.Job) error {
		if err := runner.Validate(ctx, c, job); err != nil {
			return err
		}
		fmt.Println("The manifest is valid.")
		return nil
	})
}

func (a app) loadCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "load -f MANIFEST", Aliases: []string{"load-manifest"}, Short: "Print a manifest as it will be deployed, with defaults applied",
		Example: "planton load -f bucket.yaml --json --module-version " + exampleTag,
	}
	asJSON := cmd.Flags().Bool("json", false, "Print JSON.")
	showSecrets := cmd.Flags().Bool("show-secrets", false, "Print the values of sensitive fields too.")
	return a.manifestCommand(cmd, func(ctx context.Context, c *client.Client, job runner.Job) error {
		job.MaskSensitive = !*showSecrets
		text, err := runner.Load(ctx, c, job)
		if err != nil {
			return err
		}
		if *asJSON {
			text = append(text, '\n')
		} else if text, err = yamldoc.FromJSON(text); err != nil {
			return err
		}
		_, err = os.Stdout.Write(text)
		return err
	})
}

// kindCommand is a command about the schema of the kind in its argument.
func (a app) kindCommand(cmd *cobra.Command, run func(s *schema.Schema, fieldPath string) error) *cobra.Command {
	moduleDir := cmd.Flags().String("module-dir", "", "Read the Go program in this folder, in place of the published one.")
	cmd.Args = cobra.ExactArgs(1)
	cmd.RunE = a.withProject(func(ctx context.Context, p *project.Project, args []string) error {
		kind, fieldPath, _ := strings.Cut(args[0], ".")
		choose := p.ChooseToRead
		if *moduleDir != "" {
			choose = p.Choose // no release is needed
		}
		ref, err := choose(ctx, kind, "")
		if err != nil {
			return err
		}
		s, err := p.ReadSchema(ctx, ref, *moduleDir, true)
		if s == nil {
			return cmp.Or(err, fault.Absent("the program for %s has no protobuf schema", kind))
		}
		return run(s, fieldPath)
	})
	return cmd
}

func (a app) schemaCommand() *cobra.Command {
	return a.kindCommand(&cobra.Command{
		Use: "schema KIND", Short: "Print a kind's JSON Schema, for editors",
		Example: "planton schema AwsS3Bucket > bucket.schema.json",
	}, func(s *schema.Schema, _ string) error {
		text, err := s.JSONSchema()
		if err == nil {
			fmt.Printf("%s\n", text)
		}
		return err
	})
}

func (a app) explainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "explain KIND[.FIELD.PATH]", Short: "Describe a kind's fields, with their defaults and rules",
		Example: "planton explain AwsS3Bucket\nplanton explain KubernetesCronJob.spec --module-version " + exampleTag,
	}
	recursive := cmd.Flags().Bool("recursive", false, "Describe every level of fields.")
	return a.kindCommand(cmd, func(s *schema.Schema, fieldPath string) error {
		depth := 1
		if *recursive {
			depth = 12
		}
		field, err := s.Explain(fieldPath, depth)
		if err != nil {
			return err
		}
		fmt.Printf("KIND:   %s\n", s.Kind())
		if fieldPath != "" {
			fmt.Printf("FIELD:  %s\n", heading(field))
		}
		printDetails(field, "        ")
		if len(field.Fields) > 0 {
			fmt.Println("\nFIELDS:")
			printFields(field.Fields, "  ")
		}
		return nil
	})
}

func heading(f schema.Field) string {
	text := f.Name + " <" + f.Type + ">"
	if f.Required {
		text += " -required-"
	}
	if f.Sensitive {
		text += " -sensitive-"
	}
	return text
}

func printDetails(f schema.Field, indent string) {
	for line := range strings.Lines(cli.Printable(f.Description)) {
		fmt.Println(strings.TrimRight(indent+line, " \n"))
	}
	details := [][2]string{{"default", f.Default}, {"recommended", f.Recommended}, {"one of", strings.Join(f.Values, ", ")}}
	for _, rule := range f.Rules {
		details = append(details, [2]string{"rule", rule})
	}
	for _, detail := range details {
		if detail[1] != "" {
			fmt.Printf("%s%s: %s\n", indent, detail[0], cli.Printable(detail[1]))
		}
	}
}

func printFields(fields []schema.Field, indent string) {
	for _, f := range fields {
		fmt.Println(indent + heading(f))
		printDetails(f, indent+"    ")
		printFields(f.Fields, indent+"  ")
	}
}
