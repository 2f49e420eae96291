// Package contract is what upstream publishes and expects, as tables: its
// names, hosts and layouts, and the inputs and steering keys of its components.
// All of them have changed before. The next change should be a new row here.
package contract

import (
	"strings"
	"time"

	"golang.org/x/mod/semver"
)

// Generation is one of the names under which upstream has published.
type Generation struct {
	// Source is its repository, and Domain that of its apiVersions and steering keys.
	Source, Domain string
	// APIRoot is the folder that held provider/ before the tree became catalog/.
	APIRoot string
	// Package starts the name of each of its protobuf packages.
	Package string
	// OnGitHub says that its modules were GitHub release assets, at least at first.
	OnGitHub bool
	// Hosts are its download hosts, the newest first. Each has a bucket of its own.
	Hosts []string
	// Layouts are those that its hosts have used, the newest first.
	Layouts []Layout
	// Renamed is when the repository took its next name. GitHub has since answered
	// for the old name with the releases of the new. It is zero for the current one.
	Renamed time.Time
}

// The sources that code refers to by name.
const (
	// FirstSource is what a command means when nothing tells it otherwise.
	FirstSource = "plantonhq/project-planton"
	// CurrentSource is where today's releases are.
	CurrentSource = "plantonhq/planton"
)

// lastFirstTag is the last release of [FirstSource].
const lastFirstTag = "v0.3.33"

// ExampleTag is the release that examples name.
const ExampleTag = "v0.6.30"

// Generations are all of them, the oldest first.
var Generations = []Generation{
	{
		Source: FirstSource, Domain: "project-planton.org",
		APIRoot: "apis/org/project_planton", Package: "org.project_planton.",
		OnGitHub: true,
		Renamed:  time.Date(2026, time.January, 28, 4, 10, 0, 0, time.UTC),
	},
	{
		Source: "plantonhq/openmcf", Domain: "openmcf.org",
		APIRoot: "apis/org/openmcf", Package: "org.openmcf.",
		OnGitHub: true,
		Hosts:    []string{"https://downloads.openmcf.org"},
		Layouts:  []Layout{flatLayout},
		Renamed:  time.Date(2026, time.June, 30, 5, 0, 0, 0, time.UTC),
	},
	{
		Source: CurrentSource, Domain: "planton.dev",
		APIRoot: "apis/dev/planton", Package: "dev.planton.",
		Hosts:   []string{"https://downloads.planton.ai", "https://downloads.planton.dev"},
		Layouts: Layouts,
	},
}

// GenerationOf returns the generation whose source this is.
func GenerationOf(source string) (Generation, bool) {
	for _, g := range Generations {
		if g.Source == source {
			return g, true
		}
	}
	return Generation{}, false
}

// HasManifests reports whether any of the generation's releases list their own modules.
func (g Generation) HasManifests() bool {
	return len(g.Layouts) > 0 && g.Layouts[0].Manifests
}

// SourcesOfTag returns the sources that a tag may mean when nothing names one, the likeliest first.
func SourcesOfTag(tag string) []string {
	release, _, _ := strings.Cut(tag, "-")
	switch {
	case semver.Compare(release, lastFirstTag) <= 0: // a branch or a commit too
		return []string{FirstSource}
	case semver.Major(release) == "v0":
		return []string{CurrentSource, FirstSource}
	}
	// Upstream has not come this far, so it is more likely an organisation's own build.
	return []string{FirstSource, CurrentSource}
}
