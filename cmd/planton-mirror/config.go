package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
	"github.com/planton-mirror/planton-mirror/internal/cli"
	"github.com/planton-mirror/planton-mirror/internal/config/serverconfig"
	"github.com/planton-mirror/planton-mirror/internal/config/setting"
	"github.com/planton-mirror/planton-mirror/mirror"
)

// settingFlags adds a flag for each setting. The function that it returns gathers
// those that were given, and for the rest their environment variables.
func settingFlags(flags *pflag.FlagSet) func() mirror.Config {
	file := flags.String("config", "", "A YAML configuration file.")
	given := cli.SettingFlags(flags, serverconfig.Settings())
	return func() mirror.Config {
		path := cmp.Or(*file, os.Getenv(serverconfig.EnvName("config")))
		ambient := map[string]string{}
		if token := os.Getenv("GITHUB_TOKEN"); token != "" && !namesGitHubTokenFile(path) {
			ambient["github-token"] = token
		}
		variables := map[string]string{}
		for _, s := range serverconfig.Settings() {
			if value := os.Getenv(serverconfig.EnvName(s.Key)); value != "" {
				variables[s.Key] = value
			}
		}
		return mirror.Config{
			File:     path,
			Settings: setting.Overlay(serverconfig.Settings(), ambient, variables, given()),
		}
	}
}

// namesGitHubTokenFile reports whether a configuration file sets github-token-file. Its faults are left to load.
func namesGitHubTokenFile(path string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() { // a pipe can be read only once
		return false
	}
	doc, err := yamldoc.ReadFile(path)
	if err != nil {
		return false
	}
	var inFile serverconfig.Config
	return yamldoc.Decode(doc, &inFile) == nil && inFile.GitHubTokenFile != ""
}

// load reads the configuration. If that fails, a mistyped variable may be why, so it warns of those.
func load(cmd *cobra.Command, cfg mirror.Config) (*serverconfig.Config, error) {
	loaded, err := serverconfig.Load(cfg.File, cfg.Settings)
	if err != nil {
		warn(cmd, cfg.File)
	}
	return loaded, err
}

func configCommand() *cobra.Command {
	check := &cobra.Command{
		Use: "check [FILE]", Short: "Validate a configuration without starting anything", Args: cobra.MaximumNArgs(1),
		Example: "planton-mirror config check /etc/planton-mirror/config.yaml",
	}
	settings := settingFlags(check.Flags())
	asJSON := check.Flags().Bool("json", false, "Print the result as JSON.")
	check.Flags().VisitAll(func(f *pflag.Flag) { f.Hidden = f.Name != "config" && f.Name != "json" })
	check.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 1 {
			if cmd.Flags().Changed("config") && settings().File != args[0] {
				return fault.Invalid("the argument and --config name different files: pass one")
			}
			if err := cmd.Flags().Set("config", args[0]); err != nil {
				return err
			}
		}
		loaded, err := load(cmd, settings())
		if err != nil && *asJSON {
			printErr := cli.PrintJSON(map[string]bool{"valid": false})
			return errors.Join(err, printErr)
		}
		if err != nil {
			return err
		}
		unknown := cli.UnknownVariables(cli.Readers(loaded.Sources, loaded.Registries), nil)
		cli.Warn(cmd.Root().Name(), append(unknown, loaded.Warnings()...))
		if *asJSON {
			return cli.PrintJSON(map[string]bool{"valid": true})
		}
		fmt.Println("The configuration is valid.")
		return nil
	}
	cmd := &cobra.Command{Use: "config", Short: "Work with the configuration"}
	cmd.AddCommand(check)
	return cmd
}
