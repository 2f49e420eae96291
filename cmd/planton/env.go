package main

import (
	"context"
	"fmt"
	"path/filepath"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/shellenv"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
)

func (a app) envCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "env", Short: "Print the settings that make an unmodified pulumi use the mirror", Args: cobra.NoArgs,
		Long: `Print the settings that make an unmodified pulumi use the mirror.

They turn off Pulumi's registry, which would be a way round the mirror. So for a
resource plugin that Pulumi has no built-in knowledge of, 'pulumi plugin install'
says "package not found" unless it is given --server github://api.github.com/OWNER.`,
		Example: "eval \"$(planton env)\"\n" +
			"planton env --shell powershell | Invoke-Expression\n" +
			"planton env --shell github >> \"$GITHUB_ENV\"",
	}
	shell := cmd.Flags().String("shell", "sh", "sh, powershell or github.")
	withToken := cmd.Flags().Bool("with-token", false,
		"Put PLANTON_TOKEN into the URLs. Pulumi prints it in errors, so use a read-only one that expires.")
	cmd.RunE = a.withoutLock(func(_ context.Context, p *project.Project, _ []string) error {
		if p.Uplink.Mirror == nil {
			return fault.Invalid("there is no mirror to point Pulumi at: set PLANTON_MIRROR")
		}
		token := ""
		if *withToken {
			token = p.Config.Token
			if token == "" {
				return fault.Invalid("--with-token needs PLANTON_TOKEN")
			}
		}
		variables := append(pulumidist.MirrorEnv(p.Uplink.Mirror.URL(), token), tlsVariables(p)...)
		text, err := shellenv.Format(*shell, variables)
		if err != nil {
			return err
		}
		fmt.Print(text)
		return nil
	})
	return cmd
}

// tlsVariables passes on the TLS settings that Pulumi can take, and tells the user of the rest.
func tlsVariables(p *project.Project) []shellenv.Variable {
	s := p.Config
	if s.ClientCert != "" {
		p.Report.Notice("Pulumi cannot present a client certificate: " +
			"if the mirror wants a credential, pass --with-token")
	}
	if s.CAFile == "" {
		return nil
	}
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		p.Report.Noticef("On this system Pulumi trusts only the system's certificate store: add %s to it", s.CAFile)
		return nil
	}
	bundle, err := shellenv.TrustBundle(s.CAFile, s.Path("trust"))
	if err != nil {
		p.Report.Noticef("%s names only %s, so other programs may distrust public hosts: %v",
			shellenv.TrustVariable, s.CAFile, err)
		bundle, _ = filepath.Abs(s.CAFile) // it has just been read
	}
	return []shellenv.Variable{{Name: shellenv.TrustVariable, Value: bundle}}
}
