package pulumidist

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"

	"github.com/planton-mirror/planton-mirror/internal/codec/gobin"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

var (
	providerSDK = regexp.MustCompile(`^github\.com/([\w.-]+)/pulumi-([a-z0-9-]+)/sdk(?:/go(?:/[\w-]+)?)?(?:/v\d+)?$`)

	// exceptions are the SDKs whose module path does not give their plugin.
	exceptions = []source.Rule{
		{Module: "github.com/pulumi/pulumi-azure-native-sdk", Name: "azure-native"},
		{Module: "github.com/pulumi/pulumi-google-native/sdk", Name: "google-native"},
		// Parameterised SDKs: the plugin is this base provider, at a version that the module's does not tell.
		{Module: "github.com/pulumi/pulumi-terraform-provider/sdks", Exclude: true},
		// Libraries that only look like a provider's SDK.
		{Module: "github.com/pulumi/pulumi-policy/sdk", Exclude: true},
		{Module: "github.com/pulumi/pulumi-dotnet", Exclude: true},
		{Module: "github.com/pulumi/pulumi-java", Exclude: true},
	}
)

// Plugins returns the resource plugins that a binary's linked SDKs stand for.
// The first rule that matches a module corrects or excludes its plugin; several
// rules for the program's own module each add one. A linked SDK need not be used.
func Plugins(info gobin.Info, rules []source.Rule) []Plugin {
	found := map[string]Plugin{}
	add := func(p Plugin) {
		if p.Name == "" {
			return
		}
		p.Kind = "resource"
		p.Version = strings.TrimPrefix(p.Version, "v")
		// Of several modules of one SDK, or of two major versions, Pulumi defaults to the newest.
		key := p.Name + " " + semver.Major("v"+p.Version)
		if _, ok := ParsePlugin(p.String()); ok && semver.Compare("v"+p.Version, "v"+found[key].Version) > 0 {
			found[key] = p
		}
	}
	for _, rule := range rules {
		if rule.Module == info.Main && !rule.Exclude {
			add(Plugin{Name: rule.Name, Version: rule.Version, Server: rule.Server})
		}
	}
	for _, m := range info.Modules {
		add(pluginOf(m, rules))
	}
	byName := func(a, b Plugin) int { return strings.Compare(a.String(), b.String()) }
	return slices.SortedFunc(maps.Values(found), byName)
}

// pluginOf returns the plugin that a module stands for.
// Its name is empty if there is none, and its version if that is unknown.
func pluginOf(m gobin.Module, rules []source.Rule) Plugin {
	rule, hasRule := ruleFor(m.Path, rules)
	// A sync asks this of a million modules, and most are plainly no SDK.
	if rule.Exclude || !hasRule && !strings.Contains(m.Path, "/pulumi-") {
		return Plugin{}
	}
	p := Plugin{Version: releaseOf(m.Version)}
	if match := providerSDK.FindStringSubmatch(m.Path); match != nil {
		p.Name = match[2]
		if match[1] != "pulumi" {
			p.Server = "github://api.github.com/" + match[1] + "/pulumi-" + match[2]
		}
	}
	p.Name = cmp.Or(rule.Name, p.Name)
	p.Version = cmp.Or(rule.Version, p.Version)
	p.Server = cmp.Or(rule.Server, p.Server)
	return p
}

// UnversionedSDK is a linked SDK whose plugin has no known version. It was built from a
// local folder, or from a commit that follows no release, and so no release is sure to fit it.
type UnversionedSDK struct {
	Module gobin.Module
	Plugin string
}

// String says what is missing, and how to add it.
func (s UnversionedSDK) String() string {
	return fmt.Sprintf("the plugin %s is left out, because its SDK is at %s, which names no release. "+
		"To include it, add to the plugins rules: {module: %s, name: %[1]s, version: VERSION}",
		s.Plugin, s.Module.Version, s.Module.Path)
}

// Unversioned returns the SDKs for which [Plugins] gives no plugin, although they need one.
func Unversioned(info gobin.Info, rules []source.Rule) (sdks []UnversionedSDK) {
	plugins := Plugins(info, rules)
	for _, m := range info.Modules {
		name := pluginOf(m, rules).Name
		given := slices.ContainsFunc(plugins, func(p Plugin) bool { return p.Name == name })
		named := slices.ContainsFunc(sdks, func(s UnversionedSDK) bool { return s.Plugin == name })
		if name != "" && !given && !named {
			sdks = append(sdks, UnversionedSDK{m, name})
		}
	}
	return sdks
}

// ruleFor returns the first of the rules, or else of the exceptions, that is for a module or one above it.
func ruleFor(path string, rules []source.Rule) (source.Rule, bool) {
	for _, list := range [][]source.Rule{rules, exceptions} {
		for _, rule := range list {
			rest, isBelow := strings.CutPrefix(path, rule.Module)
			if isBelow && (rest == "" || rest[0] == '/') {
				return rule, true
			}
		}
	}
	return source.Rule{}, false
}

// releaseOf reduces a pseudo-version to the release before it, as Pulumi does.
func releaseOf(version string) string {
	version = strings.TrimSuffix(version, "+incompatible")
	if module.IsPseudoVersion(version) {
		version, _ = module.PseudoVersionBase(version)
	}
	if version == "v0.0.0" { // a module replaced by a local folder
		return ""
	}
	return version
}
