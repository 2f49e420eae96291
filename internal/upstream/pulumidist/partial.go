package pulumidist

import (
	"regexp"
	"slices"
	"sync"
)

// A user may name a plugin in part: by its kind, or by its kind and name.

var partSyntax = sync.OnceValues(func() (name, version *regexp.Regexp) {
	return regexp.MustCompile(`^` + namePattern + `$`), regexp.MustCompile(`^` + versionPattern + `$`)
})

// HasValidParts reports whether those of the plugin's kind, name and version that are set could be a plugin's.
func (p Plugin) HasValidParts() bool {
	name, version := partSyntax()
	switch {
	case p.Kind != "" && !slices.Contains(PluginKinds, p.Kind):
		return false
	case p.Name != "" && !name.MatchString(p.Name):
		return false
	case p.Version != "" && !version.MatchString(p.Version):
		return false
	case p.Kind == "" || p.Name == "" || p.Version == "":
		return true
	}
	// A name that ends as a version does would be cut short when its folder is read.
	parsed, _ := ParsePlugin(p.String())
	return parsed.Name == p.Name
}

// Fits reports whether the plugin has each of kind, name and version that partial sets.
func (p Plugin) Fits(partial Plugin) bool {
	fits := func(part, wanted string) bool { return wanted == "" || part == wanted }
	return fits(p.Kind, partial.Kind) && fits(p.Name, partial.Name) && fits(p.Version, partial.Version)
}
