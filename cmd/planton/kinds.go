package main

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/glob"
	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/cli"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/runner/releases"
)

func (a app) kindsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "kinds [PATTERN]", Short: "List a release's kinds", Args: cobra.MaximumNArgs(1),
		Long: "List a release's kinds, by default the latest's.\n\n" +
			"PATTERN is a part of a name, or a whole one with * and ?. Case and separators do not count.",
		Example: "planton kinds\nplanton kinds bucket\nplanton kinds 'aws*' --module-version " + exampleTag,
	}
	asJSON := cmd.Flags().Bool("json", false, "Print one JSON object a line.")
	cmd.RunE = a.underLock(func(ctx context.Context, p *project.Project, args []string) error {
		typed := strings.Join(args, "")
		pattern := kindPattern(typed)
		if err := glob.Check([]string{pattern}); err != nil {
			return err
		}
		ref, err := p.Releases.ChooseRelease(ctx)
		if err != nil {
			return err
		}
		kinds, listErr := p.Releases.Kinds(ctx, ref)
		var names []string
		kinds = slices.DeleteFunc(kinds, func(k releases.Kind) bool {
			names = append(names, k.Name)
			return !glob.Matches([]string{pattern}, spelling.Fold(k.Name))
		})
		if len(kinds) == 0 && listErr != nil {
			return listErr
		}
		if len(kinds) == 0 {
			hint := spelling.Suggest(typed, names)
			return fault.Absent("no kind of %s %s matches %q%s", ref.Source.Name, ref.Tag, typed, hint)
		}
		if err := cli.Table(*asJSON, "KIND\tENGINES", kinds, kindRow); err != nil {
			return err
		}
		return listErr
	})
	return cmd
}

func kindPattern(typed string) string {
	if strings.Contains(typed, "[") {
		return strings.ToLower(typed) // a hyphen makes a range
	}
	if strings.ContainsAny(typed, "*?") {
		return spelling.Fold(typed)
	}
	return "*" + spelling.Fold(typed) + "*"
}

func kindRow(k releases.Kind) []string {
	var engines []string
	for _, engine := range k.Engines {
		engines = append(engines, string(engine))
	}
	return []string{k.Name, strings.Join(engines, ", ")}
}
