package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/cli"
	"github.com/planton-mirror/planton-mirror/internal/runner/engines"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/runner/schemas"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
)

// kindCommand is a command about the schema of the kind in its argument.
func (a app) kindCommand(cmd *cobra.Command, run func(s *schema.Schema, fieldPath string) error) *cobra.Command {
	moduleDir := cmd.Flags().String("module-dir", "",
		"Read the Go program in this folder, in place of the published one.")
	cli.Once(cmd, "module-dir")
	cmd.Args = cobra.ExactArgs(1)
	cmd.RunE = a.underLock(func(ctx context.Context, p *project.Project, args []string) error {
		kind, fieldPath, _ := strings.Cut(args[0], ".")
		choose := p.Releases.ChooseToRead
		if *moduleDir != "" {
			choose = p.Releases.Choose // no release is needed
		}
		ref, err := choose(ctx, kind, "")
		if err != nil {
			return err
		}
		s, err := engines.Schemas(p).Find(ctx, schemas.Query{Ref: ref, ModuleDir: *moduleDir, Comments: true})
		if err != nil {
			return err
		}
		if s == nil {
			return fault.Absent("the program for %s has no protobuf schema", kind)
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
		if err != nil {
			return err
		}
		fmt.Printf("%s\n", text)
		return nil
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
	details := [][2]string{
		{"default", f.Default},
		{"recommended", f.Recommended},
		{"one of", strings.Join(f.Values, ", ")},
	}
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
