package downloader

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
)

// Bounds are where a download may lead, beyond the host of its own address.
type Bounds struct {
	Allowed download.Allowlist
	// RedirectHosts are names, or patterns such as *.example.com.
	RedirectHosts []string
	// PrivateHosts, as HOST or HOST:PORT, may have an address that is not public.
	PrivateHosts []string
}

// gitHubHosts keep their files at gitHubStorage.
var gitHubHosts = []string{"github.com", "ghcr.io"}

const gitHubStorage = "*.githubusercontent.com"

// guard is the transport of every request: a first one, a redirect, or one for a token.
type guard struct {
	bounds atomic.Pointer[Bounds]
	// Each has its own pool, so no connection that went unchecked can serve a request that needs the check.
	anywhere, publicOnly *http.Transport
}

func newGuard(settings *http.Transport, bounds *Bounds) *guard {
	anywhere := settings.Clone()
	if anywhere.TLSClientConfig != nil {
		anywhere.TLSClientConfig.Certificates = nil // they are for the mirror
	}
	proxyFor := httpproxy.FromEnvironment().ProxyFunc()
	anywhere.Proxy = func(req *http.Request) (*url.URL, error) { return proxyFor(req.URL) }
	publicOnly := anywhere.Clone()
	publicOnly.Proxy = nil
	dialer := &net.Dialer{Timeout: 10 * time.Second, KeepAlive: 30 * time.Second, Control: refusePrivate}
	publicOnly.DialContext = dialer.DialContext
	g := &guard{anywhere: anywhere, publicOnly: publicOnly}
	g.bounds.Store(bounds)
	return g
}

func (g *guard) close() {
	g.anywhere.CloseIdleConnections()
	g.publicOnly.CloseIdleConnections()
}

// firstHostKey holds, in a context, the host that a download starts at.
type firstHostKey struct{}

func startingAt(ctx context.Context, host string) context.Context {
	name, _, _ := strings.Cut(host, ":")
	return context.WithValue(ctx, firstHostKey{}, name)
}

// errNotHTTPS has no kind, since it may be joined with the failure of the same request over HTTPS.
var errNotHTTPS = errors.New("only a GET over HTTPS is made")

func (g *guard) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Scheme != "https" || req.Method != http.MethodGet {
		return nil, errNotHTTPS
	}
	bounds := g.bounds.Load()
	if bounds == nil {
		return g.anywhere.RoundTrip(req)
	}
	first, _ := req.Context().Value(firstHostKey{}).(string)
	if !bounds.mayLead(first, req.URL) {
		const format = "%s redirects to %s, which is not listed: if that is expected, add it to redirect-host"
		return nil, fault.Unavailable(format, first, req.URL.Hostname())
	}
	if isListed(bounds.PrivateHosts, req.URL) {
		return g.anywhere.RoundTrip(req)
	}
	resp, err := g.toPublicHost(req)
	if errors.Is(err, errPrivate) {
		const format = "%s has a private address: if the mirror may read it, start it with --private-host %[1]s"
		return nil, fault.Refused(format, hostnameOf(req.URL))
	}
	return resp, err
}

func (g *guard) toPublicHost(req *http.Request) (*http.Response, error) {
	if isPrivateName(hostnameOf(req.URL)) {
		return nil, errPrivate
	}
	proxy, err := g.anywhere.Proxy(req)
	if err != nil {
		return nil, err
	}
	if proxy != nil {
		return g.anywhere.RoundTrip(req) // the proxy resolves the name, and its own address may well be private
	}
	return g.publicOnly.RoundTrip(req)
}

func hostnameOf(u *url.URL) string { return strings.TrimSuffix(strings.ToLower(u.Hostname()), ".") }

func (b *Bounds) mayLead(first string, to *url.URL) bool {
	if hostnameOf(to) == first || isListed(b.RedirectHosts, to) {
		return true
	}
	if slices.Contains(gitHubHosts, first) && isListed([]string{gitHubStorage}, to) {
		return true
	}
	return b.Allowed.AllowsURL(to)
}

func isListed(patterns []string, u *url.URL) bool {
	name := hostnameOf(u)
	withPort := net.JoinHostPort(name, cmp.Or(u.Port(), "443"))
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		if suffix, isWildcard := strings.CutPrefix(pattern, "*"); isWildcard {
			return strings.HasSuffix(name, suffix)
		}
		return strings.EqualFold(pattern, name) || strings.EqualFold(pattern, withPort)
	})
}
