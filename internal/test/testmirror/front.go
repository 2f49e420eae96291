package testmirror

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/testproject"
)

// Front stands between a site's projects and a real mirror. It sees every answer, and can change it.
type Front struct {
	mirror *httptest.Server
	t      *testing.T

	mu       sync.Mutex
	requests []string
	sent     int
	change   func(*Answer)
}

// Answer is one of the mirror's, on its way to a client.
type Answer struct {
	// Route is what was asked for: resolve, record, download, content, delta, tree, file or other.
	Route  string
	Status int
	Header http.Header
	Body   []byte
}

// StartBehindFront is Start with a Front.
func StartBehindFront(t *testing.T, s *testproject.Site, pairs ...string) *Front {
	f := &Front{mirror: Start(t, s, pairs...), t: t}
	server := httptest.NewServer(f)
	t.Cleanup(server.Close)
	s.Settings["mirror"] = server.URL
	return f
}

func routeOf(path string) string {
	for _, r := range []struct{ part, route string }{
		{"/v1/resolve/", "resolve"}, {"/v1/records/", "record"}, {"/releases/download/", "download"},
		{"/delta", "delta"}, {"/tree", "tree"}, {"/files/", "file"}, {"/v1/content/", "content"},
	} {
		if strings.Contains(path, r.part) {
			return r.route
		}
	}
	return "other"
}

func (f *Front) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	recorded := httptest.NewRecorder()
	f.mirror.Config.Handler.ServeHTTP(recorded, r)
	a := &Answer{
		Route: routeOf(r.URL.Path), Status: recorded.Code, Header: recorded.Header(), Body: recorded.Body.Bytes(),
	}
	f.note(a)
	maps.Copy(w.Header(), a.Header)
	w.Header().Set("Content-Length", strconv.Itoa(len(a.Body)))
	w.WriteHeader(a.Status)
	_, _ = w.Write(a.Body) // the client may have seen enough
}

func (f *Front) note(a *Answer) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.change != nil {
		f.change(a)
	}
	if a.Route != "other" && a.Route != "resolve" && a.Route != "record" {
		f.requests = append(f.requests, a.Route)
		f.sent += len(a.Body)
	}
}

// Change has every answer from now on pass through a function. Nil ends that.
func (f *Front) Change(change func(*Answer)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.change = change
}

// Downloads returns the sorted routes by which bytes were asked for since it was last called, and how many were sent.
func (f *Front) Downloads() (routes string, sent int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	routes, sent = strings.Join(slices.Sorted(slices.Values(f.requests)), " "), f.sent
	f.requests, f.sent = nil, 0
	return routes, sent
}

// Routes is Downloads without the bytes.
func (f *Front) Routes() string {
	routes, _ := f.Downloads()
	return routes
}

// Hold has the mirror fetch some names, and finish all that it derives from them.
func (f *Front) Hold(names ...artifact.Name) {
	f.t.Helper()
	for _, name := range names {
		f.get("/v1/resolve/" + remote.NamePath(name))
	}
	tk.Eventually(f.t, "the mirror is idle", func() bool {
		return strings.Contains(f.get("/metrics"), "planton_mirror_jobs_pending 0\n")
	})
}

func (f *Front) get(path string) string {
	f.t.Helper()
	recorded := httptest.NewRecorder()
	request := httptest.NewRequestWithContext(f.t.Context(), http.MethodGet, path, nil)
	f.mirror.Config.Handler.ServeHTTP(recorded, request)
	tk.Equal(f.t, "the status of "+path, recorded.Code, http.StatusOK)
	return recorded.Body.String()
}

// Replace gives an answer another body, with an ETag that fits it and no encoding.
func (a *Answer) Replace(body []byte) {
	a.Status = http.StatusOK
	a.Body = body
	a.Header.Del("Content-Encoding")
	a.Header.Set("ETag", strconv.Quote(verify.Bytes(body).Digest.String()))
}

// Fail makes an answer the mirror's report of an error.
func (a *Answer) Fail(err error) {
	status, body := wire.NewError(err)
	a.Replace(tk.Must(json.Marshal(body)))
	a.Status = status
}

// AsFirstRelease is a change that hides the routes of trees.
func AsFirstRelease(a *Answer) {
	if a.Route == "tree" || a.Route == "file" {
		a.Fail(fault.Absent("no such route"))
	}
}
