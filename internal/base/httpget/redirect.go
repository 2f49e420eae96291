package httpget

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"syscall"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

const maxHops = 10

// send makes one request and follows its redirects.
func (c *Client) send(ctx context.Context, r Request, extra http.Header) (*http.Response, error) {
	next, err := url.Parse(r.URL)
	if err != nil {
		return nil, fault.Invalid("%s is not a URL", Redact(r.URL))
	}
	first, err := url.Parse(cmp.Or(r.NamedBy, r.URL))
	if err != nil {
		return nil, fault.Invalid("%s is not a URL", Redact(r.NamedBy))
	}
	hopCtx, err := allowRedirect(ctx, first, next, r.RedirectHosts)
	if err != nil {
		return nil, err
	}
	for range maxHops {
		req, err := r.newHop(hopCtx, first, next, extra)
		if err != nil {
			return nil, err
		}
		resp, err := c.Transport.RoundTrip(req)
		if err != nil {
			return nil, err
		}
		if !isRedirect(resp) {
			return resp, nil
		}
		resp.Body.Close()
		next, err = next.Parse(resp.Header.Get("Location"))
		if err != nil {
			return nil, fault.Unavailable("%s redirects to something that is not a URL", first.Host)
		}
		hopCtx, err = allowRedirect(ctx, first, next, r.RedirectHosts)
		if err != nil {
			return nil, err
		}
		if r.Redirected != nil {
			r.Redirected(next)
		}
	}
	return nil, fault.Unavailable("%s redirects in a loop", first.Host)
}

// newHop returns the request for next, which is first or where that has led.
func (r Request) newHop(ctx context.Context, first, next *url.URL, extra http.Header) (*http.Request, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, next.String(), nil)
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
	return req, nil
}

func isRedirect(resp *http.Response) bool {
	in300s := http.StatusMultipleChoices <= resp.StatusCode && resp.StatusCode < http.StatusBadRequest
	return in300s && resp.Header.Get("Location") != ""
}

// allowRedirect returns the context in which to follow a redirect.
func allowRedirect(ctx context.Context, first, next *url.URL, hosts []string) (context.Context, error) {
	if next.Scheme != "https" && next.Scheme != first.Scheme {
		return nil, fault.Unavailable("%s redirects from %s to %s, which is not followed",
			first.Host, first.Scheme, next.Scheme)
	}
	host := strings.ToLower(next.Hostname())
	listed := slices.Contains(hosts, host) || slices.Contains(hosts, next.Host) || slices.Contains(hosts, AnyHost)
	if listed || strings.EqualFold(host, first.Hostname()) {
		return ctx, nil
	}
	if !matchesWildcard(hosts, host) {
		const format = "%s redirects to %s, which is not listed: if that is expected, add it to redirect-host"
		return nil, fault.Unavailable(format, first.Host, host)
	}
	if proxy, _ := http.ProxyFromEnvironment(&http.Request{URL: next}); proxy != nil {
		return ctx, nil // the address dialled is the proxy's
	}
	return context.WithValue(ctx, publicOnlyKey{}, true), nil
}

func matchesWildcard(patterns []string, host string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		suffix, isWildcard := strings.CutPrefix(pattern, "*")
		return isWildcard && strings.HasSuffix(host, suffix)
	})
}

// publicOnlyKey marks the context of a request that may reach only a public address.
type publicOnlyKey struct{}

var errInternal = errors.New("the host has an internal address; list it by its exact name under redirect-host")

// refuseInternal runs after name resolution, so a wildcard's DNS cannot point
// a redirect into the site's own network.
func refuseInternal(ctx context.Context, _, address string, _ syscall.RawConn) error {
	if ctx.Value(publicOnlyKey{}) == nil {
		return nil
	}
	addr, err := netip.ParseAddrPort(address)
	if err != nil {
		return errInternal
	}
	if ip := addr.Addr().Unmap(); !ip.IsGlobalUnicast() || ip.IsPrivate() {
		return errInternal
	}
	return nil
}
