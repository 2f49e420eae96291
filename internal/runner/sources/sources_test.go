package sources_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/testproject"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// listing is a mirror that knows nothing but its sources.
type listing struct {
	requests atomic.Int32
	away     atomic.Bool
}

func (l *listing) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	l.requests.Add(1)
	if l.away.Load() {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	_ = json.NewEncoder(w).Encode(wire.Sources{Sources: source.Set{
		{Name: "acme/tools", DefaultVersion: "v1", Domain: "acme.example"},
		{Name: "acme/broken", DefaultVersion: "../v1"},
	}})
}

func withMirror(t *testing.T) (*testproject.Site, *listing) {
	site, mirror := testproject.New(t), &listing{}
	server := httptest.NewServer(mirror)
	t.Cleanup(server.Close)
	site.Settings["mirror"] = server.URL
	return site, mirror
}

func TestALocalDefinitionBeatsTheMirrorsFieldByField(t *testing.T) {
	site, _ := withMirror(t)
	site.Configure("sources: [{name: acme/tools, default-version: v2}]")
	src := site.Project().Sources.Get("acme/tools")
	tk.Equal(t, "the version", src.DefaultVersion, "v2")
	tk.Equal(t, "the domain", src.Domain, "acme.example")
}

func TestAnInvalidDefinitionFromTheMirrorIsDropped(t *testing.T) {
	site, _ := withMirror(t)
	tk.Equal(t, "its version", site.Project().Sources.Get("acme/broken").DefaultVersion, "")
}

func TestTheMirrorIsAskedOnceOnFirstUse(t *testing.T) {
	site, mirror := withMirror(t)
	defined := site.Project().Sources
	tk.Equal(t, "requests before", mirror.requests.Load(), 0)
	defined.All()
	defined.All()
	tk.Equal(t, "requests after", mirror.requests.Load(), 1)
}

func TestTheLastListServesInAnOutage(t *testing.T) {
	site, mirror := withMirror(t)
	site.Project().Sources.All()
	mirror.away.Store(true)
	defined := site.Project().Sources
	tk.OK(t, defined.Incomplete())
	tk.Equal(t, "the version", defined.Get("acme/tools").DefaultVersion, "v1")
}

func TestWithNoListAnOutageIsSaid(t *testing.T) {
	site, mirror := withMirror(t)
	mirror.away.Store(true)
	tk.Is(t, site.Project().Sources.Incomplete(), artifact.ErrUnavailable)
}

func TestAnAddedSourceLastsForOneCommand(t *testing.T) {
	site := testproject.New(t)
	defined := site.Project().Sources
	defined.Add(source.Source{Name: "server/a", DefaultVersion: "v1"})
	tk.Equal(t, "in this command", defined.Get("server/a").DefaultVersion, "v1")
	tk.Equal(t, "in the next", site.Project().Sources.Get("server/a").DefaultVersion, "")
}

func TestImportedSourcesComeByName(t *testing.T) {
	p := testproject.New(t).Project()
	var events []wire.Event
	for i, name := range []string{"acme/b", "acme/a"} {
		defined := &source.Source{Name: name, Domain: "acme.example"}
		events = append(events, wire.Event{ID: strconv.Itoa(i), Kind: wire.Define, Subject: name, Source: defined})
	}
	tk.OK(t, atomicfile.WriteJSON(filepath.Join(p.Cache.Dir, "decisions.json"), 0o644, events))
	src, _ := p.Sources.All().ByAPIVersion("tools.acme.example/v1")
	tk.Equal(t, "the source of their domain", src.Name, "acme/a")
}
