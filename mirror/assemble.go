package mirror

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/planton-mirror/planton-mirror/index"
	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/config/serverconfig"
	"github.com/planton-mirror/planton-mirror/internal/protocol/bundle"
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
	"github.com/planton-mirror/planton-mirror/mirror/internal/ingest"
	"github.com/planton-mirror/planton-mirror/mirror/internal/metrics"
	"github.com/planton-mirror/planton-mirror/mirror/internal/policy"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
	"github.com/planton-mirror/planton-mirror/mirror/internal/trees"
	"github.com/planton-mirror/planton-mirror/mirror/internal/upkeep"
	"github.com/planton-mirror/planton-mirror/mirror/internal/web"
	"github.com/planton-mirror/planton-mirror/mirror/internal/work"
)

// assembly is a server's parts while they are put together.
type assembly struct {
	server *Server
	config *serverconfig.Config
	log    *slog.Logger
	// intercept, if set, sees every call to the store.
	intercept func(store.Call, func() error) error

	metrics *metrics.Metrics
	group   *work.Group
	disks   filecache.Disks

	transport  *http.Transport
	blobs      *blobs.Blobs
	deltas     *filecache.Cache
	storeID    string
	index      *index.Index
	activity   *activity.Log
	catalog    *catalog.Catalog
	policy     *policy.Policy
	auth       *auth.Authenticator
	keys       bundle.Keys
	origins    *origin.Origins
	downloader *downloader.Downloader
	parent     *remote.Mirror // nil if there is none
	trees      *trees.Trees
	derive     *derive.Deriver
	ingest     *ingest.Ingest
	upkeep     *upkeep.Upkeep
}

// assemble builds the server. Each step uses only what those before it made.
func (s *Server) assemble(ctx context.Context, intercept func(store.Call, func() error) error) error {
	a := &assembly{
		server:    s,
		config:    s.config,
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
	s.handler = a.routes()
	a.addGauges()
	a.startBackground()
	return nil
}

// onClose adds to what Close does, which runs in reverse.
func (a *assembly) onClose(closer func() error) { a.server.closers = append(a.server.closers, closer) }

func (a *assembly) openTransport(context.Context) error {
	transport, err := httpget.NewTransport(httpget.TLSFiles{CA: a.config.CAFile})
	if err != nil {
		return err
	}
	a.transport = transport
	a.onClose(func() error {
		transport.CloseIdleConnections()
		return nil
	})
	return nil
}

// loadAccess prepares what decides who may have what, and whose bundles are trusted.
func (a *assembly) loadAccess(context.Context) (err error) {
	a.policy = &policy.Policy{Config: a.config, Catalog: a.catalog}
	a.auth, err = auth.New(a.config, a.catalog, a.transport, nil)
	if err != nil {
		return err
	}
	a.keys, err = bundle.LoadKeys(a.config.TrustKeys)
	return err
}

func (a *assembly) connectOrigins(context.Context) error {
	cfg := a.config
	client := &httpget.Client{Transport: a.transport, Stall: cfg.StallTimeout.Value(), Observe: a.metrics.ObserveOrigin}
	registries, err := cfg.AllRegistries()
	if err != nil {
		return err
	}
	a.origins = origin.New(origin.Options{
		HTTP:              client,
		GitHubURL:         string(cfg.GitHubURL),
		GitHubAPIURL:      string(cfg.GitHubAPIURL),
		GitHubToken:       cfg.GitHubToken,
		PluginFallbackURL: string(cfg.PluginFallbackURL),
		DownloadsURLs:     cfg.DownloadsURLs,
		Registries:        registries,
		Warn:              func(message string) { a.log.Warn(message) },
		RedirectHosts:     cfg.RedirectHosts,
	})
	if len(cfg.Parent) == 0 {
		return nil
	}
	parent, err := remote.New(cfg.Parent, client, func(context.Context) string { return cfg.ParentToken })
	if err != nil {
		return err
	}
	parent.RedirectHosts = cfg.RedirectHosts
	a.parent = parent
	return nil
}

func (a *assembly) connectDownloads(context.Context) error {
	a.downloader = downloader.New(downloader.Options{
		Transport: a.transport,
		Stall:     a.config.StallTimeout.Value(),
		Observe:   a.metrics.ObserveOrigin,
		Bounds: &downloader.Bounds{
			Allowed:       a.config.AllowedHosts(),
			RedirectHosts: a.config.RedirectHosts,
			PrivateHosts:  a.config.PrivateHosts,
		},
	})
	a.onClose(func() error {
		a.downloader.Close()
		return nil
	})
	return nil
}

// makeWorkers makes the parts that write to the store.
func (a *assembly) makeWorkers() {
	a.trees = trees.New(a.blobs)
	a.derive = derive.New(derive.Options{
		Blobs:        a.blobs,
		Trees:        a.trees,
		Deltas:       a.deltas,
		MaxDeltaSize: int64(a.config.MaxDeltaSize),
		Catalog:      a.catalog,
		Group:        a.group,
		Metrics:      a.metrics,
		Log:          a.log,
	})
	a.ingest = ingest.New(ingest.Options{
		Catalog:         a.catalog,
		Blobs:           a.blobs,
		Trees:           a.trees,
		Policy:          a.policy,
		Group:           a.group,
		Metrics:         a.metrics,
		Activity:        a.activity,
		Log:             a.log,
		Limits:          verify.Limits{Asset: int64(a.config.MaxAssetSize), Content: int64(a.config.MaxContentSize)},
		Origins:         a.origins,
		Parent:          a.parent,
		ParentHasToken:  a.config.ParentToken != "",
		Offline:         a.config.Offline,
		Downloader:      a.downloader,
		RevalidateAfter: a.config.RevalidateAfter.Value(),
		Neighbours:      a.derive.Neighbours,
		Committed:       a.derive.Committed,
	})
	a.upkeep = &upkeep.Upkeep{
		Config:   a.config,
		Catalog:  a.catalog,
		Blobs:    a.blobs,
		Trees:    a.trees,
		Policy:   a.policy,
		Ingest:   a.ingest,
		Derive:   a.derive,
		Group:    a.group,
		Metrics:  a.metrics,
		Activity: a.activity,
		Log:      a.log,
	}
}

func (a *assembly) routes() http.Handler {
	site := web.New(web.Options{
		Catalog: a.catalog,
		Blobs:   a.blobs,
		Policy:  a.policy,
		Ingest:  a.ingest,
		Derive:  a.derive,
		Metrics: a.metrics,
		Offline: a.config.Offline,
	})
	routes := &api.API{
		Config:   a.config,
		Catalog:  a.catalog,
		Blobs:    a.blobs,
		Trees:    a.trees,
		Ingest:   a.ingest,
		Derive:   a.derive,
		Upkeep:   a.upkeep,
		Decider:  &decide.Decider{Catalog: a.catalog, Policy: a.policy, Ingest: a.ingest, Activity: a.activity},
		Site:     site,
		Keys:     a.keys,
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

func (a *assembly) addGauges() {
	m := a.metrics
	m.Gauge("cache_bytes", "Local disk taken by hot objects and temporary files.", a.blobs.Cache.Used)
	m.Gauge("cache_waiting", "Transfers that wait for room on local disk.", a.blobs.Cache.Waiting)
	m.Gauge("fills", "Downloads from origins in progress.", func() int64 { return int64(a.ingest.Filling()) })
	m.Gauge("jobs_pending", "Background jobs waiting or running.", func() int64 { return int64(a.derive.Pending()) })
	m.Gauge("store_bytes", "Bytes of content in the store.", m.StoreBytes.Load)
}

func (a *assembly) startBackground() {
	a.metrics.Record()
	a.group.Every(metrics.SampleInterval, func(context.Context) { a.metrics.Record() })
	a.disks.Tend()
	a.group.Every(time.Second, func(context.Context) { a.disks.Tend() })
	a.catalog.Follow(a.config.PolicyRefresh.Value())
	a.upkeep.Schedule()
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
