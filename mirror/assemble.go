package mirror

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/planton-mirror/planton-mirror/index"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/bundle"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/origin"
	"github.com/planton-mirror/planton-mirror/mirror/internal/activity"
	"github.com/planton-mirror/planton-mirror/mirror/internal/api"
	"github.com/planton-mirror/planton-mirror/mirror/internal/auth"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/catalog"
	"github.com/planton-mirror/planton-mirror/mirror/internal/derive"
	"github.com/planton-mirror/planton-mirror/mirror/internal/filecache"
	"github.com/planton-mirror/planton-mirror/mirror/internal/ingest"
	"github.com/planton-mirror/planton-mirror/mirror/internal/metrics"
	"github.com/planton-mirror/planton-mirror/mirror/internal/policy"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
	"github.com/planton-mirror/planton-mirror/mirror/internal/upkeep"
	"github.com/planton-mirror/planton-mirror/mirror/internal/work"
)

// assemble builds the server from its parts, each after those that it uses.
func (s *Server) assemble(ctx context.Context, intercept func(store.Call, func() error) error) error {
	cfg, counters := s.config, metrics.New()
	if err := s.lockDataDir(); err != nil {
		return err
	}
	transport, err := httpget.NewTransport(httpget.TLSFiles{CA: cfg.CAFile})
	if err != nil {
		return err
	}
	s.onClose(transport.CloseIdleConnections)

	content := &blobs.Blobs{Checker: filecache.NewChecker(), Group: work.NewGroup()}
	group := content.Group
	// The caches come first: on a full disk they must give way before anything else can start.
	disks := filecache.Disks{}
	deltas, err := s.openCaches(content, disks)
	if err != nil {
		return err
	}
	if err := s.openStore(content, disks, transport); err != nil {
		return err
	}
	if intercept != nil {
		content.Store = store.Intercept(content.Store, intercept)
	}
	content.Store = store.Intercept(content.Store, counters.ObserveStore)
	storeID, err := store.Prepare(ctx, content.Store)
	if err != nil {
		return fmt.Errorf("check access to the store: %w", err)
	}
	ix, err := index.Open(filepath.Join(cfg.DataDir, "index.db"))
	if err != nil {
		return err
	}
	journal := activity.New(content.Store)
	s.closers = append(s.closers, ix.Close, func() error {
		group.Close()
		ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
		defer cancel()
		return journal.Flush(ctx)
	})
	content.OnDamage = func(o blobs.Object) {
		counters.Damaged.Inc()
		journal.Add(wire.Entry{Actor: policy.Operator.Name, Action: "damage", Subject: o.Key(), Digest: o.Content})
		s.log.Error("a stored object is damaged", "key", o.Key())
	}

	cat, err := catalog.Open(ctx, catalog.Options{Store: content.Store, StoreID: storeID, Index: ix, Group: group, Log: s.log, MaxStale: cfg.PolicyMaxStale.Value()})
	if err != nil {
		return err
	}
	rules := &policy.Policy{Config: cfg, Catalog: cat}
	callers, err := auth.New(cfg, cat, transport)
	if err != nil {
		return err
	}
	keys, err := bundle.LoadKeys(cfg.TrustKeys)
	if err != nil {
		return err
	}
	origins := s.origins(transport, counters)
	var parent *remote.Mirror
	if len(cfg.Parent) > 0 {
		if parent, err = remote.New(cfg.Parent, origins.HTTP, func(context.Context) string { return cfg.ParentToken }); err != nil {
			return err
		}
		parent.RedirectHosts = cfg.RedirectHosts
	}
	deriver := derive.New(derive.Options{Blobs: content, Deltas: deltas, Catalog: cat, Group: group, Metrics: counters, Log: s.log})
	in := ingest.New(ingest.Options{
		Catalog: cat, Blobs: content, Policy: rules, Group: group, Metrics: counters, Activity: journal, Log: s.log,
		Origins: origins, Parent: parent, Neighbours: deriver.Neighbours, Offline: cfg.Offline, Committed: deriver.Committed,
		Limits: verify.Limits{Asset: int64(cfg.MaxAssetSize), Content: int64(cfg.MaxContentSize)},
	})
	jobs := &upkeep.Upkeep{Config: cfg, Parts: upkeep.Parts{
		Catalog: cat, Blobs: content, Policy: rules, Ingest: in, Derive: deriver,
		Group: group, Metrics: counters, Activity: journal, Log: s.log,
	}}
	s.handler = (&api.API{
		Config: cfg, Catalog: cat, Blobs: content, Ingest: in, Derive: deriver, Policy: rules, Auth: callers,
		Upkeep: jobs, Keys: keys, Activity: journal, Metrics: counters, Log: s.log, Draining: &s.draining,
	}).Handler()

	counters.Gauge("cache_bytes", "Local disk taken by hot objects and temporary files.", content.Cache.Used)
	counters.Gauge("cache_waiting", "Transfers that wait for room on local disk.", content.Cache.Waiting)
	counters.Gauge("fills", "Downloads from origins in progress.", func() int64 { return int64(in.Filling()) })
	counters.Gauge("jobs_pending", "Background jobs waiting or running.", func() int64 { return int64(deriver.Pending()) })
	counters.Gauge("store_bytes", "Bytes of content in the store.", counters.StoreBytes.Load)
	counters.Record()
	group.Every(metrics.SampleInterval, func(context.Context) { counters.Record() })
	disks.Tend()
	group.Every(time.Second, func(context.Context) { disks.Tend() })
	cat.Follow(cfg.PolicyRefresh.Value())
	jobs.Schedule()
	group.Every(activity.FlushInterval, func(ctx context.Context) {
		if err := journal.Flush(ctx); err != nil && ctx.Err() == nil {
			s.log.Warn("cannot save usage and audit; they are kept for the next try", "error", err)
		}
	})
	return nil
}

func (s *Server) onClose(fn func()) {
	s.closers = append(s.closers, func() error { fn(); return nil })
}

func (s *Server) lockDataDir() error {
	dir := s.config.DataDir
	lock := flock.New(filepath.Join(dir, "lock"))
	err := os.MkdirAll(dir, 0o700)
	if err == nil {
		_, err = lock.TryLock()
	}
	if err != nil {
		return fmt.Errorf("cannot use the data directory; choose another with --data-dir: %w", err)
	}
	if !lock.Locked() {
		return fault.Unavailable("%s is in use by another planton-mirror: stop that one, or give this one its own --data-dir", dir)
	}
	s.closers = append(s.closers, lock.Unlock)
	return nil
}

// openCaches gives content its cache, and returns the one for deltas.
func (s *Server) openCaches(content *blobs.Blobs, disks filecache.Disks) (deltas *filecache.Cache, err error) {
	cfg := s.config
	home, err := disks.Of(cfg.DataDir)
	if err != nil {
		return nil, err
	}
	content.Cache, err = disks.Open(filepath.Join(cfg.DataDir, "cache"), int64(cfg.CacheSize), content.Checker)
	if err != nil {
		return nil, err
	}
	deltas, err = disks.Open(filepath.Join(cfg.DataDir, "deltas"), int64(cfg.DeltaCacheSize), content.Checker)
	if err != nil {
		return nil, err
	}
	if cfg.Store == "" {
		home.KeepReserve(filepath.Join(cfg.DataDir, "reserve"))
	}
	return deltas, nil
}

func (s *Server) openDiskStore(content *blobs.Blobs, disks filecache.Disks) (err error) {
	dir := filepath.Join(s.config.DataDir, "store")
	content.Disk, err = disks.Of(dir)
	if err != nil {
		return err
	}
	folder, err := store.NewDisk(dir)
	if err != nil {
		return err
	}
	content.Store, content.Path = blobs.OnDisk(folder, content.Disk), folder.Path
	return nil
}

func (s *Server) openStore(content *blobs.Blobs, disks filecache.Disks, transport *http.Transport) error {
	cfg := s.config
	if cfg.Store == "" {
		return s.openDiskStore(content, disks)
	}
	bucket, err := store.NewS3(store.S3Config{URL: cfg.Store, Endpoint: string(cfg.S3Endpoint), Region: cfg.S3Region, Transport: transport, Stall: cfg.StallTimeout.Value()})
	if err != nil {
		return err
	}
	s.onClose(bucket.Close)
	if content.Store = bucket; cfg.RedirectDownloads {
		content.Presign = bucket.Presign
	}
	return nil
}

func (s *Server) origins(transport http.RoundTripper, counters *metrics.Metrics) *origin.Origins {
	cfg := s.config
	return origin.New(origin.Options{
		HTTP:      &httpget.Client{Transport: transport, Stall: cfg.StallTimeout.Value(), Observe: counters.ObserveOrigin},
		GitHubURL: string(cfg.GitHubURL), GitHubAPIURL: string(cfg.GitHubAPIURL), GitHubToken: cfg.GitHubToken,
		PluginFallbackURL: string(cfg.PluginFallbackURL), DownloadsURLs: cfg.DownloadsURLs, RedirectHosts: cfg.RedirectHosts,
	})
}
