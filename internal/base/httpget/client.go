package httpget

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// AnyHost in [Request.RedirectHosts] follows every redirect. It is for a
// user's own requests; no configuration can spell it.
const AnyHost = "\x00any"

const maxAttempts = 5

// Client holds the settings of a series of downloads.
type Client struct {
	Transport http.RoundTripper
	// Stall is how long a connection may stay silent. The default is 30 s.
	Stall time.Duration
	// Observe, if set, sees every response.
	Observe func(*http.Response)

	quiet sync.Map // host → time.Time before which it asked not to be called
}

// Request describes a GET.
type Request struct {
	URL    string
	Header http.Header
	// Token is sent as a bearer token, to the URL's own host and port only.
	Token string
	// Username makes Token the password of Basic authentication instead.
	Username string
	// RedirectHosts are the other hosts that redirects may lead to. "*.example.com"
	// matches public addresses only.
	RedirectHosts []string
	// Patience is how long the answer's headers may take. The default is the client's Stall.
	Patience time.Duration
	// Once turns retries off, for callers that have something better to do.
	Once bool
	// MayBeGone is for a host that may have been given up: if its name does not exist, the URL is absent.
	MayBeGone bool
	// Redirected, if set, hears of each redirect that is followed.
	Redirected func(to *url.URL)
	// Explain may turn a failed response into an error, and say that asking again is pointless.
	Explain func(*http.Response) (final bool, err error)
}

func (r Request) authorize(req *http.Request) {
	if r.Username != "" {
		req.SetBasicAuth(r.Username, r.Token)
		return
	}
	req.Header.Set("Authorization", "Bearer "+r.Token)
}

// StatusError is an HTTP status other than success. A 404 or 410 is absent;
// any other is unavailable, since an origin's refusal is no verdict on our caller.
type StatusError struct {
	URL    string
	Status int
	// Throttled is set when the status came with a rate limit.
	Throttled bool
}

func (e *StatusError) Error() string {
	if e.Throttled {
		return fmt.Sprintf("%s answered %d: rate limit reached", e.URL, e.Status)
	}
	return strings.TrimSpace(fmt.Sprintf("%s answered %d %s", e.URL, e.Status, http.StatusText(e.Status)))
}

func (e *StatusError) Unwrap() error {
	if e.Status == http.StatusNotFound || e.Status == http.StatusGone {
		return artifact.ErrAbsent
	}
	return artifact.ErrUnavailable
}

// JSON decodes the answer to r into v, and returns its headers.
func JSON[T any](ctx context.Context, c *Client, r Request, v *T) (http.Header, error) {
	body, err := c.Open(ctx, r)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	if err := json.NewDecoder(io.LimitReader(body, 256<<20)).Decode(v); err != nil {
		return nil, fault.Unavailable("%s did not answer with the expected JSON: %w", Redact(r.URL), err)
	}
	return body.Header, nil
}

// Bytes returns the answer to r, which may be no longer than limit.
func Bytes(ctx context.Context, c *Client, r Request, limit int64) ([]byte, error) {
	body, err := c.Open(ctx, r)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	data, err := io.ReadAll(io.LimitReader(body, limit+1))
	if err != nil {
		return nil, err
	}
	if int64(len(data)) > limit {
		return nil, fault.Refused("%s is larger than the limit of %d bytes", Redact(r.URL), limit)
	}
	return data, nil
}

var errStalled = errors.New("the connection stalled")

// attempt is a response whose connection is dropped when it stays silent.
type attempt struct {
	*http.Response
	ctx      context.Context
	cancel   context.CancelCauseFunc
	watchdog *time.Timer
}

func (a *attempt) close() {
	a.watchdog.Stop()
	if a.Response != nil {
		a.Body.Close()
	}
	a.cancel(nil)
}

func (c *Client) stall() time.Duration { return cmp.Or(c.Stall, 30*time.Second) }

// backoff sleeps before try number n, counted from 1 for the first retry.
func (c *Client) backoff(ctx context.Context, n int) error {
	step := 200 * time.Millisecond << (n - 1)
	return clock.Sleep(ctx, step/2+rand.N(step/2+1))
}

// do asks until it has a successful response or a reason to stop. Every try
// starts from the request's own URL, because signed redirects expire.
func (c *Client) do(ctx context.Context, r Request, extra http.Header) (*attempt, error) {
	for n := 1; ; n++ {
		if err := c.awaitHost(ctx, r); err != nil {
			return nil, err
		}
		a, final, err := c.try(ctx, r, extra)
		switch {
		case err == nil:
			return a, nil
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case final || r.Once || n == maxAttempts:
			return nil, err
		}
		if err := c.backoff(ctx, n); err != nil {
			return nil, err
		}
	}
}

func (c *Client) try(ctx context.Context, r Request, extra http.Header) (a *attempt, final bool, err error) {
	a = &attempt{}
	a.ctx, a.cancel = context.WithCancelCause(ctx)
	a.watchdog = time.AfterFunc(cmp.Or(r.Patience, c.stall()), func() { a.cancel(errStalled) })
	if a.Response, err = c.send(a.ctx, r, extra); err != nil {
		defer a.close()
		if fault.Known(err) {
			return nil, true, err
		}
		if dns, ok := errors.AsType[*net.DNSError](err); ok && dns.IsNotFound && r.MayBeGone {
			return nil, true, fault.Absent("%s no longer exists", dns.Name)
		}
		if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
			return nil, true, fault.Unavailable("%s: %w; for a private CA, pass --ca-file", Redact(r.URL), err)
		}
		return nil, errors.Is(err, errInternal), fault.Unavailable("cannot reach %s: %w", Redact(r.URL), cmp.Or(context.Cause(a.ctx), err))
	}
	if c.Observe != nil {
		c.Observe(a.Response)
	}
	if a.StatusCode/100 == 2 {
		a.watchdog.Stop()
		return a, false, nil
	}
	defer a.close()
	until, throttled := retryAfter(a.Response, time.Now())
	if throttled {
		c.quiet.Store(hostOf(r.URL), until)
	}
	if r.Explain != nil {
		if final, err := r.Explain(a.Response); err != nil {
			return nil, final, err
		}
	}
	passing := throttled || a.StatusCode >= 500 || a.StatusCode == http.StatusRequestTimeout || a.StatusCode == http.StatusTooManyRequests
	return nil, !passing, &StatusError{Redact(r.URL), a.StatusCode, throttled}
}
