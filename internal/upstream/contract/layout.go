package contract

import (
	"regexp"
	"strings"
	"sync"
)

// Layout is one way in which a download host has arranged a release's modules.
type Layout struct {
	Name string
	// Pulumi and Terraform are templates of a module's path below [ReleasePath].
	Pulumi, Terraform string
	// Manifests says that some of its releases list their modules, with digests.
	Manifests bool
}

var flatLayout = Layout{
	Name:      "flat",
	Pulumi:    "modules/pulumi/{kind}_{platform}{exe}.gz",
	Terraform: "modules/terraform/{kind}.zip",
}

// Layouts are all of them, the newest first. The tags at which they changed are not known.
var Layouts = []Layout{
	{
		Name:      "by kind",
		Pulumi:    "modules/pulumi/{kind}/{platform}{exe}.gz",
		Terraform: "modules/terraform/{kind}/module.zip",
		Manifests: true,
	},
	{
		Name:      "by kind and API version",
		Pulumi:    "modules/pulumi/{kind}/v1alpha1_{platform}{exe}.gz",
		Terraform: "modules/terraform/{kind}/v1alpha1.zip",
	},
	flatLayout,
}

// Paths on a download host.
const (
	// ReleasePath is followed by a tag, a slash and a file's path.
	ReleasePath = "/releases/"
	// DefinitionsPath holds the files that are overwritten at each release.
	DefinitionsPath = "/definitions/"
	// StableFile names the newest stable tag, and IndexFile lists them all.
	// Neither waits for a release's modules.
	StableFile = "stable/version.txt"
	IndexFile  = "releases/index.json"
)

// MaxDefinition bounds a file below [DefinitionsPath].
const MaxDefinition = 4 << 20

// Path returns where the layout has a module.
func (l Layout) Path(m Module) string {
	if m.Engine == Terraform {
		return m.Fill(l.Terraform)
	}
	return m.Fill(l.Pulumi)
}

// pathPatterns read a module from its path, by the templates of every layout.
var pathPatterns = sync.OnceValue(func() (patterns []*regexp.Regexp) {
	groups := strings.NewReplacer(
		".", `\.`, "{kind}", `([a-z0-9]+)`, "{platform}", `([a-z]+)_([a-z0-9]+)`, "{exe}", `(?:\.exe)?`)
	for _, l := range Layouts {
		for _, template := range []string{l.Pulumi, l.Terraform} {
			patterns = append(patterns, regexp.MustCompile("^"+groups.Replace(template)+"$"))
		}
	}
	return patterns
})

// ModuleAt reverses [Layout.Path].
func ModuleAt(path string) (Module, Layout, bool) {
	for _, pattern := range pathPatterns() {
		parts := pattern.FindStringSubmatch(path)
		if parts == nil {
			continue
		}
		m := Module{Engine: Terraform, Kind: parts[1]}
		if len(parts) > 2 {
			m = Module{Engine: Pulumi, Kind: parts[1], OS: parts[2], Arch: parts[3]}
		}
		for _, l := range Layouts {
			if l.Path(m) == path {
				return m, l, true
			}
		}
	}
	return Module{}, Layout{}, false
}

// AssetAt returns the name of the file at a path in a release. A module has its
// own. Any other file is named by its path, with ~ for each slash, and with one
// in front if it has none.
func AssetAt(path string) string {
	if m, _, ok := ModuleAt(path); ok {
		return m.Asset()
	}
	if !strings.Contains(path, "/") {
		return "~" + path
	}
	return strings.ReplaceAll(path, "/", "~")
}

// FilePath reverses [AssetAt] for a file that is not a module.
func FilePath(asset string) (string, bool) {
	path := strings.TrimPrefix(strings.ReplaceAll(asset, "~", "/"), "/")
	return path, AssetAt(path) == asset && IsCleanPath(path)
}

var cleanPath = regexp.MustCompile(`^[\w+@.-]+(/[\w+@.-]+)*$`)

// IsCleanPath reports whether a path needs no escaping, and stays in its folder.
func IsCleanPath(path string) bool {
	return cleanPath.MatchString(path) && !strings.Contains(path, "..") && !strings.Contains("/"+path+"/", "/./")
}

// CatalogBundle is the asset that holds the descriptors of every kind.
const CatalogBundle = "content~catalog-bundle.zip"

// ContentAssets are the content zips. No release lists them, and an older one lacks some.
var ContentAssets = []string{
	CatalogBundle, "content~catalog-pages.zip", "content~catalog-schemas.zip", "content~conversion-corpus.zip",
	"content~iac-source.zip", "content~presets.zip", "content~proto-source.zip", "content~reference-pack.zip",
}

// SourceTrees match the folder of a kind's Pulumi program in the repository, the
// newest first. {root} is the generation's APIRoot, and the group is the kind.
var SourceTrees = []string{
	`catalog/[\w-]+/(\w+)/iac/pulumi`,
	`catalog/[\w-]+/(\w+)/v\w+/iac/pulumi`,
	`{root}/provider/[\w-]+/(\w+)/v1/iac/pulumi`,
}
