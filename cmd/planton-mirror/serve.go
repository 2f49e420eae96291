package main

import (
	"context"
	"errors"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/planton-mirror/planton-mirror/internal/base/interrupts"
	"github.com/planton-mirror/planton-mirror/internal/cli"
	"github.com/planton-mirror/planton-mirror/mirror"
)

func serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "serve", Short: "Run the mirror", Args: cobra.NoArgs,
		Long: `Run the mirror. It needs no configuration.

Each flag is also a key of the configuration file, and a variable such as
PLANTON_MIRROR_DATA_DIR. A flag wins over a variable, and a variable over the file.
Secrets have no flag: name a file, as with --admin-token-file, or set a variable,
such as PLANTON_MIRROR_ADMIN_TOKEN.

SIGHUP reads the configuration and the files that it names again.`,
		Example: "planton-mirror serve\nplanton-mirror serve --listen :8080 --store s3://artifacts/planton",
	}
	settings := settingFlags(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		// The live heap is a few megabytes, so small requests would start a collection many times a second.
		// This counts as live without being resident. A higher GOGC would also multiply the memory of delta work.
		defer runtime.KeepAlive(make([]byte, 16<<20))
		hangups := interrupts.Hangups(cmd.Context()) // one that comes during the start waits
		cfg := settings()
		loaded, err := load(cmd, cfg)
		if err != nil {
			return err
		}
		log := loaded.Logger(os.Stderr, loaded.Level())
		for _, warning := range cli.UnknownVariables(cli.Readers(loaded.Sources, loaded.Registries), nil) {
			log.Warn(warning)
		}
		server, err := mirror.Open(cmd.Context(), cfg)
		if err != nil {
			return err
		}
		err = serve(cmd.Context(), server, hangups)
		return errors.Join(err, server.Close())
	}
	return cmd
}

// serve reloads the server at each hangup, until it has stopped.
func serve(ctx context.Context, server *mirror.Server, hangups <-chan struct{}) error {
	stopped := make(chan error, 1)
	go func() { stopped <- server.ListenAndServe(ctx) }()
	for {
		select {
		case err := <-stopped:
			return err
		case <-hangups:
			_ = server.Reload() // it logs why it failed, and goes on as it was
		}
	}
}
