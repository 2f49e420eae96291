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
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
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
		Use: "load -f MANIFEST", Aliases: []string{"load-manifest"}, Short: "Print a manifest as it will be deployed, with defaults applied",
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

// kindCommand is a command about the schema of the kind in its argument.
func (a app) kindCommand(cmd *cobra.Command, run func(s *schema.Schema, fieldPath string) error) *cobra.Command {
	moduleDir := cmd.Flags().String("module-dir", "", "Read the Go program in this folder, in place of the published one.")
	cli.Once(cmd, "module-dir")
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
