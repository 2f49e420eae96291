package client_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/planton-mirror/planton-mirror/client"
	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// scriptedMirror answers as its current handler does.
type scriptedMirror struct {
	url      string
	handler  atomic.Pointer[http.HandlerFunc]
	requests atomic.Int64
}

func newScriptedMirror(t *testing.T, first http.HandlerFunc) *scriptedMirror {
	m := &scriptedMirror{}
	m.become(first)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.requests.Add(1)
		(*m.handler.Load())(w, r)
	}))
	t.Cleanup(server.Close)
	m.url = server.URL
	return m
}

func (m *scriptedMirror) become(handler http.HandlerFunc) { m.handler.Store(&handler) }

func silent(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func failing(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }

// answering lists one source with a default version, and gives every other request the verdict.
func answering(defaultVersion string, verdict error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v1/sources" {
			sources := source.Set{{Name: source.Default, DefaultVersion: defaultVersion}}
			_ = json.NewEncoder(w).Encode(wire.Sources{Sources: sources})
			return
		}
		status, body := wire.NewError(verdict)
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(body)
	}
}

var (
	allowing = answering("v0.3.1", fault.Absent("no record"))
	blocking = answering("v0.3.1", fault.New(fault.ErrBlocked, "it bites"))
)

// warmClient returns a client of the mirrors whose cache holds the component "a" at v0.3.1 and v0.3.2.
func warmClient(t *testing.T, mirrors ...string) *client.Client {
	hub := fakehub.New()
	t.Cleanup(hub.Close)
	downloads := fakehub.NewDownloads()
	t.Cleanup(downloads.Close)
	home := t.TempDir()
	for _, tag := range []string{"v0.3.1", "v0.3.2"} {
		hub.PutComponent(tag, "a", fakehub.Gzip([]byte(tag)))
		direct := tk.Must(client.New(client.Config{Settings: map[string]string{
			"home": home, "github-url": hub.URL, "downloads-url": downloads.URL, "module-version": tag,
		}}))
		tk.Must(direct.Fetch(t.Context(), "a", ""))
	}
	return tk.Must(client.New(client.Config{Settings: map[string]string{
		"home": home, "mirror": strings.Join(mirrors, ","),
	}}))
}

func fetch(ctx context.Context, c *client.Client) error {
	_, err := c.Fetch(ctx, "a", "")
	return err
}

func TestABlockIsSeenAfterASlowAnswer(t *testing.T) {
	mirror := newScriptedMirror(t, allowing)
	c := warmClient(t, mirror.url)
	tk.OK(t, fetch(t.Context(), c))
	mirror.become(silent)
	tk.OK(t, fetch(t.Context(), c))
	mirror.become(blocking)
	tk.Is(t, fetch(t.Context(), c), artifact.ErrRefused, "it bites")
}

func TestABlockIsSeenAfterACancelledCall(t *testing.T) {
	c := warmClient(t, newScriptedMirror(t, blocking).url)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_ = fetch(cancelled, c)
	tk.Is(t, fetch(t.Context(), c), artifact.ErrRefused, "it bites")
}

func TestACancelledCallReturnsNoUncheckedFile(t *testing.T) {
	c := warmClient(t, newScriptedMirror(t, blocking).url)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	tk.Is(t, fetch(cancelled, c), context.Canceled)
}

func TestAFirstErrorIsNotKept(t *testing.T) {
	mirror := newScriptedMirror(t, failing)
	c := warmClient(t, mirror.url)
	tk.Is(t, fetch(t.Context(), c), artifact.ErrUnavailable)
	mirror.become(allowing)
	tk.OK(t, fetch(t.Context(), c))
}

func TestANewDefaultVersionIsSeen(t *testing.T) {
	mirror := newScriptedMirror(t, allowing)
	c := warmClient(t, mirror.url)
	tk.OK(t, fetch(t.Context(), c))
	mirror.become(answering("v0.3.2", fault.Absent("no record")))
	f := tk.Must(c.Fetch(t.Context(), "a", ""))
	tk.Equal(t, "the tag", f.Record.Name.Tag(), "v0.3.2")
}

func TestASilentAddressGivesWayToTheNext(t *testing.T) {
	first := newScriptedMirror(t, allowing)
	c := warmClient(t, first.url, newScriptedMirror(t, blocking).url)
	tk.OK(t, fetch(t.Context(), c))
	first.become(silent)
	_ = fetch(t.Context(), c)
	tk.Is(t, fetch(t.Context(), c), artifact.ErrRefused, "it bites")
}

func TestOneCallWaitsForASilentMirrorOnce(t *testing.T) {
	mirror := newScriptedMirror(t, allowing)
	c := warmClient(t, mirror.url)
	tk.OK(t, fetch(t.Context(), c))
	mirror.become(silent)
	before := mirror.requests.Load()
	tk.OK(t, fetch(t.Context(), c))
	tk.Equal(t, "requests", mirror.requests.Load()-before, 1)
}
