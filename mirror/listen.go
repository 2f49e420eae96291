package mirror

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"
)

// ListenAndServe serves on the configured address, with TLS if that is
// configured, until ctx ends. It then stops accepting, and waits for downloads
// in progress up to the drain time-out. It does not close the Server.
func (s *Server) ListenAndServe(ctx context.Context) error {
	server := &http.Server{
		Handler:           s.handler,
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    32 << 10,
		ErrorLog:          slog.NewLogLogger(s.log.Handler(), slog.LevelDebug),
		HTTP2:             &http.HTTP2Config{WriteByteTimeout: time.Minute},
	}
	scheme := "http"
	if s.config.TLSCert != "" {
		tlsConfig, err := s.tlsConfig()
		if err != nil {
			return err
		}
		server.TLSConfig = tlsConfig
		scheme = "https"
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.config.Listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	s.log.Info("serving", "url", scheme+"://"+listener.Addr().String(), "data", s.config.DataDir,
		"store", cmp.Or(s.config.Store, "disk"), "offline", s.config.Offline)
	failed := make(chan error, 1)
	go func() { failed <- serve(server, listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	return s.drain(context.WithoutCancel(ctx), server)
}

func serve(server *http.Server, listener net.Listener) error {
	if server.TLSConfig != nil {
		return server.ServeTLS(listener, "", "")
	}
	return server.Serve(listener)
}

func (s *Server) drain(ctx context.Context, server *http.Server) error {
	s.log.Info("draining")
	s.draining.Store(true)
	ctx, cancel := context.WithTimeout(ctx, s.parts.live.Now().DrainTimeout.Value())
	defer cancel()
	if err := server.Shutdown(ctx); err != nil {
		s.log.Warn("some downloads did not end within drain-timeout, and are cut")
		return server.Close()
	}
	return nil
}
