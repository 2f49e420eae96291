// Command planton-mirror runs a mirror, and administers a running one.
package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/planton-mirror/planton-mirror/internal/cli"
	"github.com/planton-mirror/planton-mirror/internal/config/serverconfig"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

func main() { os.Exit(cli.Main(newRoot())) }

func newRoot() *cobra.Command {
	root := cli.Root("planton-mirror", "A verified mirror of Planton components, Pulumi plugins and the Pulumi CLI",
		`planton-mirror keeps verified copies of release assets and serves them.

Every command but serve, config, keygen and inspect reaches a running server
through PLANTON_MIRROR and PLANTON_TOKEN.`)
	root.PersistentPreRun = func(cmd *cobra.Command, _ []string) {
		// A command that takes the server's configuration warns once it has read that.
		if !cmd.Hidden && cmd.Flags().Lookup("config") == nil {
			warn(cmd, os.Getenv(serverconfig.EnvName("config")))
		}
	}
	root.AddCommand(serveCommand(), configCommand())
	root.AddCommand(publishCommand(), listCommand(), sbomCommand(), auditCommand(), tokenCommand())
	root.AddCommand(keygenCommand(), exportCommand(), inspectCommand(), importCommand())
	root.AddCommand(inventoryCommand(), wantsCommand())
	root.AddCommand(decisionCommands()...)
	root.AddCommand(syncCommand(), compactCommand(), gcCommand(), verifyCommand(), trimCommand(), jobsCommand())
	cli.Once(root, "config", "store", "key", "output")
	cli.Once(root, "ca-file", "client-cert", "client-key", "tls-cert", "tls-key", "tls-client-ca")
	cli.Once(root, "token-file", "admin-token-file", "github-token-file", "parent-token-file")
	cli.Once(root, "source", "tag", "component", "platform", "module", "digest", "subject", "actor", "action")
	return root
}

// warn reports the variables that nothing reads. The sources in the server's file may read their own.
func warn(cmd *cobra.Command, file string) {
	var sources []source.Source
	if cfg, err := serverconfig.Load(file, nil); err == nil { // this command does not depend on the file
		sources = cli.Readers(cfg.Sources, cfg.Registries)
	}
	cli.Warn(cmd.Root().Name(), cli.UnknownVariables(sources, nil))
}
