// Package pulumidist knows how Pulumi distributes its plugins and its CLI: their
// names, their servers, and the plugin that a linked SDK stands for. It runs nothing.
package pulumidist

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// PluginKinds are the kinds of plugin that Pulumi has.
var PluginKinds = []string{"resource", "language", "analyzer", "converter", "tool"}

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

// Name and version may both hold hyphens: the version starts at the first -vN.N.N.
var (
	pluginSyntax  = regexp.MustCompile(`^(` + strings.Join(PluginKinds, "|") + `)-([a-zA-Z0-9][a-zA-Z0-9_.-]*?)-v(\d+\.\d+\.\d+(?:[-+][0-9A-Za-z.+-]+)?)$`)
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
	return Plugin{}, platform.Platform{}, fault.Invalid("%.100q is not a plugin archive: expected pulumi-KIND-NAME-vVERSION-OS-ARCH.tar.gz", asset)
}

// repository returns the name that Pulumi assumes for the plugin's repository.
func (p Plugin) repository() string {
	switch {
	case p.Kind == "converter" && p.Name != "yaml" && p.Name != "hcl":
		return "pulumi-converter-" + p.Name
	case p.Kind == "tool":
		return "pulumi-tool-" + p.Name
	}
	return "pulumi-" + p.Name
}

// PluginFallbackURL is where Pulumi keeps the plugins that are not on GitHub.
const PluginFallbackURL = "https://get.pulumi.com/releases/plugins"

var githubDownloads = regexp.MustCompile(`^https://github\.com/([^/]+/[^/]+)/releases/download/(.+)$`)

// server returns the plugin's download URL with its placeholders filled in.
func (p Plugin) server(on platform.Platform) string {
	return strings.NewReplacer("${NAME}", p.Name, "${VERSION}", p.Version, "${OS}", on.OS, "${ARCH}", on.Arch).Replace(strings.TrimSuffix(p.Server, "/"))
}

// ForServer makes up a source for a plugin's own GitLab project or HTTP server.
func ForServer(p Plugin, on platform.Platform) source.Source {
	origin := p.server(on)
	s := source.Source{Name: "server/" + verify.Bytes([]byte(origin)).Digest.Hex()[:16], Origins: []string{origin + "/{asset}"}}
	if _, _, ok := source.GitLab(origin); ok {
		s.Origins, s.TokenEnv = []string{origin}, "GITLAB_TOKEN"
	}
	return s
}

// PluginName returns the name of a plugin's archive. A server other than
// GitHub must be the origin of a defined source, or the mirror would be an open proxy.
func PluginName(set source.Set, p Plugin, on platform.Platform) (artifact.Name, error) {
	server := p.server(on)
	name := func(repository, tag string) (artifact.Name, error) {
		n, err := artifact.NewName(repository, tag, p.Archive(on))
		if err != nil {
			return n, fault.Invalid("plugin %s: %w", p.Name, err)
		}
		return n, nil
	}
	tag := "v" + p.Version
	if server == "" || server == PluginFallbackURL {
		return name("pulumi/"+p.repository(), tag)
	}
	if rest, ok := strings.CutPrefix(server, "github://"); ok {
		_, rest, _ = strings.Cut(rest, "/") // a mirror has one GitHub, whatever its host
		owner, repo, _ := strings.Cut(rest, "/")
		return name(owner+"/"+cmp.Or(repo, p.repository()), tag)
	}
	if m := githubDownloads.FindStringSubmatch(server); m != nil {
		return name(m[1], m[2])
	}
	for _, s := range set {
		candidate, err := name(s.Name, tag)
		if err != nil {
			return candidate, err
		}
		for _, origin := range s.Origins {
			expanded, _ := source.Expand(origin, candidate)
			if plain, _ := url.PathUnescape(expanded); origin == server || plain == server+"/"+candidate.Asset() {
				return candidate, nil
			}
		}
	}
	return artifact.Name{}, fault.Refused("no source has the plugin server %s: define one with it as an origin", httpget.Redact(server))
}
