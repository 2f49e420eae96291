package gobin

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"

	"github.com/planton-mirror/planton-mirror/internal/source"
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

// Plugins returns the resource plugins that the binary's linked SDKs stand for.
// The first rule that matches a module corrects or excludes its plugin; several
// rules for the program's own module each add one. A linked SDK need not be used.
func (info Info) Plugins(rules []source.Rule) []source.Plugin {
	found := map[string]source.Plugin{}
	add := func(p source.Plugin) {
		p.Kind, p.Version = "resource", strings.TrimPrefix(p.Version, "v")
		// Of several modules of one SDK, or of two major versions, Pulumi defaults to the newest.
		key := p.Name + " " + semver.Major("v"+p.Version)
		if _, ok := source.ParsePlugin(p.String()); ok && semver.Compare("v"+p.Version, "v"+found[key].Version) > 0 {
			found[key] = p
		}
	}
	for _, rule := range rules {
		if rule.Module == info.Main && !rule.Exclude {
			add(source.Plugin{Name: rule.Name, Version: rule.Version, Server: rule.Server})
		}
	}
	rules = slices.Concat(rules, exceptions)
	for _, m := range info.Modules {
		p := source.Plugin{Version: releaseOf(m.Version)}
		if match := providerSDK.FindStringSubmatch(m.Path); match != nil {
			if p.Name = match[2]; match[1] != "pulumi" {
				p.Server = "github://api.github.com/" + match[1] + "/pulumi-" + match[2]
			}
		}
		if i := slices.IndexFunc(rules, func(r source.Rule) bool { return strings.HasPrefix(m.Path+"/", r.Module+"/") }); i >= 0 {
			if rules[i].Exclude {
				continue
			}
			p.Name, p.Version, p.Server = cmp.Or(rules[i].Name, p.Name), cmp.Or(rules[i].Version, p.Version), cmp.Or(rules[i].Server, p.Server)
		}
		add(p)
	}
	return slices.SortedFunc(maps.Values(found), func(a, b source.Plugin) int { return strings.Compare(a.String(), b.String()) })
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
