// Package remote is the client of a mirror's API, for planton, for the
// administration commands and for a mirror whose origin is another.
package remote

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/base/memo"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
)

// Mirror reaches one mirror, at any of its addresses.
type Mirror struct {
	// RedirectHosts are where presigned URLs may lead. The default is anywhere, since what they yield is verified.
	RedirectHosts []string

	urls      []string
	http      *httpget.Client
	token     func(context.Context) string
	preferred atomic.Int64 // the address that last worked
	// answered, if set, is called after each request that has reached the mirror.
	answered func(context.Context)
	// waited are the names that the mirror had to fetch for this client, and that it has yet to download.
	waited *memo.Memo[artifact.Name, struct{}]
}

// New returns a client for the mirror at urls. token may return nothing.
func New(urls []string, client *httpget.Client, token func(context.Context) string) (*Mirror, error) {
	m := &Mirror{RedirectHosts: []string{httpget.AnyHost}, http: client, token: token}
	m.waited = memo.New[artifact.Name, struct{}](1<<12, nil)
	for _, raw := range urls {
		if u, ok := httpget.ParseURL(raw); !ok || u.RawQuery != "" {
			return nil, fault.Invalid(
				"the mirror's URL must look like https://mirror.example.com or http://127.0.0.1:8080")
		}
		m.urls = append(m.urls, strings.TrimRight(raw, "/"))
	}
	return m, nil
}

// URL returns the address in use, without secrets.
func (m *Mirror) URL() string { return httpget.Redact(m.urls[m.preferred.Load()]) }

// explain turns the mirror's error into ours. A status without its body comes
// from something in between, and is no verdict on the artifact.
func explain(resp *http.Response) (final bool, err error) {
	var body wire.Error
	err = json.NewDecoder(io.LimitReader(resp.Body, 1<<20)).Decode(&body)
	if err == nil && body.Code != "" && body.Message != "" {
		mayPass := body.Code == "unavailable" || body.Code == "throttled" // the mirror has already retried its origin
		return !mayPass, body.Err()
	}
	if resp.StatusCode == http.StatusRequestedRangeNotSatisfiable {
		return false, nil
	}
	if resp.StatusCode == http.StatusRequestEntityTooLarge {
		const format = "%s answered %s: lift the proxy's limit on bodies (in nginx, client_max_body_size)"
		return true, fault.Unavailable(format, resp.Request.URL.Host, resp.Status)
	}
	mayPass := resp.StatusCode >= http.StatusInternalServerError || resp.StatusCode == http.StatusTooManyRequests
	const format = "%s answered %s, and not as a mirror does: check the mirror's URL and any proxy"
	return !mayPass, fault.Unavailable(format, resp.Request.URL.Host, resp.Status)
}

// Away reports whether err means that the mirror itself could not answer.
func Away(err error) bool {
	isMirrorsAnswer := errors.Is(err, fault.ErrOffline) || errors.Is(err, fault.ErrOrigin)
	return errors.Is(err, artifact.ErrUnavailable) && !isMirrorsAnswer
}

// maxRounds is how often each of several addresses is tried.
const maxRounds = 6

// Try calls fn with a request for path, at one address after another while the
// mirror is away. With once, it gives each address one try.
func (m *Mirror) Try(ctx context.Context, path string, once bool, fn func(httpget.Request) error) (err error) {
	// With one address, httpget retries and resumes. With several, moving on is quicker.
	several := len(m.urls) > 1
	rounds := 1
	if several && !once {
		rounds = maxRounds
	}
	first := int(m.preferred.Load())
	for round := range rounds {
		if round > 0 {
			if err := clock.Sleep(ctx, (100*time.Millisecond)<<round); err != nil {
				return err
			}
		}
		for i := range m.urls {
			at := (first + i) % len(m.urls)
			err = fn(httpget.Request{
				URL:           m.urls[at] + path,
				Token:         m.token(ctx),
				Header:        headerFor(ctx),
				Once:          once || several,
				Explain:       explain,
				RedirectHosts: m.RedirectHosts,
			})
			if err != nil && ctx.Err() != nil {
				m.passOver(ctx, at)
				return err
			}
			if !Away(err) {
				m.settleOn(ctx, at)
				return err
			}
		}
	}
	return err
}

// settleOn makes the next request start at the address that has answered.
func (m *Mirror) settleOn(ctx context.Context, at int) {
	m.preferred.Store(int64(at))
	if m.answered != nil {
		m.answered(ctx)
	}
}

// passOver makes the next request start at another address, if this one has used up its caller's time.
func (m *Mirror) passOver(ctx context.Context, at int) {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		m.preferred.Store(int64((at + 1) % len(m.urls)))
	}
}

// Get decodes the answer at path.
func Get[T any](ctx context.Context, m *Mirror, path string) (T, error) {
	v, _, err := get[T](ctx, m, path, false)
	return v, err
}

// Peek is Get without retries, for a caller that can do without the answer.
func Peek[T any](ctx context.Context, m *Mirror, path string) (T, error) {
	v, _, err := get[T](ctx, m, path, true)
	return v, err
}

func get[T any](ctx context.Context, m *Mirror, path string, once bool) (v T, header http.Header, err error) {
	err = m.Try(ctx, path, once, func(r httpget.Request) (err error) {
		header, err = httpget.JSON(ctx, m.http, r, &v)
		return err
	})
	return v, header, err
}
