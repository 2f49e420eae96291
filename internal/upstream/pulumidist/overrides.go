package pulumidist

import (
	"net/url"
	"path"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/base/shellenv"
)

// MirrorEnv returns the variables that leave Pulumi no way out but the mirror.
func MirrorEnv(mirrorURL, token string) []shellenv.Variable {
	u, err := url.Parse(mirrorURL)
	if err != nil {
		u = &url.URL{}
	}
	// Only the API-shaped routes can name a latest version. They need HTTPS at a host's root, and take no password.
	latest := u.Scheme == "https" && strings.Trim(u.Path, "/") == "" && token == ""
	if token != "" {
		u.User = url.UserPassword("token", token)
	}
	// The overrides' syntax has no escapes of its own.
	base := strings.NewReplacer("=", "%3D", ",", "%2C", "$", "%24").Replace(strings.TrimSuffix(u.String(), "/"))
	return []shellenv.Variable{
		{Name: "PULUMI_PLUGIN_DOWNLOAD_URL_OVERRIDES", Value: PluginOverrides(base, latest)},
		{Name: "PULUMI_SKIP_UPDATE_CHECK", Value: "true"},
		{Name: "PULUMI_DISABLE_REGISTRY_RESOLVE", Value: "true"},
	}
}

// PluginOverrides returns a value for PULUMI_PLUGIN_DOWNLOAD_URL_OVERRIDES that
// sends every form of plugin URL to the routes under base, which end in
// [ParsePluginPath]. With latest, base must be an HTTPS host's root: GitHub and
// GitLab plugins then use its API-shaped routes, which can name the latest version.
func PluginOverrides(base string, latest bool) string {
	github := base + "/plugins/github/$1/$2"
	gitlab := base + "/plugins/gitlab/$1/$2"
	if latest {
		host := strings.TrimPrefix(base, "https://")
		github = "github://" + host + "/$1/$2"
		gitlab = "gitlab://" + host + "/$1~$2"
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
func ParsePluginPath(rest string) (Plugin, platform.Platform, error) {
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
		return p, on, fault.Refused("plugin %s comes from a kind of server that cannot be mirrored: "+
			"publish its archive to a hosted source", p.Name)
	}
	return p, on, nil
}
