package mirror

import (
	"crypto/tls"
	"log/slog"
	"sync"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

func (s *Server) tlsConfig() (*tls.Config, error) {
	cert := &certificate{certFile: s.config.TLSCert, keyFile: s.config.TLSKey, log: s.log}
	if err := cert.load(); err != nil {
		return nil, fault.Invalid("load tls-cert and tls-key: %w", err)
	}
	cfg := &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: cert.get}
	if s.config.TLSClientCA == "" {
		return cfg, nil
	}
	// Package auth verifies the certificate, for each request. The pool only tells clients which to offer.
	cfg.ClientAuth = tls.RequestClientCert
	cfg.NextProtos = []string{"h2", "http/1.1"} // net/http adds them only to its own copy
	base := cfg.Clone()
	cfg.GetConfigForClient = func(*tls.ClientHelloInfo) (*tls.Config, error) {
		current := base.Clone()
		current.ClientCAs = s.parts.auth.ClientCAs()
		return current, nil
	}
	return cfg, nil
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
	if err != nil {
		return err
	}
	c.current = pair
	return nil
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
