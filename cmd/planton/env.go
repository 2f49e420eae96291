package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/planton-mirror/planton-mirror/internal/download"
	"github.com/planton-mirror/planton-mirror/internal/fault"
	"github.com/planton-mirror/planton-mirror/internal/shellenv"
)

func (a app) envCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "env", Short: "Print the settings that make an unmodified pulumi use the mirror", Args: cobra.NoArgs,
		Example: "eval \"$(planton env)\"\nplanton env --shell powershell | Invoke-Expression\nplanton env --shell github >> \"$GITHUB_ENV\"",
	}
	shell := cmd.Flags().String("shell", "sh", "sh, powershell or github.")
	withToken := cmd.Flags().Bool("with-token", false, "Put PLANTON_TOKEN into the URLs. Pulumi prints it in errors, so use a read-only one that expires.")
	cmd.RunE = a.withDownloader(func(_ context.Context, d *download.Downloader, _ []string) error {
		if d.Mirror() == nil {
			return fault.Invalid("there is no mirror to point Pulumi at: set PLANTON_MIRROR")
		}
		token := ""
		if *withToken {
			if token = d.Settings().Token; token == "" {
				return fault.Invalid("--with-token needs PLANTON_TOKEN")
			}
		}
		text, err := shellenv.Format(*shell, shellenv.ForPulumi(d.Mirror().URL(), token))
		fmt.Print(text)
		return err
	})
	return cmd
}
