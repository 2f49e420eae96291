// Package releases decides which release of which source a kind comes from, and says what a release holds.
package releases

import (
	"github.com/planton-mirror/planton-mirror/internal/config/clientconfig"

	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/fetch"
	"github.com/planton-mirror/planton-mirror/internal/runner/pins"
	"github.com/planton-mirror/planton-mirror/internal/runner/report"
	"github.com/planton-mirror/planton-mirror/internal/runner/sources"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// Releases is safe for concurrent use. Set all its fields.
type Releases struct {
	Config  *clientconfig.Config
	Sources *sources.Sources
	Pins    *pins.Pins
	Cache   *cache.Cache
	Fetcher *fetch.Fetcher
	Report  report.Reporter
}

// Ref is a component at a release.
type Ref struct {
	Kind      string // as typed
	Component string
	// APIVersion is the manifest's, if there is one.
	APIVersion string
	Source     source.Source
	// Tag is empty when nothing names a version.
	Tag string
}

// SameComponent reports whether other is the same component from the same source, at any version.
func (ref Ref) SameComponent(other Ref) bool {
	return ref.Component == other.Component && ref.Source.Name == other.Source.Name
}

// Locked returns the lock's entry for a component, which may be at another version than ref's.
func (r *Releases) Locked(ref Ref) (lockfile.Entry, bool) {
	return r.Pins.Lock.Component(ref.Source.Name, ref.Component)
}

// RefOf returns the component that a lock's entry pins.
func (r *Releases) RefOf(e lockfile.Entry) Ref {
	return Ref{Component: e.Name, Source: r.Sources.Get(e.Source), Tag: e.Tag}
}

// from returns ref as another source would have it.
func (r *Releases) from(source string, ref Ref) Ref {
	ref.Source = r.Sources.Get(source)
	return ref
}
