package engines

import (
	"context"

	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/plugins"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/modules"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tfmodule"
)

// PluginsOf returns the plugins that a locked component links, under a project's rules. It fetches the binary.
func PluginsOf(ctx context.Context, p *project.Project, component lockfile.Entry) ([]pulumidist.Plugin, error) {
	pin, _ := component.On(component.Files[0].Platform) // every platform's binary links the same
	binary, err := p.Fetcher.Pinned(ctx, pin)
	if err != nil {
		return nil, err
	}
	return plugins.New(p).LinkedBy(p.Releases.RefOf(component), binary.Path)
}

// ProvidersOf returns what a locked module requires, for each of its tools. It fetches the zip, which is only text.
func ProvidersOf(ctx context.Context, p *project.Project, module lockfile.Entry) ([]tfmodule.Requirement, error) {
	reader := modules.New(p)
	program, err := reader.Get(ctx, p.Releases.RefOf(module), "")
	if err != nil {
		return nil, err
	}
	defer program.Close()
	var needs []tfmodule.Requirement
	for _, tool := range module.Tools {
		read, err := reader.Read(program, tool)
		if err != nil {
			return nil, err
		}
		needs = append(needs, read.Declared.Providers...)
	}
	return needs, nil
}
