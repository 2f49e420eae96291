package wire

import (
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/glob"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/upstream/componentname"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// Selection picks assets of one source, for sync.
type Selection struct {
	Source     string   `json:"source" yaml:"source" doc:"OWNER/REPO, or a defined source's second word. Today's releases are planton. The default is project-planton."`
	Tags       []string `json:"tags,omitempty" yaml:"tags" doc:"Releases to warm."`
	Last       int      `json:"last,omitempty" yaml:"last" doc:"How many of the newest full releases to warm. The default is 1 when there are no tags."`
	Components []string `json:"components,omitempty" yaml:"components" doc:"Component patterns, such as kubernetes*. None means every asset."`
	Platforms  []string `json:"platforms,omitempty" yaml:"platforms" doc:"OS/ARCH. None means all."`
	Engines    []string `json:"engines,omitempty" yaml:"engines" doc:"pulumi, or terraform (also written tofu), which brings the OpenTofu CLI too. With none, components are Pulumi's."`
	NoPlugins  bool     `json:"noPlugins,omitempty" yaml:"no-plugins" doc:"Leave out the plugins that the components link, and the providers, descriptors and CLI that modules need."`
	Prepare    bool     `json:"prepare,omitempty" yaml:"prepare" doc:"Also make zstd, packed files and deltas of all of it, and not only of what clients use."`
}

// Validate reports what is wrong with a selection.
func (s Selection) Validate() error {
	for _, text := range s.Platforms {
		if _, err := platform.Parse(text); err != nil {
			return err
		}
	}
	for _, word := range s.Engines {
		if !slices.Contains(contract.Engines, engineOf(word)) {
			return fault.Invalid("%.40q is not an engine: write pulumi, or terraform or tofu", word)
		}
	}
	return nil
}

// engineOf takes tofu for terraform, since both run the same modules.
func engineOf(word string) contract.Engine {
	if word == "tofu" {
		return contract.Terraform
	}
	return contract.Engine(word)
}

// NamesEngine reports whether the selection asks for an engine in so many words.
func (s Selection) NamesEngine(engine contract.Engine) bool {
	return slices.ContainsFunc(s.Engines, func(word string) bool { return engineOf(word) == engine })
}

// PicksBinaries reports whether the selection's components are Pulumi's binaries, if not only those.
func (s Selection) PicksBinaries() bool { return len(s.Engines) == 0 || s.NamesEngine(contract.Pulumi) }

// ParsedPlatforms returns the platforms of a selection that is valid.
func (s Selection) ParsedPlatforms() (platforms []platform.Platform) {
	for _, text := range s.Platforms {
		on, _ := platform.Parse(text) // Validate reports a wrong one
		platforms = append(platforms, on)
	}
	return platforms
}

// NamesInFull reports whether the selection says exactly which binaries and modules it means, and so needs no list.
func (s Selection) NamesInFull() bool {
	isPattern := func(kind string) bool { return strings.ContainsAny(kind, "*?[") }
	lacksPlatforms := s.PicksBinaries() && len(s.Platforms) == 0
	return len(s.Components) > 0 && !lacksPlatforms && !slices.ContainsFunc(s.Components, isPattern)
}

// Includes reports whether the selection asks for all that another does. Patterns are compared as words.
func (s Selection) Includes(other Selection) bool {
	if s.Source != other.Source || !slices.Equal(s.Engines, other.Engines) {
		return false
	}
	if s.NoPlugins && !other.NoPlugins {
		return false
	}
	if other.Prepare && !s.Prepare {
		return false
	}
	if s.newest() < other.newest() || !hasAll(s.Tags, other.Tags) {
		return false
	}
	return filtersNoMore(s.Components, other.Components) && filtersNoMore(s.Platforms, other.Platforms)
}

// newest returns how many of the newest releases the selection asks for.
func (s Selection) newest() int {
	if len(s.Tags) == 0 {
		return max(s.Last, 1)
	}
	return s.Last
}

// filtersNoMore compares lists of which an empty one lets everything through.
func filtersNoMore(filter, other []string) bool {
	if len(filter) == 0 {
		return true
	}
	return len(other) > 0 && hasAll(filter, other)
}

func hasAll(list, wanted []string) bool {
	return !slices.ContainsFunc(wanted, func(word string) bool { return !slices.Contains(list, word) })
}

// Matches reports whether an asset passes the component, engine and platform filters.
func (s Selection) Matches(asset string) bool {
	if !s.matchesKind(asset) {
		return false
	}
	on, isForOne := platformOf(asset)
	return len(s.Platforms) == 0 || !isForOne || slices.Contains(s.ParsedPlatforms(), on)
}

func (s Selection) matchesKind(asset string) bool {
	if len(s.Components) == 0 && len(s.Engines) == 0 {
		return true
	}
	if component, _, ok := componentname.ParseAsset(asset); ok {
		return s.PicksBinaries() && s.hasComponent(component)
	}
	module, ok := contract.ParseModule(asset)
	return ok && s.NamesEngine(module.Engine) && s.hasComponent(module.Kind)
}

func platformOf(asset string) (platform.Platform, bool) {
	if _, on, ok := componentname.ParseAsset(asset); ok {
		return on, true
	}
	if _, on, err := pulumidist.ParseArchive(asset); err == nil {
		return on, true
	}
	return tofudist.PlatformOf(asset)
}

func (s Selection) hasComponent(component string) bool {
	return len(s.Components) == 0 || slices.ContainsFunc(s.Components, func(pattern string) bool {
		return glob.Matches([]string{spelling.Fold(pattern)}, component)
	})
}
