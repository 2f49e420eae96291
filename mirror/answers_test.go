package mirror

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

// answering starts a server that gives one answer to every request.
func answering(t *testing.T, status int, body string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = w.Write([]byte(body))
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestAChildSaysWhyItCannotListItsParentsChanges(t *testing.T) {
	const noSuchRoute = `{"code":"absent","message":"there is no such route"}`
	for parent, want := range map[string]wire.ParentState{
		start(t, nil).front.URL:                        "",
		answering(t, http.StatusNotFound, noSuchRoute): wire.ParentTooOld,
		answering(t, http.StatusForbidden, ""):         wire.ParentFailed,
	} {
		child := start(t, nil, "parent", parent)
		listing := tk.Must(remote.Get[wire.Listing](t.Context(), child.remote(), "/v1/records?changed=true"))
		tk.Equal(t, "the parent's state", listing.Parent, want)
	}
}

func TestOnlyAnOldParentsListMayBeShort(t *testing.T) {
	parent := start(t, nil)
	parent.publish("v1/a", tk.Data(1, 100))
	for url, want := range map[string]bool{parent.front.URL: false,
		answering(t, http.StatusOK, `{"assets":[]}`): true} {
		// an empty list is an error
		report, _ := start(t, nil, "parent", url).sync(wire.Selection{Tags: []string{"v1"}})
		tk.Equal(t, "warned", strings.Contains(strings.Join(report.Notes, "\n"), "too old"), want)
	}
}

func TestJSONThatIsNoReleaseIsAnOutage(t *testing.T) {
	r := start(t, nil, "github-api-url", answering(t, http.StatusOK, "{}"))
	tk.Contains(t, string(r.want(502, "/v1/assets/plantonhq/x/v1").body), "other than a release")
}

func TestAServicesErrorIsNotKeptAsAProgram(t *testing.T) {
	message := []byte(`{"message":"rate limited"}`)
	denial := []byte(`<?xml version="1.0"?><Error><Code>AccessDenied</Code></Error>`)
	r := start(t, nil)
	for asset, c := range map[string]struct {
		data   []byte
		status int
	}{
		"pulumi-a_linux_amd64.gz": {fakehub.Gzip(message), 502},
		"pulumi-b_linux_amd64":    {message, 502},
		"plugin.tar.gz":           {fakehub.Gzip(denial), 502},
		"checksums":               {denial, 502},
		"pulumi-schema.json.gz":   {fakehub.Gzip(message), 200},
		"message.json":            {message, 200},
		"example.xml":             {denial, 200},
		"report.html.tmpl":        {[]byte("<html>{{.}}</html>"), 200},
		"report.html.gz":          {[]byte("<html>Sign in</html>"), 502},
	} {
		r.hub.Put(tk.Name("plantonhq/x/v1/"+asset), c.data)
		r.want(c.status, "/v1/resolve/plantonhq/x/v1/"+asset)
	}
}

func TestAnAnswerWithNoContentIsNotAnEmptyFile(t *testing.T) {
	r := start(t, nil)
	r.hub.Put(tk.Name("plantonhq/x/v1/notes"), []byte("text"))
	r.hub.Intercept(func(w http.ResponseWriter, _ *http.Request, _ artifact.Name, _ []byte) bool {
		w.WriteHeader(http.StatusNoContent)
		return true
	})
	tk.Contains(t, string(r.want(502, "/v1/resolve/plantonhq/x/v1/notes").body), "204")
}
