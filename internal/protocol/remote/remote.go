// Package remote is the client of a mirror's API, for planton, for the
// administration commands and for a mirror whose origin is another.
package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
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
}

// New returns a client for the mirror at urls. token may return nothing.
func New(urls []string, client *httpget.Client, token func(context.Context) string) (*Mirror, error) {
	m := &Mirror{RedirectHosts: []string{httpget.AnyHost}, http: client, token: token}
	for _, raw := range urls {
		u, err := url.Parse(raw)
		if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || u.RawQuery != "" {
			return nil, fault.Invalid("the mirror's URL must look like https://mirror.example.com or http://127.0.0.1:8080")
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
	if json.NewDecoder(io.LimitReader(resp.Body, 1<<20)).Decode(&body) == nil && body.Code != "" && body.Message != "" {
		// The mirror has already retried its origin.
		return body.Code != "unavailable" && body.Code != "throttled", body.Err()
	}
	if resp.StatusCode == http.StatusRequestedRangeNotSatisfiable {
		return false, nil
	}
	return resp.StatusCode < http.StatusInternalServerError && resp.StatusCode != http.StatusTooManyRequests,
		fault.Unavailable("%s answered %s, and not as a mirror does: check the mirror's URL and any proxy", resp.Request.URL.Host, resp.Status)
}

// Away reports whether err means that the mirror itself could not answer.
func Away(err error) bool {
	return errors.Is(err, artifact.ErrUnavailable) && !errors.Is(err, fault.ErrOffline) && !errors.Is(err, fault.ErrOrigin)
}

// Try calls fn with a request for path, at one address after another while the
// mirror is away. With once, it gives each address one try.
func (m *Mirror) Try(ctx context.Context, path string, once bool, fn func(httpget.Request) error) (err error) {
	// With one address, httpget retries and resumes. With several, moving on is quicker.
	rounds, several := 1, len(m.urls) > 1
	if several && !once {
		rounds = 6
	}
	first := int(m.preferred.Load())
	for round := range rounds {
		if round > 0 && clock.Sleep(ctx, 100*time.Millisecond<<round) != nil {
			return ctx.Err()
		}
		for i := range m.urls {
			at := (first + i) % len(m.urls)
			err = fn(httpget.Request{URL: m.urls[at] + path, Token: m.token(ctx), Header: http.Header{}, Once: once || several, Explain: explain,
				RedirectHosts: m.RedirectHosts})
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
	return get[T](ctx, m, path, false)
}

// Peek is Get without retries, for a caller that can do without the answer.
func Peek[T any](ctx context.Context, m *Mirror, path string) (T, error) {
	return get[T](ctx, m, path, true)
}

func get[T any](ctx context.Context, m *Mirror, path string, once bool) (v T, err error) {
	err = m.Try(ctx, path, once, func(r httpget.Request) error {
		_, err := httpget.JSON(ctx, m.http, r, &v)
		return err
	})
	return v, err
}

// NamePath returns a name as the last segments of a /v1 route.
func NamePath(name artifact.Name) string {
	return name.Source() + "/" + source.Escape(name.Tag()) + "/" + source.Escape(name.Asset())
}

// ErrStreaming is Resolve's answer when the asset can be streamed before its record exists.
var ErrStreaming = errors.New("the mirror is still fetching the asset")

// Resolve returns a name's record, waiting while the mirror fetches the asset.
// With stream, it returns [ErrStreaming] as soon as the download route would deliver.
func (m *Mirror) Resolve(ctx context.Context, name artifact.Name, stream bool) (artifact.Record, error) {
	for {
		// Short waits tell a mirror that is working from one that hangs.
		answer, err := Get[struct {
			artifact.Record
			*wire.Pending
		}](ctx, m, fmt.Sprintf("/v1/resolve/%s?wait=15s&stream=%t", NamePath(name), stream))
		switch {
		case err != nil:
			return artifact.Record{}, err
		case answer.Pending == nil:
			return answer.Record, checkRecord(answer.Record, name)
		case answer.Streaming:
			return artifact.Record{}, ErrStreaming
		}
	}
}

// Held returns a name's record if the mirror has one, in one try and without
// making it fetch. holding is the digest of the caller's copy, if it has one.
func (m *Mirror) Held(ctx context.Context, name artifact.Name, holding artifact.Digest) (artifact.Record, error) {
	digest, _ := holding.MarshalText() // it cannot fail
	r, err := Peek[artifact.Record](ctx, m, "/v1/records/"+NamePath(name)+"?holding="+string(digest))
	return r, cmp.Or(err, checkRecord(r, name))
}

func checkRecord(r artifact.Record, name artifact.Name) error {
	if r.Name != name || r.Content.Digest.IsZero() || r.Content.Size < 0 {
		return fault.Corrupt("the mirror's answer is not a record of %s", name)
	}
	return nil
}

// Latest returns the tag of a source's newest full release whose modules for an engine are complete.
func (m *Mirror) Latest(ctx context.Context, src string, engine contract.Engine) (string, error) {
	latest, err := Get[wire.Latest](ctx, m, "/v1/latest/"+src+"?engine="+string(engine))
	return latest.Tag, err
}

// Assets lists a release.
func (m *Mirror) Assets(ctx context.Context, src, tag string) (wire.Assets, error) {
	return Get[wire.Assets](ctx, m, "/v1/assets/"+src+"/"+source.Escape(tag))
}
