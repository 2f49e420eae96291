package main

import (
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/shellenv"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofurc"
)

func (a app) envCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "env",
		Short: "Print the settings that make an unmodified pulumi or tofu use the mirror",
		Args:  cobra.NoArgs,
		Long: `Print the settings that make an unmodified pulumi or tofu use the mirror.

They turn off Pulumi's registry, which would be a way round the mirror. So for a
resource plugin that Pulumi has no built-in knowledge of, 'pulumi plugin install'
says "package not found" unless it is given --server github://api.github.com/OWNER.

For tofu it writes a CLI configuration in planton's home, with a copy of your own
in it, and names that in TF_CLI_CONFIG_FILE. Your own is never changed. A mirror
without HTTPS can stand in only for registry.opentofu.org.

Neither tool reads PLANTON_TOKEN. For a mirror that requires a token, pass
--with-token, or it refuses every download. Without HTTPS, tofu then installs no
module from its registry, since it would send the token there.`,
		Example: "eval \"$(planton env)\"\n" +
			"planton env --shell powershell | Invoke-Expression\n" +
			"planton env --shell github >> \"$GITHUB_ENV\"",
	}
	shell := cmd.Flags().String("shell", "sh", "sh, powershell or github.")
	withToken := cmd.Flags().Bool("with-token", false,
		"Put PLANTON_TOKEN into Pulumi's URLs and tofu's configuration. "+
			"Pulumi prints it in errors, so use a read-only one that expires.")
	cmd.RunE = a.withoutLock(func(_ context.Context, p *project.Project, _ []string) error {
		if p.Uplink.Mirror == nil {
			return fault.Invalid("there is no mirror to point Pulumi and tofu at: set PLANTON_MIRROR")
		}
		token := ""
		if *withToken {
			token = p.Config.Token
			if token == "" {
				return fault.Invalid("--with-token needs PLANTON_TOKEN")
			}
		}
		if token == "" && p.Config.Token != "" {
			p.Report.Notice("Pulumi and tofu do not get your token: if the mirror requires one, pass --with-token")
		}
		variables := slices.Concat(
			pulumidist.MirrorEnv(p.Uplink.Mirror.URL(), token), tofuVariables(p, token), tlsVariables(p))
		text, err := shellenv.Format(*shell, variables)
		if err != nil {
			return err
		}
		fmt.Print(text)
		return nil
	})
	return cmd
}

// tofuVariables never fails, since the settings for Pulumi are of use without them.
func tofuVariables(p *project.Project, token string) []shellenv.Variable {
	mirror, err := tofurc.NewMirror(p.Uplink.Mirror.URL(), strings.TrimSpace(token))
	if err != nil {
		p.Report.Noticef("tofu is not set up: %v", err)
		return nil
	}
	file, err := mirror.Write(p.Config.Path("tofurc"))
	if err != nil {
		const format = "tofu is not set up: %v\n" +
			"To use the mirror, add this to its CLI configuration, in place of any block of the same name:\n%s"
		p.Report.Noticef(format, err, strings.TrimSpace(mirror.Masked().Text()))
		return nil
	}
	if file.Copied != "" {
		p.Report.Noticef("With these settings tofu reads a copy of %s, which is left as it is: "+
			"after you change that, run this again", file.Copied)
	}
	for _, path := range file.Hidden {
		p.Report.Noticef("tofu does not read %s while %s is set", path, tofurc.Variable)
	}
	return []shellenv.Variable{{Name: tofurc.Variable, Value: file.Path}}
}

// tlsVariables passes on the TLS settings that Pulumi and tofu can take, and tells the user of the rest.
func tlsVariables(p *project.Project) []shellenv.Variable {
	s := p.Config
	if s.ClientCert != "" {
		p.Report.Notice("Pulumi and tofu cannot present a client certificate: " +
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
