package mirror

import (
	"context"

	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/config/serverconfig"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/upstream/downloader"
	"github.com/planton-mirror/planton-mirror/internal/upstream/origin"
	"github.com/planton-mirror/planton-mirror/mirror/internal/auth"
	"github.com/planton-mirror/planton-mirror/mirror/internal/policy"
)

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
	a.policy = &policy.Policy{Config: a.live, Catalog: a.catalog}
	a.auth, err = auth.New(a.config, a.catalog, a.transport, nil)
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
	parent, err := remote.New(cfg.Parent, client, func(context.Context) string { return a.live.Now().ParentToken })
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
		Bounds:    new(downloadBounds(a.config)),
	})
	a.onClose(func() error {
		a.downloader.Close()
		return nil
	})
	return nil
}

func downloadBounds(cfg *serverconfig.Config) downloader.Bounds {
	return downloader.Bounds{
		Allowed:       cfg.AllowedHosts(),
		RedirectHosts: cfg.RedirectHosts,
		PrivateHosts:  cfg.PrivateHosts,
	}
}
