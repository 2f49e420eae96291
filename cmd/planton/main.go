// Command planton deploys Planton manifests with pre-built, verified components.
package main

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/planton-mirror/planton-mirror/client"
	"github.com/planton-mirror/planton-mirror/internal/cli"
	"github.com/planton-mirror/planton-mirror/internal/config/clientconfig"
	"github.com/planton-mirror/planton-mirror/internal/config/setting"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

func main() {
	// With a small heap, the default pace spends a tenth of a download collecting. With a large one, a slower pace
	// lets garbage grow to several times its size. Ballast that is never touched takes no memory, and gives both.
	ballast := make([]byte, 64<<20)
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(30)
	}
	code := cli.Main(newRoot())
	runtime.KeepAlive(ballast)
	os.Exit(exitCode(code, os.Args[1:]))
}

const exampleTag = contract.ExampleTag

// app is what every command starts from: the settings given as flags.
type app struct{ flags func() map[string]string }

func newRoot() *cobra.Command {
	root := cli.Root("planton", "Deploy Planton manifests with verified Pulumi components and OpenTofu modules",
		`planton downloads a component, verifies it and runs it with Pulumi or OpenTofu. It needs no Go toolchain.

Each global flag is also a variable, such as PLANTON_MIRROR, and a key of
planton.yaml in the home folder. The mirror's token is PLANTON_TOKEN.
A planton.yaml in the repository can set versions, plugin rules and the backend.
When Pulumi or OpenTofu fails, planton exits with that tool's own code.`)
	a := app{cli.SettingFlags(root.PersistentFlags(), setting.Describe[clientconfig.Values]())}
	root.PersistentPreRun = func(cmd *cobra.Command, _ []string) {
		if !cmd.Hidden { // programs call those, again and again
			cli.Warn(root.Name(), cli.UnknownVariables(nil, a.flags()))
		}
	}
	root.AddCommand(a.deployCommands()...)
	root.AddCommand(a.validateCommand(), a.loadCommand(), a.explainCommand(), a.schemaCommand(), a.kindsCommand(),
		a.fetchCommand(), a.lockCommand(), a.cacheCommand(), a.pluginCommand(), a.envCommand(), a.doctorCommand())
	root.AddCommand(a.outdatedCommand(), a.graphCommand(), a.stacksCommand(), a.unlockCommand())
	root.AddCommand(a.imagesCommand(), kubeCredentialCommand())
	cli.Once(root, "source", "module-version", "pulumi-version", "lock-file", "backend-url")
	cli.Once(root, "tofu-version", "backend-type", "backend-bucket", "backend-region", "backend-endpoint")
	cli.Once(root, "ca-file", "client-cert", "client-key", "id-token-file", "token-file", "github-token-file")
	return root
}

func (a app) client() (*client.Client, error) {
	status := cli.NewStatus()
	return client.New(client.Config{Settings: a.flags(), Notice: status.Notice, Progress: status.Progress})
}

// command is the body of a command that works below the public client.
type command func(ctx context.Context, p *project.Project, args []string) error

// withoutLock adapts a command that obeys no lock, or finds its own.
func (a app) withoutLock(run command) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		c, err := a.client()
		if err != nil {
			return err
		}
		return run(cmd.Context(), project.New(c), args)
	}
}

// underLock adapts a command that obeys the lock and the repository's settings at or above the current folder.
func (a app) underLock(run command) func(*cobra.Command, []string) error {
	return a.withoutLock(func(ctx context.Context, p *project.Project, args []string) error {
		p, err := p.UnderLockOf("")
		if err != nil {
			return err
		}
		return run(ctx, p, args)
	})
}
