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
type Scope struct{ lock string }

// ScopeOf finds a folder's scope, and reads none of its files.
func (p *Project) ScopeOf(dir string) Scope {
	return Scope{lock: pins.Search{File: p.Config.LockFile, Dir: dir}.Path()}
}

// UnderLockOf returns the same command under the lock that the settings name,
// else the nearest at or above dir, else the nearest at or above the current folder. dir may be empty.
func (p *Project) UnderLockOf(dir string) (*Project, error) {
	pinned, err := pins.Open(pins.Search{File: p.Config.LockFile, Dir: dir}, p.Config.Locked)
	if err != nil {
		return nil, err
	}
	return p.Under(pinned), nil
}
