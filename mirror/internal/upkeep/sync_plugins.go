package upkeep

import (
	"context"
	"fmt"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/assetkind"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/gobin"
	"github.com/planton-mirror/planton-mirror/internal/upstream/componentname"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// pluginsOf returns the plugins that the components among records link.
func (r *run) pluginsOf(ctx context.Context, sources source.Set, records []artifact.Record) []target {
	linked, err := r.upkeep.Derive.ModulesOf(ctx, records)
	if err != nil {
		r.fail(ctx, err)
		return nil
	}
	var plugins []target
	seen := map[artifact.Name]bool{}
	for _, record := range records {
		for _, name := range r.pluginsLinkedBy(sources, record, linked) {
			if !seen[name] {
				seen[name] = true
				plugins = append(plugins, target{name: name})
			}
		}
	}
	return plugins
}

func (r *run) pluginsLinkedBy(
	sources source.Set, record artifact.Record, linked map[artifact.Digest]gobin.Info,
) []artifact.Name {
	_, on, ok := componentname.ParseAsset(record.Name.Asset())
	if !ok {
		return nil
	}
	info, wasRead := linked[record.Content.Digest]
	if !wasRead && assetkind.Of(record.Name).Runs() {
		const format = "%s cannot be read, so its plugins are not known: run 'planton-mirror verify --repair'"
		r.report.Fail(fault.Corrupt(format, record.Name))
	}
	rules := sources.Get(record.Name.Source()).Plugins
	for _, sdk := range pulumidist.Unversioned(info, rules) {
		r.report.Note(fmt.Sprintf("%s %s: %s", record.Name.Source(), record.Name.Tag(), sdk))
	}
	var names []artifact.Name
	for _, plugin := range pulumidist.Plugins(info, rules) {
		name, err := pulumidist.PluginName(sources, plugin, on)
		if err != nil {
			r.report.Fail(err)
			continue
		}
		names = append(names, name)
	}
	return names
}
