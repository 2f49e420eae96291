// Package project puts together the parts that one of planton's commands works with, under one lock file.
package project

import (
	"github.com/planton-mirror/planton-mirror/internal/runner/releases"

	"github.com/planton-mirror/planton-mirror/internal/config/clientconfig"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/fetch"
	"github.com/planton-mirror/planton-mirror/internal/runner/pins"
	"github.com/planton-mirror/planton-mirror/internal/runner/report"
	"github.com/planton-mirror/planton-mirror/internal/runner/sources"
	"github.com/planton-mirror/planton-mirror/internal/runner/uplink"
)

// Connection is what outlives a command: the settings, the cache and the open connections.
// It is safe for concurrent use.
type Connection struct {
	config *clientconfig.Config
	report report.Reporter
	cache  *cache.Cache
	uplink *uplink.Uplink
}

// Connect reads the settings, with flags by key. It makes no request.
func Connect(flags map[string]string, reporter report.Reporter) (*Connection, error) {
	cfg, err := clientconfig.Load(flags)
	if err != nil {
		return nil, err
	}
	link, err := uplink.New(cfg, reporter)
	if err != nil {
		return nil, err
	}
	files := &cache.Cache{Dir: cfg.Path(), Report: reporter}
	return &Connection{config: cfg, report: reporter, cache: files, uplink: link}, nil
}

// Project is only a list of parts, each of which uses only those above it. None of its fields is ever changed.
type Project struct {
	Config   *clientconfig.Config
	Report   report.Reporter
	Cache    *cache.Cache
	Uplink   *uplink.Uplink
	Sources  *sources.Sources
	Fetcher  *fetch.Fetcher
	Pins     *pins.Pins
	Releases *releases.Releases

	folders *folders
}

// NewProject starts a command, under no lock yet. It knows nothing of what the mirror told earlier ones.
func (c *Connection) NewProject() *Project {
	link := c.uplink.Fresh()
	defined := sources.New(c.config, link, c.cache)
	p := Project{
		Config:  c.config,
		Report:  c.report,
		Cache:   c.cache,
		Uplink:  link,
		Sources: defined,
		Fetcher: &fetch.Fetcher{Cache: c.cache, Uplink: link, Sources: defined, Report: c.report},
		folders: newFolders(c),
	}
	return p.Under(pins.None(c.config.Locked))
}

// Under returns the same command under other pins.
func (p *Project) Under(pinned *pins.Pins) *Project {
	other := *p
	other.Pins = pinned
	other.Releases = &releases.Releases{
		Config: p.Config, Sources: p.Sources, Pins: pinned, Cache: p.Cache, Fetcher: p.Fetcher, Report: p.Report,
	}
	return &other
}

// Reporting returns the same command, with another listener to all but its downloads.
func (p *Project) Reporting(to report.Reporter) *Project {
	other := *p
	other.Report = to
	return other.Under(p.Pins)
}

// Scope is the files that govern a folder. UnderLockOf gives the same for all folders of one scope.
type Scope struct{ lock, settings string }

// ScopeOf finds a folder's scope, and does not read its lock.
func (p *Project) ScopeOf(dir string) Scope {
	scope := Scope{lock: pins.Search{File: p.Config.LockFile, Dir: dir}.Path()}
	cfg, err := p.folders.settingsOf(dir)
	if err != nil {
		scope.settings = err.Error() // folders that fail alike share a scope, and UnderLockOf reports it
		return scope
	}
	scope.settings = cfg.RepoFile
	return scope
}

// With returns the same command with other settings. Those by which origins are reached must be the same.
func (p *Project) With(cfg *clientconfig.Config) *Project {
	other := *p
	other.Config = cfg
	return other.Under(p.Pins)
}

// WithSettingsOf returns the same command with the repository's planton.yaml that is nearest
// at or above dir, else at or above the current folder, in place of any other. dir may be empty.
func (p *Project) WithSettingsOf(dir string) (*Project, error) {
	cfg, err := p.folders.settingsOf(dir)
	if err != nil {
		return nil, err
	}
	return p.With(cfg), nil
}

// UnderLockOf is WithSettingsOf, under the lock that the settings name or else the one that is found in the same way.
func (p *Project) UnderLockOf(dir string) (*Project, error) {
	p, err := p.WithSettingsOf(dir)
	if err != nil {
		return nil, err
	}
	pinned, err := p.folders.pinsOf(dir)
	if err != nil {
		return nil, err
	}
	return p.Under(pinned), nil
}
