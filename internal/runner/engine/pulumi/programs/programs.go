// Package programs gets a component's Pulumi program: its published binary, or else a build from source.
package programs

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/gobuild"
	"github.com/planton-mirror/planton-mirror/internal/runner/fetch"
	"github.com/planton-mirror/planton-mirror/internal/runner/pins"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/runner/releases"
	"github.com/planton-mirror/planton-mirror/internal/runner/report"
	"github.com/planton-mirror/planton-mirror/internal/upstream/componentname"
	"github.com/planton-mirror/planton-mirror/internal/upstream/origin"
)

// Programs is safe for concurrent use.
type Programs struct {
	cache    *cache.Cache
	fetcher  *fetch.Fetcher
	pins     *pins.Pins
	releases *releases.Releases
	origins  *origin.Origins
	builder  gobuild.Builder
	report   report.Reporter
	// mayBuild allows a build from git when a release lacks the binary.
	mayBuild bool
}

// New returns the programs of a project.
func New(p *project.Project) *Programs {
	return &Programs{
		cache:    p.Cache,
		fetcher:  p.Fetcher,
		pins:     p.Pins,
		releases: p.Releases,
		origins:  p.Uplink.Origins,
		builder: gobuild.Builder{
			BuildsDir: p.Cache.BuildsDir(), CheckoutsDir: p.Config.Path("staging-workspaces"), Report: p.Report,
		},
		report:   p.Report,
		mayBuild: p.Config.SourceFallback,
	}
}

// Fetch returns a component's published binary.
func (p *Programs) Fetch(ctx context.Context, ref releases.Ref, on platform.Platform) (cache.File, error) {
	program, err := p.published(ctx, ref, on)
	if err != nil {
		return cache.File{}, p.releases.ExplainAbsence(ctx, ref, err)
	}
	program.Close()
	return program.Binary, nil
}

// Get returns the program to run on this machine: the one that ref names, or the one in moduleDir.
func (p *Programs) Get(ctx context.Context, ref releases.Ref, moduleDir string) (engine.Program, error) {
	return p.get(ctx, ref, moduleDir, platform.Host())
}

// usualPlatform is the one that every release is published for.
var usualPlatform = platform.Platform{OS: "linux", Arch: "amd64"}

// ForSchema is Get for a binary that need not run here.
func (p *Programs) ForSchema(ctx context.Context, ref releases.Ref, moduleDir string) (cache.File, func(), error) {
	platforms := slices.Compact([]platform.Platform{platform.Host(), usualPlatform})
	program, err := p.get(ctx, ref, moduleDir, platforms...)
	return program.Binary, program.Close, err
}

// IsAtHand reports whether the published binary is pinned or cached.
func (p *Programs) IsAtHand(ref releases.Ref) bool {
	if e, ok := p.releases.Locked(ref); ok && e.Tag == ref.Tag {
		return true
	}
	names, _ := componentname.Candidates(ref.Source.Name, ref.Tag, ref.Component, platform.Host()) // or there are none
	return slices.ContainsFunc(names, func(name artifact.Name) bool {
		_, cached := p.cache.Lookup(name)
		return cached
	})
}

// get takes the first of the platforms for which a binary is published.
func (p *Programs) get(
	ctx context.Context, ref releases.Ref, moduleDir string, platforms ...platform.Platform,
) (program engine.Program, err error) {
	if moduleDir != "" {
		return p.fromFolder(ctx, moduleDir)
	}
	for _, on := range platforms {
		program, err = p.published(ctx, ref, on)
		if !errors.Is(err, artifact.ErrAbsent) {
			break
		}
	}
	if err != nil {
		return p.inPlaceOfPublished(ctx, ref, err)
	}
	return program, nil
}

func (p *Programs) published(ctx context.Context, ref releases.Ref, on platform.Platform) (engine.Program, error) {
	if pin, ok := p.locked(ref, on); ok {
		release := p.cache.Hold(ctx, pin.Name)
		binary, err := p.fetcher.Pinned(ctx, pin)
		return programOf(binary, release, err)
	}
	names, err := p.unpinnedNames(ref, on)
	if err != nil {
		return engine.Program{}, err
	}
	release := p.cache.Hold(ctx, names...)
	binary, err := p.fetcher.Fetch(ctx, names...)
	return programOf(binary, release, err)
}

func programOf(binary cache.File, release func(), err error) (engine.Program, error) {
	if err != nil {
		release()
		return engine.Program{}, err
	}
	return engine.Program{Binary: binary, Close: release}, nil
}

func (p *Programs) locked(ref releases.Ref, on platform.Platform) (lockfile.Pin, bool) {
	e, ok := p.releases.Locked(ref)
	if !ok || e.Tag != ref.Tag {
		return lockfile.Pin{}, false
	}
	return e.On(on.String())
}

// unpinnedNames returns what to ask for, if what the lock lacks may be used.
func (p *Programs) unpinnedNames(ref releases.Ref, on platform.Platform) ([]artifact.Name, error) {
	if err := p.releases.RequireVersion(ref); err != nil {
		return nil, err
	}
	what := fmt.Sprintf("%s %s of %s for %s", ref.Component, ref.Tag, ref.Source.Name, on)
	lockFlags := "-f MANIFEST --module-version " + ref.Tag + p.pins.PlatformFlag(on)
	if err := p.pins.AllowUnpinned(what, lockFlags); err != nil {
		return nil, err
	}
	if p.pins.HasFile() {
		p.report.Noticef("%s is not pinned by %s", what, p.pins.Path)
	}
	return componentname.Candidates(ref.Source.Name, ref.Tag, ref.Component, on)
}
