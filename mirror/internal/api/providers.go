package api

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
	"github.com/planton-mirror/planton-mirror/mirror/internal/auth"
	"github.com/planton-mirror/planton-mirror/mirror/internal/providers"
)

// providerFilePath is the network mirror protocol, and the only route that takes a ticket.
const providerFilePath = wire.ProvidersPath + ":host/:namespace/:type/:file"

func (a *API) providers() providers.Lister {
	return providers.Lister{Catalog: a.Catalog, Policy: a.Policy, Ingest: a.Ingest, Trees: a.Trees}
}

func (r *request) provider() (tofudist.Provider, error) {
	return tofudist.ParseProvider(r.param("host")+"/"+r.param("namespace")+"/"+r.param("type"), "")
}

func (a *API) providerVersions(r *request) error {
	provider, err := r.provider()
	if err != nil {
		return err
	}
	list, err := a.providers().All(r.Context(), r.caller, provider)
	if err != nil {
		return err
	}
	versions := wire.NewProviderVersions(list.Packages())
	versions.HeldOnly = list.HeldOnly
	versions.Outage = list.Outage
	versions.Private = list.Private()
	return reply(r, http.StatusOK, versions)
}

// providerFile serves whatever is directly below a provider.
func (a *API) providerFile(r *request) error {
	provider, err := r.provider()
	if err != nil {
		return err
	}
	file := r.param("file")
	switch file {
	case "index.json":
		return a.providerIndex(r, provider)
	case "versions":
		return a.registryVersions(r, provider)
	case signatureFile:
		return r.text("")
	}
	if version, ok := strings.CutSuffix(file, ".json"); ok {
		return a.providerArchives(r, provider, version)
	}
	if version, ok := strings.CutSuffix(file, sumsSuffix); ok {
		return a.registrySums(r, provider, version)
	}
	if name, ok := provider.ZipNamed(file); ok {
		return a.serveName(r, name)
	}
	return fault.Absent("there is no such file: try %s%s/index.json", wire.ProvidersPath, provider)
}

func (a *API) providerIndex(r *request, provider tofudist.Provider) error {
	list, err := a.providers().All(r.Context(), r.caller, provider)
	if err != nil {
		return err
	}
	versions := map[string]struct{}{}
	for zip := range list.Zips {
		versions[zip.Version] = struct{}{}
	}
	return reply(r, http.StatusOK, map[string]map[string]struct{}{"versions": versions})
}

func (a *API) providerArchives(r *request, provider tofudist.Provider, version string) error {
	list, err := a.providers().Version(r.Context(), r.caller, provider, version)
	if err != nil {
		return err
	}
	described := wire.ProviderArchives{Archives: map[string]wire.ProviderArchive{}, Private: list.Private()}
	for zip, hashes := range a.providers().Hashes(r.Context(), list) {
		link, err := a.providerLink(r, provider, list.Zips[zip].Record.Name.Asset())
		if err != nil {
			return err
		}
		described.Archives[tofudist.Target(zip.Platform)] = wire.ProviderArchive{URL: link, Hashes: hashes}
	}
	return reply(r, http.StatusOK, described)
}

// providerLink returns a URL from the provider's folder, which so holds below any path that a proxy adds.
// tofu sends no token to it, so a caller who has a credential gets a ticket.
func (a *API) providerLink(r *request, provider tofudist.Provider, file string) (string, error) {
	link := source.Escape(file)
	if r.caller.Name == wire.Anonymous {
		return link, nil
	}
	ticket, err := a.Tickets.Issue(r.Context(), r.identity, ticketSubject(provider, file))
	if err != nil {
		return "", err
	}
	return link + "?" + url.Values{"ticket": {ticket}}.Encode(), nil
}

func ticketSubject(provider tofudist.Provider, file string) string {
	return provider.String() + "/" + file
}

// identify takes a ticket where there is no other credential. A bad one, like any bad credential, is ignored.
func (a *API) identify(rt route, r *request) auth.Identity {
	identity := a.withSession(r, a.Auth.Identify(r.Request), rt.path)
	if rt.path != providerFilePath || identity.Caller.Name != wire.Anonymous || r.query("ticket") == "" {
		return identity
	}
	provider, err := r.provider()
	if err != nil {
		return identity
	}
	return a.Tickets.Redeem(r.Context(), r.query("ticket"), ticketSubject(provider, r.param("file")))
}
