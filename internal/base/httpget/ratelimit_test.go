package httpget_test

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestARateLimitSilencesTheHost(t *testing.T) {
	inTenMinutes := strconv.FormatInt(time.Now().Add(10*time.Minute).Unix(), 10)
	for name, c := range map[string]struct {
		status  int
		header  http.Header
		message string
		calls   int32
	}{
		"Retry-After": {429, http.Header{"Retry-After": {"600"}}, "", 1},
		"quota":       {403, http.Header{"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {inTenMinutes}}, "", 1},
		"secondary": {403, http.Header{"X-Ratelimit-Remaining": {"45"}, "X-Github-Request-Id": {"1"}},
			"You have exceeded a secondary rate limit.", 1},
		"secondary 429": {429, http.Header{"X-Github-Request-Id": {"1"}}, "", 1},
		"no permission": {403, http.Header{"X-Ratelimit-Remaining": {"45"}, "X-Github-Request-Id": {"1"}},
			"Resource not accessible", 2},
	} {
		var calls atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			calls.Add(1)
			maps.Copy(w.Header(), c.header)
			http.Error(w, c.message, c.status)
		}))
		client := &httpget.Client{Transport: server.Client().Transport}
		for range 2 {
			_, err := client.Open(t.Context(), httpget.Request{URL: server.URL, Once: true})
			tk.Is(t, err, artifact.ErrUnavailable)
			tk.Equal(t, name+": called a rate limit", strings.Contains(err.Error(), "rate limit"), c.calls == 1)
		}
		server.Close()
		tk.Equal(t, name+": requests", calls.Load(), c.calls)
	}
}
