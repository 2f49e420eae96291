package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/cli"
	"github.com/planton-mirror/planton-mirror/internal/runner/plugincache"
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
	probe := pulumidist.Plugin{Kind: cmp.Or(p.Kind, "tool"), Name: cmp.Or(p.Name, "x"), Version: cmp.Or(p.Version, "0.0.0")}
	if parsed, _ := pulumidist.ParsePlugin(probe.String()); parsed != probe {
		return p, fault.Invalid("write KIND NAME VERSION, as in 'resource kubernetes 4.18.4'; the kinds are %s", strings.Join(pulumidist.PluginKinds, ", "))
	}
	return p, nil
}

func (a app) pluginInstallCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "install KIND NAME [VERSION]", Short: "Download, verify and install a plugin", Args: cobra.RangeArgs(2, 3),
		Example: "planton plugin install resource kubernetes 4.18.4",
	}
	var opts project.InstallOptions
	server := cmd.Flags().String("server", "", "The plugin's download URL, as Pulumi writes it.")
	checksum := cmd.Flags().String("checksum", "", "The SHA-256 that the archive must have.")
	exact := cmd.Flags().Bool("exact", false, "Install this version even if a newer one is there.")
	cmd.Flags().StringVarP(&opts.File, "file", "f", "", "Install from this archive.")
	cmd.Flags().BoolVar(&opts.Reinstall, "reinstall", false, "Replace the plugin if it is there.")
	cli.Once(cmd, "server", "checksum", "file")
	cmd.RunE = a.withProject(func(ctx context.Context, p *project.Project, args []string) error {
		plugin, err := pluginArgs(args)
		if err != nil {
			return err
		}
		if err := opts.Checksum.UnmarshalText([]byte(*checksum)); err != nil {
			return fault.Invalid("--checksum: %w", err)
		}
		if plugin.Server = *server; plugin.Version == "" && opts.File != "" {
			return fault.Invalid("--file needs the plugin's version")
		} else if plugin.Version == "" {
			if plugin.Version, err = p.LatestPlugin(ctx, plugin); err != nil {
				return err
			}
		}
		cache := plugincache.Default()
		newer, hasNewer := cache.Newer(plugin)
		onlyThis := *exact || p.Settings().Locked || opts != (project.InstallOptions{})
		if !hasNewer || onlyThis || cache.Has(plugin) {
			return p.InstallPlugin(ctx, plugin, opts)
		}
		p.Noticef("%s is installed, which is newer; pass --exact to install %s as well", newer, plugin.Version)
		newer.Server = plugin.Server
		return p.InstallPlugin(ctx, newer, opts) // which checks it
	})
	return cmd
}

func pluginListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "ls", Aliases: []string{"list"}, Short: "List installed plugins", Example: "planton plugin ls", Args: cobra.NoArgs}
	asJSON := cmd.Flags().Bool("json", false, "Print one JSON object a line.")
	cmd.RunE = func(*cobra.Command, []string) error {
		installed := plugincache.Default().Installed()
		return cli.Table(*asJSON, "KIND\tNAME\tVERSION", installed, func(p pulumidist.Plugin) []string { return []string{p.Kind, p.Name, p.Version} })
	}
	return cmd
}

func pluginRemoveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "rm [KIND [NAME [VERSION]]]", Aliases: []string{"remove"}, Short: "Remove installed plugins", Args: cobra.MaximumNArgs(3),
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
		cache, removed := plugincache.Default(), 0
		for _, p := range cache.List() {
			if cmp.Or(want.Kind, p.Kind) == p.Kind && cmp.Or(want.Name, p.Name) == p.Name && cmp.Or(want.Version, p.Version) == p.Version {
				if err := cache.Remove(cmd.Context(), p); err != nil {
					return err
				}
				removed++
				fmt.Println("Removed", p)
			}
		}
		if removed == 0 && !*all {
			return fault.Absent("no installed plugin matches; 'planton plugin ls' lists them")
		}
		return nil
	}
	return cmd
}
