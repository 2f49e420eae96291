package httpget

import (
	"bytes"
	"context"
	"io"
	"net/http"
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
	host := hostOf(r.URL)
	value, _ := c.quiet.Load(host)
	until, _ := value.(time.Time)
	left := time.Until(until)
	if left <= 0 {
		return nil
	}
	if left > maxPause || r.Once {
		return fault.Unavailable("%s has a rate limit in force: try again in %s", host, left.Round(time.Second))
	}
	return clock.Sleep(ctx, left)
}

// retryAfter returns the end of the pause that a response asks for, if it does.
func retryAfter(resp *http.Response, now time.Time) (until time.Time, ok bool) {
	until, ok = parseRetryAfter(resp.Header.Get("Retry-After"), now)
	if !ok {
		until, ok = gitHubLimit(resp, now)
	}
	// GitHub's quota renews hourly; a wilder value must not silence a host for good.
	if latest := now.Add(time.Hour); until.After(latest) {
		return latest, ok
	}
	return until, ok
}

func parseRetryAfter(value string, now time.Time) (until time.Time, ok bool) {
	if seconds, err := strconv.ParseUint(value, 10, 31); err == nil {
		return now.Add(time.Duration(seconds) * time.Second), true
	}
	date, err := http.ParseTime(value)
	return date, err == nil
}

// gitHubLimit reads GitHub's rate limits, which come as a 403 or a 429.
func gitHubLimit(resp *http.Response, now time.Time) (until time.Time, ok bool) {
	if resp.StatusCode != http.StatusForbidden && resp.StatusCode != http.StatusTooManyRequests {
		return time.Time{}, false
	}
	if resp.Header.Get("X-Ratelimit-Remaining") == "0" {
		if epoch, err := strconv.ParseInt(resp.Header.Get("X-Ratelimit-Reset"), 10, 64); err == nil {
			return time.Unix(epoch, 0), true
		}
		return now.Add(time.Minute), true
	}
	if isSecondaryLimit(resp) {
		return now.Add(time.Minute), true // as GitHub asks; it may ban those who go on
	}
	return time.Time{}, false
}

// isSecondaryLimit recognises the limits that GitHub names only in its message.
// It reads the body of GitHub's answers, and of no others.
func isSecondaryLimit(resp *http.Response) bool {
	if resp.Header.Get("X-Github-Request-Id") == "" {
		return false
	}
	message, _ := io.ReadAll(io.LimitReader(resp.Body, 4<<10))
	return resp.StatusCode == http.StatusTooManyRequests || bytes.Contains(message, []byte("secondary rate limit"))
}
