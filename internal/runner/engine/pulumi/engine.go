// Package pulumi is the engine that runs the real Pulumi CLI, with planton as its language host.
package pulumi

import (
	"context"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/config/clientconfig"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/backend"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/plugincache"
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

// UsesProgram implements [engine.Engine].
func (e *Engine) UsesProgram(op engine.Operation) bool { return op.ReachesResources() }

// Program implements [engine.Engine].
func (e *Engine) Program(ctx context.Context, ref releases.Ref, moduleDir string) (engine.Program, error) {
	if err := pulumicli.CheckOverrides(); err != nil {
		return engine.Program{}, err // nothing that is downloaded could run
	}
	stopCLI := e.cli.Begin(ctx)
	program, err := e.programs.Get(ctx, ref, moduleDir)
	if err != nil {
		stopCLI()
		return engine.Program{}, err
	}
	release := program.Close
	program.Close = func() {
		stopCLI()
		release()
	}
	return program, nil
}

// Pinned implements [engine.Engine].
func (e *Engine) Pinned(on platform.Platform) map[artifact.Name]engine.Install {
	e.plugins.AddLockedServers(on)
	if on != platform.Host() {
		return nil
	}
	installs := map[artifact.Name]engine.Install{}
	for _, plugin := range e.pins.Lock.PinnedPlugins() {
		entry, _ := e.pins.Lock.Plugin(plugin)
		pin, _ := entry.On(on.String())
		need := func(ctx context.Context) error { return e.plugins.Ensure(ctx, plugin) }
		installs[pin.Name] = engine.Install{Dir: plugincache.Default().Dir(plugin), Need: need}
	}
	installCLI := func(ctx context.Context) error {
		_, err := e.cli.Get(ctx, pulumicli.Core)
		return err
	}
	for _, entry := range e.pins.Lock.Pulumi {
		pin, _ := entry.On(on.String())
		version := e.cli.Named(e.pins.Lock)
		// A flag may name another version, and the lock's is then only downloaded.
		installs[pin.Name] = engine.Install{Need: installCLI}
		if version == entry.Tag {
			installs[pin.Name] = engine.Install{Dir: e.cli.Dir(version), Need: installCLI}
		}
	}
	return installs
}
