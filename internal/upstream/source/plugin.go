package source

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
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
func (p Plugin) Archive(on Platform) string {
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
func ParseArchive(asset string) (Plugin, Platform, error) {
	if m := archiveSyntax.FindStringSubmatch(asset); m != nil {
		if p, ok := ParsePlugin(m[1]); ok {
			return p, Platform{m[2], m[3]}, nil
		}
	}
	return Plugin{}, Platform{}, fault.Invalid("%.100q is not a plugin archive: expected pulumi-KIND-NAME-vVERSION-OS-ARCH.tar.gz", asset)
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
func (p Plugin) server(on Platform) string {
	return strings.NewReplacer("${NAME}", p.Name, "${VERSION}", p.Version, "${OS}", on.OS, "${ARCH}", on.Arch).Replace(strings.TrimSuffix(p.Server, "/"))
}

// ForServer makes up a source for a plugin's own GitLab project or HTTP server.
func ForServer(p Plugin, on Platform) Source {
	origin := p.server(on)
	s := Source{Name: "server/" + verify.Bytes([]byte(origin)).Digest.Hex()[:16], Origins: []string{origin + "/{asset}"}}
	if _, _, ok := GitLab(origin); ok {
		s.Origins, s.TokenEnv = []string{origin}, "GITLAB_TOKEN"
	}
	return s
}

// PluginName returns the name of a plugin's archive. A server other than
// GitHub must be the origin of a defined source, or the mirror would be an open proxy.
func (set Set) PluginName(p Plugin, on Platform) (artifact.Name, error) {
	server := p.server(on)
	name := func(source, tag string) (artifact.Name, error) {
		n, err := artifact.NewName(source, tag, p.Archive(on))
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
			expanded, _ := Expand(origin, candidate)
			if plain, _ := url.PathUnescape(expanded); origin == server || plain == server+"/"+candidate.Asset() {
				return candidate, nil
			}
		}
	}
	return artifact.Name{}, fault.Refused("no source has the plugin server %s: define one with it as an origin", httpget.Redact(server))
}

// PluginOverrides returns a value for PULUMI_PLUGIN_DOWNLOAD_URL_OVERRIDES that
// sends every form of plugin URL to the routes under base, which end in
// [ParsePluginPath]. With latest, base must be an HTTPS host's root: GitHub and
// GitLab plugins then use its API-shaped routes, which can name the latest version.
func PluginOverrides(base string, latest bool) string {
	github, gitlab := base+"/plugins/github/$1/$2", base+"/plugins/gitlab/$1/$2"
	if host := strings.TrimPrefix(base, "https://"); latest {
		github, gitlab = "github://"+host+"/$1/$2", "gitlab://"+host+"/$1~$2"
	}
	return strings.Join([]string{
		`^github://[^/]+/([^/]+)/([^/]+)$=` + github,
		`^gitlab://([^/]+)/([^/]+)$=` + gitlab,
		`^(https?)://(?:[^/@]*@)?(.+)$=` + base + "/plugins/url/$1/$2",
		`^.*$=` + base + "/plugins/other",
	}, ",")
}

// ParsePluginPath reads what follows /plugins/ in a download that
// [PluginOverrides] redirected, unescaped.
func ParsePluginPath(rest string) (Plugin, Platform, error) {
	dir, archive := path.Split(rest)
	p, on, err := ParseArchive(archive)
	if err != nil {
		return p, on, err
	}
	switch form, where, _ := strings.Cut(strings.TrimSuffix(dir, "/"), "/"); form {
	case "github":
		p.Server = "github://api.github.com/" + where
	case "gitlab":
		p.Server = "gitlab://" + where
	case "url":
		p.Server = strings.Replace(where, "/", "://", 1)
	default:
		return p, on, fault.Refused("plugin %s comes from a kind of server that cannot be mirrored: publish its archive to a hosted source", p.Name)
	}
	return p, on, nil
}

// CLISource publishes the Pulumi CLI.
const CLISource = "pulumi/pulumi"

// CLINames returns the names of the Pulumi CLI's archive and of its checksums file.
func CLINames(version string, on Platform) (archive, checksums artifact.Name, err error) {
	arch, ext := strings.Replace(on.Arch, "amd64", "x64", 1), "tar.gz"
	if on.OS == "windows" {
		ext = "zip"
	}
	version = strings.TrimPrefix(version, "v")
	if archive, err = artifact.NewName(CLISource, "v"+version, fmt.Sprintf("pulumi-v%s-%s-%s.%s", version, on.OS, arch, ext)); err != nil {
		return archive, checksums, fault.Invalid("the Pulumi version: %w", err)
	}
	checksums, err = artifact.NewName(CLISource, "v"+version, "pulumi-"+version+"-checksums.txt")
	return archive, checksums, err
}
