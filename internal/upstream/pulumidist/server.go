package pulumidist

import (
	"cmp"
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
	values := strings.NewReplacer("${NAME}", p.Name, "${VERSION}", p.Version, "${OS}", on.OS, "${ARCH}", on.Arch)
	return values.Replace(strings.TrimSuffix(p.Server, "/"))
}

// ForServer makes up a source for a plugin's own GitLab project or HTTP server.
func ForServer(p Plugin, on platform.Platform) source.Source {
	server := p.server(on)
	name := "server/" + verify.Bytes([]byte(server)).Digest.Hex()[:16]
	if _, _, ok := source.GitLab(server); ok {
		return source.Source{Name: name, Origins: []string{server}, TokenEnv: "GITLAB_TOKEN"}
	}
	return source.Source{Name: name, Origins: []string{server + "/{asset}"}}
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
		if hasOnServer(s, candidate, server) {
			return candidate, nil
		}
	}
	const format = "no source has the plugin server %s: define one with it as an origin"
	return artifact.Name{}, fault.Refused(format, httpget.Redact(server))
}

// hasOnServer reports whether one of a source's origins would get the name from a plugin's server.
func hasOnServer(s source.Source, name artifact.Name, server string) bool {
	for _, origin := range s.Origins {
		expanded, _ := source.Expand(origin, name)
		unescaped, _ := url.PathUnescape(expanded)
		if origin == server || unescaped == server+"/"+name.Asset() {
			return true
		}
	}
	return false
}
