package plugins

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

// Route makes Pulumi's plugin downloads take the way that components take, until stop is called.
// It returns the pairs to add to Pulumi's environment.
func (p *Plugins) Route(ctx context.Context, handover Handover) (env []string, stop func(), err error) {
	var rules []string
	if own := os.Getenv(child.OverridesVariable); own != "" {
		rules = append(rules, own)
	}
	everything := p.hasMirror || p.pins.HasFile() || len(p.archives.Decisions()) > 0
	redirects := redirectsOf(p.config)
	if !everything && len(redirects) == 0 {
		return overrides(rules...), func() {}, nil
	}
	proxy, err := startProxy(ctx, p, handover)
	if err != nil {
		return nil, nil, err
	}
	if everything {
		return overrides(pulumidist.PluginOverrides(proxy.url, false)), proxy.close, nil
	}
	for _, r := range redirects {
		rules = append(rules, r.pattern+"="+proxy.url+r.route)
	}
	return overrides(rules...), proxy.close, nil
}

func overrides(rules ...string) []string {
	if len(rules) == 0 {
		return nil
	}
	return []string{child.OverridesVariable + "=" + strings.Join(rules, ",")}
}

// redirect sends the plugin servers that match a pattern to a route of the proxy.
type redirect struct{ pattern, route string }

// redirectsOf returns the plugins for which the settings name another place than Pulumi would ask.
// The rest are left to Pulumi, which can do more than the proxy: clone with git, and look up a latest version.
func redirectsOf(cfg *clientconfig.Config) (redirects []redirect) {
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
	if cfg.GitHubURL != "" || cfg.GitHubAPIURL != "" {
		fallback := redirect{`^https://(get\.pulumi\.com/releases/plugins)/?$`, "/plugins/url/https/$1"}
		return append(repositories("[^/]+/[^/]+"), fallback)
	}
	for _, src := range cfg.Sources {
		if len(src.Origins) > 0 {
			redirects = slices.Concat(redirects, repositories("(?i:"+regexp.QuoteMeta(src.Name)+")"))
		}
	}
	return redirects
}
