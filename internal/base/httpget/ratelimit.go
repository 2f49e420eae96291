package httpget

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// maxPause is the longest Retry-After that a request sits out. A longer one
// fails the request, and every other to that host until it has passed.
const maxPause = time.Minute

// awaitHost keeps the pause that a host asked for, across all requests to it.
func (c *Client) awaitHost(ctx context.Context, r Request) error {
	value, _ := c.quiet.Load(hostOf(r.URL))
	until, _ := value.(time.Time)
	switch left := time.Until(until); {
	case left <= 0:
		return nil
	case left > maxPause || r.Once:
		return fault.Unavailable("%s has a rate limit in force: try again in %s", hostOf(r.URL), left.Round(time.Second))
	default:
		return clock.Sleep(ctx, left)
	}
}

func hostOf(rawURL string) string {
	if u, err := url.Parse(rawURL); err == nil {
		return u.Host
	}
	return ""
}

// retryAfter reads Retry-After, or else GitHub's rate limits, which come as a 403 or a 429.
func retryAfter(resp *http.Response, now time.Time) (until time.Time, ok bool) {
	value := resp.Header.Get("Retry-After")
	limited := resp.StatusCode == http.StatusForbidden || resp.StatusCode == http.StatusTooManyRequests
	if seconds, err := strconv.ParseUint(value, 10, 31); err == nil {
		until = now.Add(time.Duration(seconds) * time.Second)
	} else if date, err := http.ParseTime(value); err == nil {
		until = date
	} else if limited && resp.Header.Get("X-Ratelimit-Remaining") == "0" {
		until = now.Add(time.Minute)
		if epoch, err := strconv.ParseInt(resp.Header.Get("X-Ratelimit-Reset"), 10, 64); err == nil {
			until = time.Unix(epoch, 0)
		}
	} else if limited && isSecondaryLimit(resp) {
		until = now.Add(time.Minute) // as GitHub asks; it may ban those who go on
	} else {
		return time.Time{}, false
	}
	// GitHub's quota renews hourly; a wilder value must not silence a host for good.
	if limit := now.Add(time.Hour); until.After(limit) {
		until = limit
	}
	return until, true
}

// isSecondaryLimit recognises the limits that GitHub names only in its message. It reads the body of GitHub's answers, and of no others.
func isSecondaryLimit(resp *http.Response) bool {
	if resp.Header.Get("X-Github-Request-Id") == "" {
		return false
	}
	message, _ := io.ReadAll(io.LimitReader(resp.Body, 4<<10))
	return resp.StatusCode == http.StatusTooManyRequests || bytes.Contains(message, []byte("secondary rate limit"))
}
