package origin

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// discoveredFor is how long a registry's API is believed to be where it said.
const discoveredFor = time.Hour

// registryAPI is what a registry says about one provider.
type registryAPI struct {
	origins  *Origins
	provider tofudist.Provider
	settings source.Registry
	// home is the one URL that did not come from the registry. The token is for its host alone.
	home  string
	token string
	// otherHosts are where the registry may point.
	otherHosts []string
	// base is the URL of the provider, with no slash at its end.
	base string
}

// connect makes no request to a host that is not listed, since the caller of a mirror chooses the provider.
func (r registry) connect(ctx context.Context) (registryAPI, error) {
	access, host := r.origins.access.Load(), r.provider.Host
	settings, listed := access.Registries[host]
	if !listed && !r.origins.opts.AnyRegistry {
		const format = "%s is not one of the mirror's registries: an operator can add it with --registry %[1]s"
		return registryAPI{}, fault.Refused(format, host)
	}
	api := registryAPI{
		origins:    r.origins,
		provider:   r.provider,
		settings:   settings,
		home:       strings.TrimRight(cmp.Or(settings.URL, "https://"+host), "/"),
		token:      settings.Token(),
		otherHosts: slices.Concat(access.RedirectHosts, r.src.RedirectHosts, settings.RedirectHosts, fileHosts(host)),
	}
	service, err := api.discover(ctx)
	if err != nil {
		return registryAPI{}, err
	}
	api.base = service.JoinPath(r.provider.Namespace, r.provider.Type).String()
	return api, nil
}

// fileHosts are where the public registries keep their files.
func fileHosts(registry string) []string {
	hosts := append([]string{"github.com"}, publicGitHubStorage()...)
	if registry == tofudist.TerraformRegistry {
		return append(hosts, tofudist.HashiCorpReleases)
	}
	return hosts
}

// request is for a URL that the registry gave, which is trusted no further than a redirect.
func (api registryAPI) request(target string) httpget.Request {
	return httpget.Request{URL: target, NamedBy: api.home, Token: api.token, RedirectHosts: api.otherHosts}
}

// registryGet returns the URL that answered, against which those in the answer are resolved.
func registryGet[T any](ctx context.Context, api registryAPI, target string, v *T) (*url.URL, error) {
	answered, err := url.Parse(target)
	if err != nil {
		return nil, fault.Invalid("%s is not a URL", httpget.Redact(target))
	}
	r := api.request(target)
	r.Redirected = func(to *url.URL) { answered = to }
	_, err = httpget.JSON(ctx, api.origins.opts.HTTP, r, v)
	if isDenied(err) {
		return nil, fault.Unavailable("%w: check the token-env of %s under registries", err, api.provider.Host)
	}
	return answered, err
}

// discover returns where the registry's providers are.
func (api registryAPI) discover(ctx context.Context) (*url.URL, error) {
	if known, ok := api.origins.services.Get(api.home); ok {
		return known, nil
	}
	var services struct {
		Providers string `json:"providers.v1"`
	}
	answered, err := registryGet(ctx, api, api.home+"/.well-known/terraform.json", &services)
	if err != nil && !errors.Is(err, artifact.ErrAbsent) {
		return nil, err
	}
	// This says nothing of any provider, so it is not an absence.
	notARegistry := fault.Unavailable("%s is not a provider registry: check the provider's address, "+
		"and any registry-url or registry setting", httpget.Redact(api.home))
	if services.Providers == "" {
		return nil, notARegistry
	}
	service, err := answered.Parse(services.Providers)
	if err != nil {
		return nil, notARegistry
	}
	api.origins.services.Put(api.home, service, discoveredFor)
	return service, nil
}

// versions passes over what could not be named, as tofu does.
func (api registryAPI) versions(ctx context.Context) ([]tofudist.Version, error) {
	var answer struct {
		Versions *[]struct {
			Version   string
			Platforms []platform.Platform
		}
	}
	_, err := registryGet(ctx, api, api.base+"/versions", &answer)
	if errors.Is(err, artifact.ErrAbsent) {
		return nil, fault.Absent("there is no provider %s: check its address", api.provider)
	}
	if err != nil {
		return nil, err
	}
	if answer.Versions == nil {
		const format = "%s answered with something other than a list of versions: check any proxy in front of it"
		return nil, fault.Unavailable(format, httpget.Redact(api.base))
	}
	var zips []tofudist.Package
	for _, v := range *answer.Versions {
		for _, on := range v.Platforms {
			zip := tofudist.Package{Provider: api.provider, Version: v.Version, Platform: on}
			if zip.IsValid() {
				zips = append(zips, zip)
			}
		}
	}
	return tofudist.VersionsOf(zips), nil
}
