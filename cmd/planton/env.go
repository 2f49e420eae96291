package main

import (
	"context"
	"fmt"
	"path/filepath"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/shellenv"
	"github.com/planton-mirror/planton-mirror/internal/runner/download"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
)

func (a app) envCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "env", Short: "Print the settings that make an unmodified pulumi use the mirror", Args: cobra.NoArgs,
		Long: `Print the settings that make an unmodified pulumi use the mirror.

They turn off Pulumi's registry, which would be a way round the mirror. So for a
resource plugin that Pulumi has no built-in knowledge of, 'pulumi plugin install'
says "package not found" unless it is given --server github://api.github.com/OWNER.`,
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
		variables := append(pulumidist.MirrorEnv(d.Mirror().URL(), token), tlsVariables(d)...)
		text, err := shellenv.Format(*shell, variables)
		fmt.Print(text)
		return err
	})
	return cmd
}

// tlsVariables passes on the TLS settings that Pulumi can take, and tells the user of the rest.
func tlsVariables(d *download.Downloader) []shellenv.Variable {
	s := d.Settings()
	if s.ClientCert != "" {
		d.Noticef("Pulumi cannot present a client certificate: if the mirror wants a credential, pass --with-token")
	}
	if s.CAFile == "" {
		return nil
	}
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		d.Noticef("On this system Pulumi trusts only the system's certificate store: add %s to it", s.CAFile)
		return nil
	}
	bundle, err := shellenv.TrustBundle(s.CAFile, s.Path("trust"))
	if err != nil {
		d.Noticef("%s names only %s, so other programs may distrust public hosts: %v",
			shellenv.TrustVariable, s.CAFile, err)
		bundle, _ = filepath.Abs(s.CAFile) // it has just been read
	}
	return []shellenv.Variable{{Name: shellenv.TrustVariable, Value: bundle}}
}
