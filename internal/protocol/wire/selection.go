package wire

import (
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/glob"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/upstream/componentname"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
)

// Selection picks assets of one source, for sync.
type Selection struct {
	Source     string   `json:"source" yaml:"source" doc:"OWNER/REPO, or a defined source's second word. Today's releases are planton. The default is project-planton."`
	Tags       []string `json:"tags,omitempty" yaml:"tags" doc:"Releases to warm."`
	Last       int      `json:"last,omitempty" yaml:"last" doc:"How many of the newest full releases to warm. The default is 1 when there are no tags."`
	Components []string `json:"components,omitempty" yaml:"components" doc:"Component patterns, such as kubernetes*. None means every asset."`
	Platforms  []string `json:"platforms,omitempty" yaml:"platforms" doc:"OS/ARCH. None means all."`
	NoPlugins  bool     `json:"noPlugins,omitempty" yaml:"no-plugins" doc:"Leave out the plugins that the components link."`
}

// Validate reports what is wrong with a selection.
func (s Selection) Validate() error {
	for _, text := range s.Platforms {
		if _, err := platform.Parse(text); err != nil {
			return err
		}
	}
	return nil
}

// NamesInFull reports whether the selection says exactly which binaries it means, and so needs no list.
func (s Selection) NamesInFull() bool {
	isPattern := func(kind string) bool { return strings.ContainsAny(kind, "*?[") }
	return len(s.Components) > 0 && len(s.Platforms) > 0 && !slices.ContainsFunc(s.Components, isPattern)
}

// Matches reports whether an asset passes the component and platform filters.
func (s Selection) Matches(asset string) bool {
	component, on, isComponent := componentname.ParseAsset(asset)
	if _, pluginOn, err := pulumidist.ParseArchive(asset); err == nil {
		on = pluginOn
	}
	if len(s.Components) > 0 && (!isComponent || !s.hasComponent(component)) {
		return false
	}
	forAnyPlatform := on == platform.Platform{}
	return len(s.Platforms) == 0 || forAnyPlatform || s.hasPlatform(on)
}

func (s Selection) hasComponent(component string) bool {
	return slices.ContainsFunc(s.Components, func(pattern string) bool {
		return glob.Matches([]string{spelling.Fold(pattern)}, component)
	})
}

func (s Selection) hasPlatform(on platform.Platform) bool {
	return slices.ContainsFunc(s.Platforms, func(text string) bool {
		selected, _ := platform.Parse(text) // Validate reports a wrong one
		return selected == on
	})
}
