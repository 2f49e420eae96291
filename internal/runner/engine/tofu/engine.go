// Package tofu is the engine that runs Terraform's modules, with the real OpenTofu CLI or with Terraform's.
// planton installs the providers itself, so the tool never reaches a registry.
package tofu

import (
	"context"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/config/clientconfig"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/backend"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/modules"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/providers"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/tofucli"
	"github.com/planton-mirror/planton-mirror/internal/runner/fetch"
	"github.com/planton-mirror/planton-mirror/internal/runner/pins"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/runner/releases"
	"github.com/planton-mirror/planton-mirror/internal/runner/report"
	"github.com/planton-mirror/planton-mirror/internal/runner/schemas"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tfmodule"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// Engine implements [engine.Engine].
type Engine struct {
	config    *clientconfig.Config
	pins      *pins.Pins
	fetcher   *fetch.Fetcher
	releases  *releases.Releases
	report    report.Reporter
	schemas   *schemas.Finder
	modules   *modules.Modules
	providers *providers.Providers
	cli       *tofucli.Finder
	backends  backend.Finder
}

// New returns the engine of a project.
func New(p *project.Project) *Engine {
	return &Engine{
		config:    p.Config,
		pins:      p.Pins,
		fetcher:   p.Fetcher,
		releases:  p.Releases,
		report:    p.Report,
		schemas:   &schemas.Finder{Releases: p.Releases},
		modules:   modules.New(p),
		providers: providers.New(p),
		cli:       tofucli.New(p),
		backends:  backend.Finder{Config: p.Config, Report: p.Report},
	}
}

// UsesProgram implements [engine.Engine]. Init makes a workspace ready to plan in.
func (e *Engine) UsesProgram(op engine.Operation) bool {
	return op.ReachesResources() || op == engine.Init
}

// Program implements [engine.Engine].
func (e *Engine) Program(ctx context.Context, ref releases.Ref, moduleDir string) (engine.Program, error) {
	return e.modules.Get(ctx, ref, moduleDir)
}

// Pinned implements [engine.Engine].
func (e *Engine) Pinned(on platform.Platform) map[artifact.Name]engine.Install {
	if on != platform.Host() {
		return nil
	}
	installs := map[artifact.Name]engine.Install{}
	for _, entry := range e.pins.Lock.Providers {
		pin, _ := entry.On(on.String())
		zip, _ := tofudist.PackageOf(pin.Name) // checked when the lock was read
		need := func(ctx context.Context) error {
			return e.installProvider(ctx, tfmodule.Requirement{Provider: zip.Provider}, zip.Version)
		}
		installs[pin.Name] = engine.Install{Dir: e.providers.Dir(zip), Need: need}
	}
	for _, entry := range e.pins.Lock.Tofu {
		pin, _ := entry.On(on.String())
		install := engine.Install{Need: e.installCLI}
		// A flag may name another version, and the lock's is then only downloaded.
		if e.cli.Named(e.pins.Lock) == entry.Tag {
			install.Dir = e.cli.Dir(entry.Tag)
		}
		installs[pin.Name] = install
	}
	return installs
}

func (e *Engine) installProvider(ctx context.Context, need tfmodule.Requirement, version string) error {
	provider, err := e.providers.Ensure(ctx, need, version)
	if err != nil {
		return err
	}
	provider.Release()
	return nil
}

func (e *Engine) installCLI(ctx context.Context) error { return e.getCLI(ctx, contract.TofuTool) }

func (e *Engine) getCLI(ctx context.Context, tool contract.Tool) error {
	cli, err := e.cli.Get(ctx, tool)
	if err != nil {
		return err
	}
	cli.Release()
	return nil
}
