package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/cli"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/plugincache"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/plugins"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
)

func (a app) pluginCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "plugin", Short: "Manage Pulumi's plugin cache, through the mirror"}
	cmd.AddCommand(a.pluginInstallCommand(), pluginListCommand(), pluginRemoveCommand())
	return cmd
}

// pluginArgs reads KIND [NAME [VERSION]].
func pluginArgs(args []string) (pulumidist.Plugin, error) {
	args = append(slices.Clone(args), "", "", "")
	p := pulumidist.Plugin{Kind: args[0], Name: args[1], Version: strings.TrimPrefix(args[2], "v")}
	if !p.HasValidParts() {
		const format = "write KIND NAME VERSION, as in 'resource kubernetes 4.18.4'; the kinds are %s"
		return p, fault.Invalid(format, strings.Join(pulumidist.PluginKinds, ", "))
	}
	return p, nil
}

func (a app) pluginInstallCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "install KIND NAME [VERSION]", Short: "Download, verify and install a plugin",
		Args:    cobra.RangeArgs(2, 3),
		Example: "planton plugin install resource kubernetes 4.18.4",
	}
	var opts plugins.InstallOptions
	server := cmd.Flags().String("server", "", "The plugin's download URL, as Pulumi writes it.")
	checksum := cmd.Flags().String("checksum", "", "The SHA-256 that the archive must have.")
	exact := cmd.Flags().Bool("exact", false, "Install this version even if a newer one is there.")
	cmd.Flags().StringVarP(&opts.File, "file", "f", "", "Install from this archive.")
	cmd.Flags().BoolVar(&opts.Reinstall, "reinstall", false, "Replace the plugin if it is there.")
	cli.Once(cmd, "server", "checksum", "file")
	cmd.RunE = a.underLock(func(ctx context.Context, p *project.Project, args []string) error {
		plugin, err := pluginArgs(args)
		if err != nil {
			return err
		}
		if err := opts.Checksum.UnmarshalText([]byte(*checksum)); err != nil {
			return fault.Invalid("--checksum: %w", err)
		}
		plugin.Server = *server
		if plugin.Version == "" && opts.File != "" {
			return fault.Invalid("--file needs the plugin's version")
		}
		installer := plugins.New(p)
		if plugin.Version == "" {
			plugin.Version, err = installer.LatestVersion(ctx, plugin)
			if err != nil {
				return err
			}
		}
		unpacked := plugincache.Default()
		newer, hasNewer := unpacked.Newer(plugin)
		onlyThis := *exact || p.Pins.Strict || opts != (plugins.InstallOptions{})
		if !hasNewer || onlyThis || unpacked.Has(plugin) {
			return installer.Install(ctx, plugin, opts)
		}
		p.Report.Noticef("%s is installed, which is newer; pass --exact to install %s as well", newer, plugin.Version)
		newer.Server = plugin.Server
		return installer.Install(ctx, newer, opts) // which checks it
	})
	return cmd
}

func pluginListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "ls", Aliases: []string{"list"}, Short: "List installed plugins", Args: cobra.NoArgs,
		Example: "planton plugin ls",
	}
	asJSON := cmd.Flags().Bool("json", false, "Print one JSON object a line.")
	cmd.RunE = func(*cobra.Command, []string) error {
		row := func(p pulumidist.Plugin) []string { return []string{p.Kind, p.Name, p.Version} }
		return cli.Table(*asJSON, "KIND\tNAME\tVERSION", plugincache.Default().Installed(), row)
	}
	return cmd
}

func pluginRemoveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "rm [KIND [NAME [VERSION]]]", Aliases: []string{"remove"}, Short: "Remove installed plugins",
		Args:    cobra.MaximumNArgs(3),
		Example: "planton plugin rm resource kubernetes 4.18.4\nplanton plugin rm --all",
	}
	all := cmd.Flags().BoolP("all", "a", false, "Remove every plugin.")
	cmd.Flags().BoolP("yes", "y", false, "Accepted as Pulumi accepts it; planton does not ask.")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 && !*all {
			return fault.Invalid("name the plugins to remove, or pass --all")
		}
		want, err := pluginArgs(args)
		if err != nil {
			return err
		}
		unpacked := plugincache.Default()
		removed := 0
		for _, p := range unpacked.List() {
			if !p.Fits(want) {
				continue
			}
			if err := unpacked.Remove(cmd.Context(), p); err != nil {
				return err
			}
			removed++
			fmt.Println("Removed", p)
		}
		if removed == 0 && !*all {
			return fault.Absent("no installed plugin matches; 'planton plugin ls' lists them")
		}
		return nil
	}
	return cmd
}
