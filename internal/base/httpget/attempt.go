package httpget

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"math/rand/v2"
	"net"
	"net/http"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

var errStalled = errors.New("the connection stalled")

// attempt is a request whose connection is dropped when it stays silent.
type attempt struct {
	response *http.Response // nil until there is one
	ctx      context.Context
	cancel   context.CancelCauseFunc
	watchdog *time.Timer
}

func newAttempt(ctx context.Context, patience time.Duration) *attempt {
	ctx, cancel := context.WithCancelCause(ctx)
	return &attempt{ctx: ctx, cancel: cancel, watchdog: time.AfterFunc(patience, func() { cancel(errStalled) })}
}

func (a *attempt) etag() string { return a.response.Header.Get("ETag") }

// causeOf returns why the attempt was cancelled, if it was: the transport's err would say only that.
func (a *attempt) causeOf(err error) error {
	if cause := context.Cause(a.ctx); cause != nil {
		return cause
	}
	return err
}

func (a *attempt) close() {
	a.watchdog.Stop()
	if a.response != nil {
		a.response.Body.Close()
	}
	a.cancel(nil)
}

func (c *Client) stall() time.Duration { return cmp.Or(c.Stall, defaultStall) }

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

// try asks once. After a failure, final says that asking again is pointless.
func (c *Client) try(ctx context.Context, r Request, extra http.Header) (a *attempt, final bool, err error) {
	a = newAttempt(ctx, cmp.Or(r.Patience, c.stall()))
	a.response, err = c.send(a.ctx, r, extra)
	if err != nil {
		final, err = a.explainUnanswered(r, err)
		a.close()
		return nil, final, err
	}
	if c.Observe != nil {
		c.Observe(a.response)
	}
	if !IsSuccess(a.response.StatusCode) {
		final, err = c.explainStatus(r, a.response)
		a.close()
		return nil, final, err
	}
	a.watchdog.Stop()
	return a, false, nil
}

// IsSuccess reports whether a status is one of the 200s.
func IsSuccess(status int) bool {
	return http.StatusOK <= status && status < http.StatusMultipleChoices
}

// explainUnanswered gives a kind to the error of a request that got no response.
func (a *attempt) explainUnanswered(r Request, err error) (final bool, _ error) {
	if fault.Known(err) {
		return true, err
	}
	if dns, ok := errors.AsType[*net.DNSError](err); ok && dns.IsNotFound && r.MayBeGone {
		return true, fault.Absent("%s no longer exists", dns.Name)
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return true, fault.Unavailable("%s: %w; for a private CA, pass --ca-file", Redact(r.URL), err)
	}
	return errors.Is(err, errInternal), fault.Unavailable("cannot reach %s: %w", Redact(r.URL), a.causeOf(err))
}

// explainStatus turns a failed response into an error, and notes any pause that its host asks for.
func (c *Client) explainStatus(r Request, resp *http.Response) (final bool, _ error) {
	until, throttled := retryAfter(resp, time.Now())
	if throttled {
		c.quiet.Store(hostOf(r.URL), until)
	}
	if r.Explain != nil {
		if final, err := r.Explain(resp); err != nil {
			return final, err
		}
	}
	final = !throttled && !mayPass(resp.StatusCode)
	return final, &StatusError{URL: Redact(r.URL), Status: resp.StatusCode, Throttled: throttled}
}

// mayPass reports whether a status is that of a failure which may be over soon.
func mayPass(status int) bool {
	return status >= http.StatusInternalServerError ||
		status == http.StatusRequestTimeout || status == http.StatusTooManyRequests
}
