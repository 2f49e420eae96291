// Package modules gets a component's Terraform module, from its release or from the user's folder, and reads it.
package modules

import (
	"context"
	"fmt"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/fetch"
	"github.com/planton-mirror/planton-mirror/internal/runner/pins"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/runner/releases"
	"github.com/planton-mirror/planton-mirror/internal/runner/report"
)

// Modules is safe for concurrent use.
type Modules struct {
	cache    *cache.Cache
	fetcher  *fetch.Fetcher
	pins     *pins.Pins
	releases *releases.Releases
	report   report.Reporter
	home     string
}

// New returns the modules of a project.
func New(p *project.Project) *Modules {
	return &Modules{
		cache: p.Cache, fetcher: p.Fetcher, pins: p.Pins, releases: p.Releases, report: p.Report, home: p.Config.Home,
	}
}

// Get returns the module that ref names, verified, or the one in moduleDir.
func (m *Modules) Get(ctx context.Context, ref releases.Ref, moduleDir string) (engine.Program, error) {
	if moduleDir != "" && m.pins.Strict {
		return engine.Program{}, fault.Refused("a lock cannot pin a module from --module-dir, and --locked is set: " +
			"pass --locked=false, or publish the module and lock that release")
	}
	if moduleDir != "" {
		return engine.Program{Dir: moduleDir, Close: func() {}}, nil
	}
	pin, err := m.pinOf(ref)
	if err != nil {
		return engine.Program{}, err
	}
	release := m.cache.Hold(ctx, pin.Name)
	zip, err := m.fetcher.Pinned(ctx, pin)
	if err != nil {
		release()
		return engine.Program{}, m.releases.ExplainAbsence(ctx, ref, err)
	}
	return engine.Program{Module: zip, Close: release}, nil
}

// Locked returns the lock's entry for ref's module. It is zero if there is none at that version.
func (m *Modules) Locked(ref releases.Ref) lockfile.Entry {
	if e, ok := m.releases.Locked(ref); ok && e.Tag == ref.Tag {
		return e
	}
	return lockfile.Entry{}
}

// pinOf has no digest if the lock has none, and allows that.
func (m *Modules) pinOf(ref releases.Ref) (lockfile.Pin, error) {
	if pin, ok := m.Locked(ref).On(lockfile.AnyPlatform); ok {
		return pin, nil
	}
	if err := m.releases.RequireVersion(ref); err != nil {
		return lockfile.Pin{}, err
	}
	what := fmt.Sprintf("the module of %s %s of %s", ref.Component, ref.Tag, ref.Source.Name)
	lockFlags := fmt.Sprintf("-f MANIFEST --provisioner %s --module-version %s", ref.Tool, ref.Tag)
	if err := m.pins.AllowUnpinned(what, lockFlags); err != nil {
		return lockfile.Pin{}, err
	}
	if m.pins.HasFile() {
		m.report.Noticef("%s is not pinned by %s", what, m.pins.Path)
	}
	name, err := ref.ModuleName()
	return lockfile.Pin{Name: name}, err
}
