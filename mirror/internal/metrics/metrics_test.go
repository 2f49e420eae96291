package metrics_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/mirror/internal/metrics"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
)

func scrape(m *metrics.Metrics) string {
	w := httptest.NewRecorder()
	m.Handler().ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return w.Body.String()
}

func TestEachTotalHasItsOwnName(t *testing.T) {
	m := metrics.New()
	m.Hits.Add(1)
	m.Misses.Add(2)
	m.Served.Add(3)
	m.Saved.Add(4)
	m.OriginBytes.Add(5)
	m.Gauge("fills", "Fills.", func() int64 { return 6 })
	tk.Contains(t, scrape(m), "planton_mirror_hits_total 1\n", "planton_mirror_misses_total 2\n",
		"planton_mirror_served_bytes_total 3\n", "planton_mirror_saved_bytes_total 4\n",
		"planton_mirror_origin_bytes_total 5\n", "planton_mirror_fills 6\n")
}

func TestOnlyAnOutageIsAStoreError(t *testing.T) {
	m := metrics.New()
	for _, result := range []error{nil, artifact.ErrAbsent, artifact.ErrUnavailable} {
		tk.Equal(t, "the call's error", m.ObserveStore(store.Call{Op: "get"}, func() error { return result }), result)
	}
	tk.Contains(t, scrape(m), `store_errors_total{op="get"} 1`, `store_seconds_count{op="get"} 3`)
}

func TestAnAnswerWithNoQuotaLeavesTheLastOne(t *testing.T) {
	m := metrics.New()
	request := httptest.NewRequest(http.MethodGet, "https://api.example/", nil)
	m.ObserveOrigin(&http.Response{Request: request, Header: http.Header{"X-Ratelimit-Remaining": {"42"}}})
	m.ObserveOrigin(&http.Response{Request: request})
	tk.Contains(t, scrape(m), `origin_quota_remaining{host="api.example"} 42`)
}

func TestJobsAreCountedByResult(t *testing.T) {
	m := metrics.New()
	m.ObserveJob("gc", nil)
	m.ObserveJob("sync", artifact.ErrAbsent)
	tk.Contains(t, scrape(m), `jobs_total{result="ok",task="gc"} 1`, `jobs_total{result="error",task="sync"} 1`)
}
