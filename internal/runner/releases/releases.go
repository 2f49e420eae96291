// Package releases decides which release of which source a kind comes from, and says what a release holds.
package releases

import (
	"cmp"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/config/clientconfig"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/fetch"
	"github.com/planton-mirror/planton-mirror/internal/runner/pins"
	"github.com/planton-mirror/planton-mirror/internal/runner/report"
	"github.com/planton-mirror/planton-mirror/internal/runner/sources"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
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
	// Tool is what will run it. Empty is Pulumi.
	Tool contract.Tool
	// Rules correct its plugins, before those of the settings. A lock gives it those of each folder that uses it.
	Rules []source.Rule
}

// For returns the same component, for another tool.
func (ref Ref) For(tool contract.Tool) Ref {
	ref.Tool = tool
	return ref
}

// ModuleName returns the name of the component's Terraform module.
func (ref Ref) ModuleName() (artifact.Name, error) {
	module := contract.Module{Engine: contract.Terraform, Kind: ref.Component}
	name, err := artifact.NewName(ref.Source.Name, ref.Tag, module.Asset())
	if err != nil {
		return name, fault.Invalid("%w", err)
	}
	return name, nil
}

// SameComponent reports whether other is the same component of the same source and engine, at any version.
func (ref Ref) SameComponent(other Ref) bool {
	sameEngine := ref.Tool.Engine() == other.Tool.Engine()
	return sameEngine && ref.Component == other.Component && ref.Source.Name == other.Source.Name
}

// Locked returns the lock's entry for a component, which may be at another version than ref's.
func (r *Releases) Locked(ref Ref) (lockfile.Entry, bool) {
	return r.Pins.Lock.Program(ref.Tool.Engine(), ref.Source.Name, ref.Component)
}

// RefOf returns the component that a lock's entry pins.
func (r *Releases) RefOf(e lockfile.Entry) Ref {
	return Ref{Component: e.Name, Source: r.Sources.Get(e.Source), Tag: e.Tag, Tool: cmp.Or(e.Tools...)}
}

// from returns ref as another source would have it.
func (r *Releases) from(source string, ref Ref) Ref {
	ref.Source = r.Sources.Get(source)
	return ref
}
