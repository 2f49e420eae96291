package main

import (
	"errors"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/planton-mirror/planton-mirror/internal/cli"
	"github.com/planton-mirror/planton-mirror/mirror"
)

func serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "serve", Short: "Run the mirror", Args: cobra.NoArgs,
		Long: `Run the mirror. It needs no configuration.

Each flag is also a key of the configuration file, and a variable such as
PLANTON_MIRROR_DATA_DIR. A flag wins over a variable, and a variable over the file.
Secrets have no flag: set PLANTON_MIRROR_ADMIN_TOKEN and PLANTON_MIRROR_GITHUB_TOKEN.`,
		Example: "planton-mirror serve\nplanton-mirror serve --listen :8080 --store s3://artifacts/planton",
	}
	settings := settingFlags(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		// The live heap is a few megabytes, so small requests would start a collection many times a second.
		// This counts as live without being resident. A higher GOGC would also multiply the memory of delta work.
		defer runtime.KeepAlive(make([]byte, 16<<20))
		cfg := settings()
		loaded, err := load(cmd, cfg)
		if err != nil {
			return err
		}
		cfg.Logger = loaded.Logger(os.Stderr)
		for _, warning := range cli.UnknownVariables(cli.Readers(loaded.Sources, loaded.Registries), nil) {
			cfg.Logger.Warn(warning)
		}
		server, err := mirror.Open(cmd.Context(), cfg)
		if err != nil {
			return err
		}
		err = server.ListenAndServe(cmd.Context())
		return errors.Join(err, server.Close())
	}
	return cmd
}
