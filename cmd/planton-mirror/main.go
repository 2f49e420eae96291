// Command planton-mirror runs a mirror, and administers a running one.
package main

import (
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/planton-mirror/planton-mirror/internal/cli"
)

func main() { os.Exit(cli.Main(newRoot())) }

func newRoot() *cobra.Command {
	root := cli.Root("planton-mirror", "A verified mirror of Planton components, Pulumi plugins and the Pulumi CLI",
		`planton-mirror keeps verified copies of release assets and serves them.

Every command but serve, config, keygen and inspect reaches a running server
through PLANTON_MIRROR and PLANTON_TOKEN.`)
	root.AddCommand(serveCommand(), configCommand(), publishCommand(), listCommand(), sbomCommand(), auditCommand(), tokenCommand(),
		keygenCommand(), exportCommand(), inspectCommand(), importCommand(), inventoryCommand(), wantsCommand())
	root.AddCommand(slices.Concat(decisionCommands(), jobCommands())...)
	return root
}
