// Package pulumidist knows how Pulumi distributes its plugins and its CLI: their
// names, their servers, and the plugin that a linked SDK stands for. It runs nothing.
package pulumidist

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
)

// PluginKinds are the kinds of plugin that Pulumi has.
var PluginKinds = []string{"resource", "language", "analyzer", "converter", "tool"}

// SourceMarker is the file that makes a plugin a source-based one, which only Pulumi can install.
const SourceMarker = "PulumiPlugin.yaml"

// Plugin identifies a Pulumi plugin, on any platform.
type Plugin struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Version is semver without a leading v.
	Version string `json:"version"`
	// Server is Pulumi's pluginDownloadURL. Empty means Pulumi's own repository.
	Server string `json:"server,omitempty"`
}

// String returns the name of the plugin's folder in Pulumi's cache.
func (p Plugin) String() string { return p.Kind + "-" + p.Name + "-v" + p.Version }

// Archive returns the plugin's file name on a platform.
func (p Plugin) Archive(on platform.Platform) string {
	return fmt.Sprintf("pulumi-%s-%s-%s.tar.gz", p, on.OS, on.Arch)
}

const (
	namePattern    = `[a-zA-Z0-9][a-zA-Z0-9_.-]*?`
	versionPattern = `\d+\.\d+\.\d+(?:[-+][0-9A-Za-z.+-]+)?`
)

// Name and version may both hold hyphens: the version starts at the first -vN.N.N.
var (
	pluginSyntax = regexp.MustCompile(
		`^(` + strings.Join(PluginKinds, "|") + `)-(` + namePattern + `)-v(` + versionPattern + `)$`)
	archiveSyntax = regexp.MustCompile(`^pulumi-(.+)-(linux|darwin|windows)-(amd64|arm64)\.tar\.gz$`)
)

// ParsePlugin reverses [Plugin.String].
func ParsePlugin(s string) (Plugin, bool) {
	m := pluginSyntax.FindStringSubmatch(s)
	if m == nil {
		return Plugin{}, false
	}
	return Plugin{Kind: m[1], Name: m[2], Version: m[3]}, true
}

// ParseArchive reverses [Plugin.Archive].
func ParseArchive(asset string) (Plugin, platform.Platform, error) {
	if m := archiveSyntax.FindStringSubmatch(asset); m != nil {
		if p, ok := ParsePlugin(m[1]); ok {
			return p, platform.Platform{OS: m[2], Arch: m[3]}, nil
		}
	}
	const format = "%.100q is not a plugin archive: expected pulumi-KIND-NAME-vVERSION-OS-ARCH.tar.gz"
	return Plugin{}, platform.Platform{}, fault.Invalid(format, asset)
}
