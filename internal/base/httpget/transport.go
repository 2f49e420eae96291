// Package httpget downloads over HTTP with patience: it retries with back-off,
// honours Retry-After, detects stalls, resumes, and follows redirects only to
// hosts that the caller names.
package httpget

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

type publicOnlyKey struct{}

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
		// Giving up a request leaves its HTTP/2 connection in the pool. Without pings, every retry would use the dead one.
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

var errInternal = errors.New("the host has an internal address; list it by its exact name under redirect-host")

// refuseInternal runs after name resolution, so a wildcard's DNS cannot point
// a redirect into the site's own network.
func refuseInternal(ctx context.Context, _, address string, _ syscall.RawConn) error {
	if ctx.Value(publicOnlyKey{}) == nil {
		return nil
	}
	addr, err := netip.ParseAddrPort(address)
	if ip := addr.Addr().Unmap(); err != nil || !ip.IsGlobalUnicast() || ip.IsPrivate() {
		return errInternal
	}
	return nil
}

// send makes one request and follows its redirects.
func (c *Client) send(ctx context.Context, r Request, extra http.Header) (*http.Response, error) {
	first, err := url.Parse(r.URL)
	if err != nil {
		return nil, fault.Invalid("%s is not a URL", Redact(r.URL))
	}
	hopCtx := ctx
	for next, hops := first, 0; hops < 10; hops++ {
		req, err := http.NewRequestWithContext(hopCtx, http.MethodGet, next.String(), nil)
		if err != nil {
			return nil, fault.Invalid("%s is not a URL", Redact(next.String()))
		}
		req.Header.Set("User-Agent", "planton-mirror")
		maps.Copy(req.Header, r.Header)
		maps.Copy(req.Header, extra)
		if password, ok := next.User.Password(); ok {
			req.SetBasicAuth(next.User.Username(), password)
		}
		if r.Token != "" && next.Host == first.Host && next.Scheme == first.Scheme {
			r.authorize(req)
		}
		resp, err := c.Transport.RoundTrip(req)
		if err != nil {
			return nil, err
		}
		location := resp.Header.Get("Location")
		if resp.StatusCode/100 != 3 || location == "" {
			return resp, nil
		}
		resp.Body.Close()
		if next, err = next.Parse(location); err != nil {
			return nil, fault.Unavailable("%s redirects to something that is not a URL", first.Host)
		}
		if hopCtx, err = allowRedirect(ctx, first, next, r.RedirectHosts); err != nil {
			return nil, err
		}
		if r.Redirected != nil {
			r.Redirected(next)
		}
	}
	return nil, fault.Unavailable("%s redirects in a loop", first.Host)
}

// allowRedirect returns the context in which to follow a redirect.
func allowRedirect(ctx context.Context, first, next *url.URL, hosts []string) (context.Context, error) {
	if next.Scheme != "https" && next.Scheme != first.Scheme {
		return nil, fault.Unavailable("%s redirects from %s to %s, which is not followed", first.Host, first.Scheme, next.Scheme)
	}
	host := strings.ToLower(next.Hostname())
	if strings.EqualFold(host, first.Hostname()) || slices.Contains(hosts, host) || slices.Contains(hosts, next.Host) ||
		slices.Contains(hosts, AnyHost) {
		return ctx, nil
	}
	for _, pattern := range hosts {
		if suffix, ok := strings.CutPrefix(pattern, "*"); ok && strings.HasSuffix(host, suffix) {
			if proxy, _ := http.ProxyFromEnvironment(&http.Request{URL: next}); proxy != nil {
				return ctx, nil // the address dialled is the proxy's
			}
			return context.WithValue(ctx, publicOnlyKey{}, true), nil
		}
	}
	return nil, fault.Unavailable("%s redirects to %s, which is not listed: if that is expected, add it to redirect-host", first.Host, host)
}

// Redact returns a URL without its password and query, either of which may be a secret.
func Redact(rawURL string) string {
	u, err := url.Parse(rawURL)
	if err != nil {
		return "a malformed URL"
	}
	u.User, u.RawQuery, u.Fragment = nil, "", ""
	return u.String()
}
