package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/planton-mirror/planton-mirror/internal/cli"
	"github.com/planton-mirror/planton-mirror/internal/config/clientconfig"
	"github.com/planton-mirror/planton-mirror/internal/runner/doctor"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
)

func (a app) doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use: "doctor", Short: "Show the settings in effect, and check that a deploy could work",
		Example: "planton doctor", Args: cobra.NoArgs,
		RunE: a.withoutLock(func(ctx context.Context, p *project.Project, _ []string) error {
			shown := p.Config
			if here, err := p.WithSettingsOf(""); err == nil { // a check reports a file that cannot be used
				shown = here.Config
			}
			row := func(e clientconfig.Effective) []string { return []string{e.Key, e.Value, e.From} }
			if err := cli.Table(false, "SETTING\tVALUE\tFROM", shown.Effective(), row); err != nil {
				return err
			}
			fmt.Println()
			failed := 0
			for _, check := range doctor.Checks {
				status := "ok"
				found, err := check.Run(ctx, p)
				if err != nil {
					failed++
					status, found = "FAIL", err.Error()
				}
				indented := strings.ReplaceAll(cli.Printable(found), "\n", "\n                ")
				fmt.Printf("%-5s %-9s %s\n", status, check.Name, indented)
			}
			if failed > 0 {
				return fmt.Errorf("%d of %d checks failed", failed, len(doctor.Checks))
			}
			return nil
		}),
	}
}
