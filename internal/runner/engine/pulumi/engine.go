// Package pulumi is the engine that runs the real Pulumi CLI, with planton as its language host.
package pulumi

import (
	"context"

	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/config/clientconfig"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/backend"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/plugins"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/programs"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/pulumicli"
	"github.com/planton-mirror/planton-mirror/internal/runner/fetch"
	"github.com/planton-mirror/planton-mirror/internal/runner/pins"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/runner/releases"
	"github.com/planton-mirror/planton-mirror/internal/runner/report"
)

// Engine implements [engine.Engine].
type Engine struct {
	config   *clientconfig.Config
	pins     *pins.Pins
	fetcher  *fetch.Fetcher
	report   report.Reporter
	programs *programs.Programs
	plugins  *plugins.Plugins
	cli      *pulumicli.Finder
	backends backend.Finder
}

// New returns the engine of a project.
func New(p *project.Project) *Engine {
	cli := pulumicli.New(p)
	return &Engine{
		config:   p.Config,
		pins:     p.Pins,
		fetcher:  p.Fetcher,
		report:   p.Report,
		programs: programs.New(p),
		plugins:  plugins.New(p),
		cli:      cli,
		backends: backend.Finder{Config: p.Config, CLI: cli},
	}
}

// Program implements [engine.Engine].
func (e *Engine) Program(ctx context.Context, ref releases.Ref, moduleDir string) (engine.Program, error) {
	if err := pulumicli.CheckOverrides(); err != nil {
		return engine.Program{}, err // nothing that is downloaded could run
	}
	return e.programs.Get(ctx, ref, moduleDir)
}

// Pinned implements [engine.Engine].
func (e *Engine) Pinned(on platform.Platform) []engine.Need {
	e.plugins.AddLockedServers(on)
	if on != platform.Host() {
		return nil
	}
	installCLI := func(ctx context.Context) error {
		_, err := e.cli.Get(ctx)
		return err
	}
	installPlugins := func(ctx context.Context) error { return e.plugins.InstallAll(ctx, e.pins.Lock.PinnedPlugins()) }
	if len(e.pins.Lock.Pulumi) == 0 {
		return []engine.Need{installPlugins}
	}
	return []engine.Need{installCLI, installPlugins}
}
