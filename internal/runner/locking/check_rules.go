package locking

import (
	"context"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/runner/engines"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/runner/releases"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// checkRules looks for plugins that the repository's rules add. Only a component's binary
// shows whether a rule applies to it, so that is fetched if the lock lacks what a rule names.
func (in *inspection) checkRules(ctx context.Context, p *project.Project, ref releases.Ref) error {
	lock := p.Pins.Lock
	isUnmet := func(rule source.Rule) bool {
		fits := func(plugin pulumidist.Plugin) bool {
			sameVersion := rule.Version == "" || strings.TrimPrefix(rule.Version, "v") == plugin.Version
			return sameVersion && (rule.Name == "" || rule.Name == plugin.Name)
		}
		return !rule.Exclude && !slices.ContainsFunc(lock.PinnedPlugins(), fits)
	}
	key := ref.Source.Name + " " + ref.Component + " " + p.Config.RepoFile
	if slices.Contains(in.ruled, key) || !slices.ContainsFunc(p.Config.RepoPlugins, isUnmet) {
		return nil
	}
	in.ruled = append(in.ruled, key)

	entry, _ := p.Releases.Locked(ref)
	linked, err := engines.PluginsOf(ctx, p, entry)
	if err != nil {
		return err
	}
	for _, plugin := range linked {
		if _, ok := lock.Plugin(plugin); !ok {
			const format = "the plugin %s is not locked, and %s needs it under the rules of %s"
			in.addGap(format, plugin, ref.Kind, fromHere(p.Config.RepoFile))
		}
	}
	return nil
}
