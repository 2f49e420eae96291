package mirror

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/planton-mirror/planton-mirror/index"
	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/config/serverconfig"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/upstream/downloader"
	"github.com/planton-mirror/planton-mirror/internal/upstream/origin"
	"github.com/planton-mirror/planton-mirror/mirror/internal/activity"
	"github.com/planton-mirror/planton-mirror/mirror/internal/api"
	"github.com/planton-mirror/planton-mirror/mirror/internal/auth"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/catalog"
	"github.com/planton-mirror/planton-mirror/mirror/internal/decide"
	"github.com/planton-mirror/planton-mirror/mirror/internal/derive"
	"github.com/planton-mirror/planton-mirror/mirror/internal/filecache"
	"github.com/planton-mirror/planton-mirror/mirror/internal/health"
	"github.com/planton-mirror/planton-mirror/mirror/internal/ingest"
	"github.com/planton-mirror/planton-mirror/mirror/internal/jobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/metrics"
	"github.com/planton-mirror/planton-mirror/mirror/internal/policy"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
	"github.com/planton-mirror/planton-mirror/mirror/internal/trees"
	"github.com/planton-mirror/planton-mirror/mirror/internal/upkeep"
	"github.com/planton-mirror/planton-mirror/mirror/internal/work"
)

// assembly is a server's parts while they are put together.
type assembly struct {
	server *Server
	// config is as it was at the start, and live as it is.
	config *serverconfig.Config
	live   *serverconfig.Live
	log    *slog.Logger
	// intercept, if set, sees every call to the store.
	intercept func(store.Call, func() error) error

	metrics *metrics.Metrics
	health  *health.Monitor
	group   *work.Group
	disks   filecache.Disks

	transport  *http.Transport
	blobs      *blobs.Blobs
	bucket     *store.S3 // nil if the store is a folder
	deltas     *filecache.Cache
	storeID    string
	index      *index.Index
	activity   *activity.Log
	catalog    *catalog.Catalog
	policy     *policy.Policy
	auth       *auth.Authenticator
	origins    *origin.Origins
	downloader *downloader.Downloader
	parent     *remote.Mirror // nil if there is none
	trees      *trees.Trees
	derive     *derive.Deriver
	ingest     *ingest.Ingest
	upkeep     *upkeep.Upkeep
	jobs       *jobs.Runner
}

// assemble builds the server. Each step uses only what those before it made.
func (s *Server) assemble(ctx context.Context, intercept func(store.Call, func() error) error) error {
	a := &assembly{
		server:    s,
		config:    s.config,
		live:      serverconfig.NewLive(s.config),
		log:       s.log,
		intercept: intercept,
		metrics:   metrics.New(),
		group:     work.NewGroup(),
		disks:     filecache.Disks{},
	}
	for _, step := range []func(context.Context) error{
		a.lockDataDir,
		a.openTransport,
		a.openCaches, // on a full disk they must give way before anything else can start
		a.openStore,
		a.openIndex,
		a.openActivity,
		a.openCatalog,
		a.loadAccess,
		a.connectOrigins,
		a.connectDownloads,
	} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	a.makeWorkers()
	a.makeJobs()
	a.makeMonitor()
	s.handler = a.routes()
	a.startBackground()
	s.parts = a
	return nil
}

// onClose adds to what Close does, which runs in reverse.
func (a *assembly) onClose(closer func() error) { a.server.closers = append(a.server.closers, closer) }

func (a *assembly) routes() http.Handler {
	routes := &api.API{
		Config:   a.live,
		Catalog:  a.catalog,
		Blobs:    a.blobs,
		Trees:    a.trees,
		Ingest:   a.ingest,
		Derive:   a.derive,
		Upkeep:   a.upkeep,
		Jobs:     a.jobs,
		Decider:  &decide.Decider{Catalog: a.catalog, Policy: a.policy, Ingest: a.ingest, Activity: a.activity},
		Site:     a.site(),
		Policy:   a.policy,
		Auth:     a.auth,
		Tickets:  auth.NewTickets(a.auth, a.blobs.Store, a.group),
		Activity: a.activity,
		Metrics:  a.metrics,
		Log:      a.log,
		Draining: &a.server.draining,
	}
	return routes.Handler()
}

func (a *assembly) startBackground() {
	a.startWatching()
	a.disks.Tend()
	a.group.Every(time.Second, func(context.Context) { a.disks.Tend() })
	a.catalog.Follow(a.config.PolicyRefresh.Value())
	a.jobs.Watch()
	a.group.Go(a.derive.KeepUp)
	a.group.Go(a.upkeep.KeepFollowingParent)
	a.group.Every(activity.FlushInterval, a.flushActivity)
	if a.parent != nil && !a.config.Offline {
		a.group.Go(a.learnParentHosts)
	}
}

func (a *assembly) learnParentHosts(ctx context.Context) {
	for {
		if err := a.ingest.LearnParentHosts(ctx); err != nil {
			a.log.Debug("cannot learn which hosts the parent allows; the last that are known stand", "error", err)
		}
		if clock.Sleep(ctx, a.config.PolicyRefresh.Value()) != nil {
			return
		}
	}
}

func (a *assembly) flushActivity(ctx context.Context) {
	if err := a.activity.Flush(ctx); err != nil && ctx.Err() == nil {
		a.log.Warn("cannot save usage and audit; they are kept for the next try", "error", err)
	}
}
