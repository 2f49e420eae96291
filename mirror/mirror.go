// Package mirror is the planton-mirror server: a verified copy of release
// assets, kept on disk or in S3 and served over HTTP.
package mirror

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/planton-mirror/planton-mirror/internal/config/serverconfig"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
)

// Config says where a server's settings come from. The zero value runs a mirror
// of the default sources, on local disk in ~/.planton-mirror.
type Config struct {
	// File is the path of a YAML configuration file.
	File string
	// Settings override the file. They are keyed and written as the flags of
	// "planton-mirror serve" are, such as "data-dir" or "store"; lists take commas.
	Settings map[string]string
	// Logger defaults to standard error, in the configured format and at the configured level.
	Logger *slog.Logger
}

// Server is a running mirror. It is an [http.Handler] for the root of a host.
type Server struct {
	// given is where the settings come from, and config what they were at the start.
	given     Config
	config    *serverconfig.Config
	reloading sync.Mutex
	log       *slog.Logger
	logLevel  slog.LevelVar
	handler   http.Handler
	parts     *assembly
	draining  atomic.Bool
	// closers run in reverse.
	closers []func() error
}

// Open checks the settings, takes the data directory, proves access to the
// store, loads the policy and starts the background work. ctx bounds only that.
func Open(ctx context.Context, cfg Config) (*Server, error) { return open(ctx, cfg, nil) }

// open takes an interceptor for the store's calls, so that tests can fail them.
func open(ctx context.Context, cfg Config, intercept func(store.Call, func() error) error) (*Server, error) {
	settings, err := serverconfig.Load(cfg.File, cfg.Settings)
	if err != nil {
		return nil, err
	}
	cfg.Settings = maps.Clone(cfg.Settings)
	s := &Server{given: cfg, config: settings}
	s.logLevel.Set(settings.Level())
	s.log = cmp.Or(cfg.Logger, settings.Logger(os.Stderr, &s.logLevel))
	for _, warning := range settings.Warnings() {
		s.log.Warn(warning)
	}
	if err := s.assemble(ctx, intercept); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// ServeHTTP implements [http.Handler].
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.handler.ServeHTTP(w, r) }

// Close stops the background work, saves usage and audit, and releases the data directory.
func (s *Server) Close() error {
	s.draining.Store(true)
	var errs []error // one that fails keeps no other from closing
	for _, closer := range slices.Backward(s.closers) {
		errs = append(errs, closer())
	}
	s.closers = nil
	return errors.Join(errs...)
}
