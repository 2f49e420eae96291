package mirror

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/fault"
	"github.com/planton-mirror/planton-mirror/internal/httpget"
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
	scheme, serve := "http", server.Serve
	if s.config.TLSCert != "" {
		var err error
		if server.TLSConfig, err = s.tlsConfig(); err != nil {
			return err
		}
		scheme, serve = "https", func(l net.Listener) error { return server.ServeTLS(l, "", "") }
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.config.Listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	s.log.Info("serving", "url", scheme+"://"+listener.Addr().String(), "data", s.config.DataDir,
		"store", cmp.Or(s.config.Store, "disk"), "offline", s.config.Offline)
	failed := make(chan error, 1)
	go func() { failed <- serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	s.log.Info("draining")
	s.draining.Store(true)
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.config.DrainTimeout.Value())
	defer cancel()
	if server.Shutdown(drain) != nil {
		s.log.Warn("some downloads did not end within drain-timeout, and are cut")
		return server.Close()
	}
	return nil
}

func (s *Server) tlsConfig() (*tls.Config, error) {
	cert := &certificate{certFile: s.config.TLSCert, keyFile: s.config.TLSKey, log: s.log}
	if err := cert.load(); err != nil {
		return nil, fault.Invalid("load tls-cert and tls-key: %w", err)
	}
	cfg := &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: cert.get}
	if s.config.TLSClientCA == "" {
		return cfg, nil
	}
	cfg.ClientCAs, cfg.ClientAuth = x509.NewCertPool(), tls.VerifyClientCertIfGiven
	return cfg, httpget.AddCerts(cfg.ClientCAs, s.config.TLSClientCA)
}

// certificate follows its files, looking at most once a second.
type certificate struct {
	certFile, keyFile string
	log               *slog.Logger

	mu      sync.Mutex
	current tls.Certificate
	loaded  time.Time
}

func (c *certificate) load() error {
	c.loaded = time.Now()
	pair, err := tls.LoadX509KeyPair(c.certFile, c.keyFile)
	if err == nil {
		c.current = pair
	}
	return err
}

func (c *certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.loaded) > time.Second {
		// Between the replacing of one file and the other, they do not match.
		if err := c.load(); err != nil {
			c.log.Warn("cannot reload the certificate; keeping the one in use", "error", err)
		}
	}
	return new(c.current), nil
}
