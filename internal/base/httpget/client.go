package httpget

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// AnyHost in [Request.RedirectHosts] follows every redirect. It is for a
// user's own requests; no configuration can spell it.
const AnyHost = "\x00any"

const (
	maxAttempts  = 5
	defaultStall = 30 * time.Second
	// maxJSON bounds an answer to [JSON].
	maxJSON = 256 << 20
)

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
	// NamedBy, if set, is the server whose answer gave URL. The request is then made as if
	// that one had redirected to it: the token is that server's, and RedirectHosts apply.
	NamedBy string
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

func hasStatus(err error, status int) bool {
	statusErr, ok := errors.AsType[*StatusError](err)
	return ok && statusErr.Status == status
}

// JSON decodes the answer to r into v, and returns its headers.
func JSON[T any](ctx context.Context, c *Client, r Request, v *T) (http.Header, error) {
	body, err := c.Open(ctx, r)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	if err := json.NewDecoder(io.LimitReader(body, maxJSON)).Decode(v); err != nil {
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
