// Package httpget downloads over HTTP with patience: it retries with back-off,
// honours Retry-After, detects stalls, resumes, and follows redirects only to
// hosts that the caller names.
package httpget

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// TLSFiles name the PEM files of a client's TLS settings. All are optional.
type TLSFiles struct {
	CA        string // trusted beside the system's roots
	Cert, Key string // presented to servers that ask
}

// NewTransport returns a transport that honours HTTPS_PROXY and never
// decompresses by itself.
func NewTransport(files TLSFiles) (*http.Transport, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if files.CA != "" {
		roots, err := x509.SystemCertPool()
		if err != nil {
			roots = x509.NewCertPool()
		}
		if err := AddCerts(roots, files.CA); err != nil {
			return nil, err
		}
		config.RootCAs = roots
	}
	if files.Cert != "" {
		pair, err := tls.LoadX509KeyPair(files.Cert, cmp.Or(files.Key, files.Cert))
		if err != nil {
			return nil, fault.Invalid("load the client certificate: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	dialer := &net.Dialer{Timeout: 10 * time.Second, KeepAlive: 30 * time.Second, ControlContext: refuseInternal}
	return &http.Transport{
		Proxy:                  http.ProxyFromEnvironment,
		OnProxyConnectResponse: explainConnect,
		DialContext:            dialer.DialContext,
		TLSClientConfig:        config,
		TLSHandshakeTimeout:    10 * time.Second,
		ExpectContinueTimeout:  5 * time.Second,
		IdleConnTimeout:        time.Minute,
		MaxIdleConnsPerHost:    32,
		DisableCompression:     true,
		ForceAttemptHTTP2:      true,
		// Giving up a request leaves its HTTP/2 connection in the pool.
		// Without pings, every retry would use the dead one.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 10 * time.Second, PingTimeout: 15 * time.Second},
	}, nil
}

// AddCerts adds the certificates of a PEM file to pool.
func AddCerts(pool *x509.CertPool, file string) error {
	data, err := os.ReadFile(file)
	if err != nil {
		return fault.Invalid("read the CA file: %w", err)
	}
	if !pool.AppendCertsFromPEM(data) {
		return fault.Invalid("%s holds no PEM certificate", file)
	}
	return nil
}
