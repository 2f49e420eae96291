package runner

import (
	"context"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/config/clientconfig"
	"github.com/planton-mirror/planton-mirror/internal/runner/child"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
)

// routePlugins makes Pulumi's plugin downloads take the way that components take, until stop is called.
func (d *deployment) routePlugins(ctx context.Context) (stop func(), err error) {
	everything := d.Mirror() != nil || d.LockPath != "" || d.HasImported()
	redirects := redirectedPlugins(d.Settings())
	var rules []string
	if own := os.Getenv(child.OverridesVariable); own != "" {
		rules = append(rules, own)
	}
	stop = func() {}
	if everything || len(redirects) > 0 {
		proxy, err := startPluginProxy(ctx, d.Project)
		if err != nil {
			return nil, err
		}
		stop = proxy.close
		for _, r := range redirects {
			rules = append(rules, r.pattern+"="+proxy.url+r.route)
		}
		if everything {
			rules = []string{pulumidist.PluginOverrides(proxy.url, false)}
		}
	}
	if len(rules) > 0 {
		d.env = append(d.env, child.OverridesVariable+"="+strings.Join(rules, ","))
	}
	return stop, nil
}

// redirect sends the plugin servers that match a pattern to a route of the proxy.
type redirect struct{ pattern, route string }

// redirectedPlugins returns the plugins for which the settings name another place than Pulumi would ask.
// The rest are left to Pulumi, which can do more than the proxy: clone with git, and look up a latest version.
func redirectedPlugins(s *clientconfig.Config) (redirects []redirect) {
	const (
		api       = `^github://api\.github\.com/`
		downloads = `^https://(github\.com/`
	)
	repositories := func(pattern string) []redirect {
		return []redirect{
			{api + "(" + pattern + ")$", "/plugins/github/$1"},
			{downloads + pattern + "/releases/download/.+)$", "/plugins/url/https/$1"},
		}
	}
	if s.GitHubURL != "" || s.GitHubAPIURL != "" {
		fallback := redirect{`^https://(get\.pulumi\.com/releases/plugins)/?$`, "/plugins/url/https/$1"}
		return append(repositories("[^/]+/[^/]+"), fallback)
	}
	for _, src := range s.Sources {
		if len(src.Origins) > 0 {
			redirects = slices.Concat(redirects, repositories("(?i:"+regexp.QuoteMeta(src.Name)+")"))
		}
	}
	return redirects
}
