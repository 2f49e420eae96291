// Package api is the mirror's HTTP surface. It parses requests, applies policy,
// and maps errors to statuses; the work is done elsewhere.
package api

import (
	"crypto/rand"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/labstack/echo/v4"

	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/base/memo"
	"github.com/planton-mirror/planton-mirror/internal/config/serverconfig"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/mirror/internal/activity"
	"github.com/planton-mirror/planton-mirror/mirror/internal/auth"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/catalog"
	"github.com/planton-mirror/planton-mirror/mirror/internal/decide"
	"github.com/planton-mirror/planton-mirror/mirror/internal/derive"
	"github.com/planton-mirror/planton-mirror/mirror/internal/ingest"
	"github.com/planton-mirror/planton-mirror/mirror/internal/jobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/metrics"
	"github.com/planton-mirror/planton-mirror/mirror/internal/policy"
	"github.com/planton-mirror/planton-mirror/mirror/internal/trees"
	"github.com/planton-mirror/planton-mirror/mirror/internal/upkeep"
	"github.com/planton-mirror/planton-mirror/mirror/internal/web"
)

// API holds what the handlers use. Set the fields, then call Handler.
type API struct {
	Config   *serverconfig.Live
	Catalog  *catalog.Catalog
	Blobs    *blobs.Blobs
	Trees    *trees.Trees
	Ingest   *ingest.Ingest
	Derive   *derive.Deriver
	Upkeep   *upkeep.Upkeep
	Jobs     *jobs.Runner
	Decider  *decide.Decider
	Site     *web.Site
	Policy   *policy.Policy
	Auth     *auth.Authenticator
	Tickets  *auth.Tickets
	Activity *activity.Log
	Metrics  *metrics.Metrics
	Log      *slog.Logger
	// Clock ages what is remembered. Nil is the system's.
	Clock *clock.Clock
	// Draining is set when the server is shutting down.
	Draining *atomic.Bool

	limiter      *auth.Limiter
	listings     *memo.Memo[listingKey, wire.Assets]
	releaseLists *memo.Memo[releasesKey, []string]
	presignable  *memo.Memo[wire.Place, []blobs.Object]
	instance     string
	requests     atomic.Uint64
}

// open is the scope of routes that need no credentials, whatever the configuration.
const open wire.Scope = ""

type route struct {
	method, path string
	scope        wire.Scope
	handle       func(*request) error
}

func (a *API) routes() []route {
	const get, post = http.MethodGet, http.MethodPost
	routes := []route{
		{get, "/healthz", open, a.healthz},
		{get, "/readyz", open, a.readyz},
		{get, "/metrics", open, a.metrics},

		{get, "/:owner/:repo/releases/download/*", wire.Read, a.download},
		{get, contract.ReleasePath + "*", wire.Read, a.releaseFile},
		{get, contract.DefinitionsPath + "*", wire.Read, a.definition},
		{get, "/plugins/*", wire.Read, a.plugin},
		{get, providerFilePath, wire.Read, a.providerFile},
		{get, wire.ProvidersPath + ":host/:namespace/:type/:version/download/:os/:arch", wire.Read, a.registryPackage},
		{get, "/repos/:owner/:repo/releases/latest", wire.Read, a.githubLatest},
		{get, "/repos/:owner/:repo/releases/tags/:tag", wire.Read, a.githubRelease},
		{get, "/api/v4/projects/:project/releases/permalink/latest", wire.Read, a.gitlabLatest},
		{get, "/api/v4/projects/:project/releases/:tag/downloads/:asset", wire.Read, a.gitlabDownload},

		{get, "/v1/openapi.yaml", open, a.openAPI},
		{get, "/v1/catalog-info.yaml", wire.Read, a.backstage},
		{get, "/v1/whoami", wire.Read, a.whoami},
		{get, "/v1/sources", wire.Read, a.sources},
		{get, "/v1/latest/:owner/:repo", wire.Read, a.latest},
		{get, "/v1/releases/:owner/:repo", wire.Read, a.releases},
		{get, "/v1/providers/:host/:namespace/:type", wire.Read, a.providerVersions},
		{get, "/v1/downloads", wire.Read, a.resolveAddress},
		{get, "/v1/approved", wire.Read, a.approved},
		{get, "/v1/resolve/:owner/:repo/:tag/:asset", wire.Read, a.resolve},
		{get, "/v1/records/:owner/:repo/:tag/:asset", wire.Read, a.record},
		{get, "/v1/content/:digest", wire.Read, a.content},
		{get, "/v1/content/:digest/delta", wire.Read, a.delta},
		{get, "/v1/content/:digest/tree", wire.Read, a.tree},
		{get, "/v1/content/:digest/files/:file", wire.Read, a.file},
		{get, "/v1/content/:digest/files/:file/delta", wire.Read, a.delta},
		{get, "/v1/content/:digest/modules", wire.Read, a.modules},
		{get, "/v1/content/:digest/sbom", wire.Read, a.sbom},
		{get, "/v1/assets/:owner/:repo/:tag", wire.Read, a.assets},
		{get, "/v1/records", wire.Read, a.records},
		{http.MethodPut, "/v1/records/:owner/:repo/:tag/:asset", wire.Publish, a.publish},

		{get, "/v1/admin/decisions", wire.Admin, a.decisions},
		{post, "/v1/admin/decisions", wire.Admin, a.decide},
		{post, "/v1/admin/tokens", wire.Admin, a.issueToken},
		{get, "/v1/admin/audit", wire.Admin, a.audit},
		{get, "/v1/admin/wants", wire.Admin, a.wants},
		{post, "/v1/admin/inventory", wire.Admin, a.inventory},
	}
	return slices.Concat(a.pageRoutes(), routes, a.jobRoutes())
}

// Handler returns the routes.
func (a *API) Handler() http.Handler {
	a.instance = strings.ToLower(rand.Text()[:8])
	a.limiter = auth.NewLimiter(a.Config.Now().RateLimit, a.Config.Now().MaxInFlight)
	a.listings = memo.New[listingKey, wire.Assets](64, a.Clock)
	a.releaseLists = memo.New[releasesKey, []string](256, a.Clock)
	a.presignable = memo.New[wire.Place, []blobs.Object](4096, a.Clock)

	e := echo.New()
	e.HTTPErrorHandler = a.unrouted
	for _, r := range a.routes() {
		handler := a.wrap(r)
		e.Add(r.method, r.path, handler)
		if r.method == http.MethodGet {
			e.HEAD(r.path, handler)
		}
	}
	return e
}
