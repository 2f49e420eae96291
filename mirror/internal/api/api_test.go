package api

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/mirror/internal/auth"
	"github.com/planton-mirror/planton-mirror/mirror/internal/decide"
	"github.com/planton-mirror/planton-mirror/mirror/internal/jobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/testrig"
	"github.com/planton-mirror/planton-mirror/mirror/internal/upkeep"
)

// server is the routes over a rig.
type server struct {
	*testrig.Rig
	api     *API
	handler http.Handler
}

func newServer(t *testing.T, config string) *server {
	r := testrig.New(t, "allow: [acme/*]\n"+config)
	a := &API{
		Config: r.Live, Catalog: r.Catalog, Blobs: r.Blobs, Ingest: r.Ingest, Derive: r.Derive, Policy: r.Policy,
		Activity: r.Activity, Metrics: r.Metrics, Log: r.Log, Draining: &atomic.Bool{},
		Trees:   r.Trees,
		Clock:   r.Clock,
		Decider: &decide.Decider{Catalog: r.Catalog, Policy: r.Policy, Ingest: r.Ingest, Activity: r.Activity},
		Auth:    tk.Must(auth.New(r.Config, r.Catalog, nil, r.Clock)),
		Upkeep:  &upkeep.Upkeep{Config: r.Live, Ingest: r.Ingest, Log: r.Log},
	}
	a.Jobs = jobs.New(jobs.Options{
		Store: r.Blobs.Store, Group: r.Group, Log: r.Log, Perform: a.Upkeep.Run, Schedules: a.Upkeep.Schedules,
	})
	a.Tickets = auth.NewTickets(a.Auth, r.Blobs.Store, r.Group)
	return &server{Rig: r, api: a, handler: a.Handler()}
}

// ask takes a request as "METHOD PATH [BODY]".
func (s *server) ask(token, line string, headers ...string) *httptest.ResponseRecorder {
	method, rest, _ := strings.Cut(line, " ")
	target, body, _ := strings.Cut(rest, " ")
	req := httptest.NewRequest(method, target, strings.NewReader(body))
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	w := httptest.NewRecorder()
	s.handler.ServeHTTP(w, req)
	return w
}

func (s *server) expect(token, line string, status int, words ...string) string {
	s.T.Helper()
	w := s.ask(token, line)
	if w.Code != status {
		s.T.Errorf("%s: got %d, want %d: %s", line, w.Code, status, w.Body)
	}
	tk.Contains(s.T, w.Body.String(), words...)
	return w.Body.String()
}

func (s *server) issue(grant string) string {
	s.T.Helper()
	var issued wire.NewToken
	tk.OK(s.T, json.Unmarshal([]byte(s.expect(admin, "POST /v1/admin/tokens "+grant, 200)), &issued))
	return issued.Token
}

const admin = testrig.AdminToken

func TestAMalformedRequestIsToldWhatIsWrong(t *testing.T) {
	s := newServer(t, "")
	for line, want := range map[string]string{
		"GET /v1/latest/acme/-x":                        "is not a source",
		"GET /v1/assets/acme/-x/-v1":                    "is not a source",
		"GET /v1/assets/acme/tools/-v1":                 "is not a tag",
		"GET /v1/resolve/acme/tools/v1/.a":              "is not an asset name",
		"GET /v1/latest/acme/tools?engine=chef":         "engine must be",
		"GET /v1/releases/acme/tools?last=0":            "last must be from 1 to 1000",
		"GET /v1/records?limit=1001":                    "limit must be from 1 to 1000",
		"GET /v1/admin/audit?limit=x":                   "limit must be from 1 to 100000",
		"GET /v1/admin/audit?since=x":                   "since: ",
		"GET /v1/content/abc":                           "digest",
		"PUT /v1/records/acme/tools/v1/a?digest=abc":    "digest",
		`POST /v1/admin/decisions {"colour":"red"}`:     "must be JSON",
		`POST /v1/admin/decisions {"kind":"source"}`:    "a decision is a block",
		`POST /v1/admin/tokens {"name":"a","scope":""}`: "a token needs",
	} {
		s.expect(admin, line, 400, want)
	}
}

func TestTheRoutersOwnErrorsAreJSON(t *testing.T) {
	s := newServer(t, "")
	s.expect("", "GET /v1/nothing", 404, `"code"`, "openapi.yaml")
	s.expect("", "POST /healthz", 405, "does not take this method")
}

func TestEachRouteNeedsItsScope(t *testing.T) {
	s := newServer(t, "hosted: [acme/mine, acme/theirs]")
	publisher := s.issue(`{"name":"team","scope":"publish","sources":["acme/mine"]}`)
	s.expect("", "PUT /v1/records/acme/mine/v1/a bytes", 401, "publish scope")
	s.expect(publisher, "PUT /v1/records/acme/mine/v1/a bytes", 200)
	s.expect(publisher, "PUT /v1/records/acme/theirs/v1/a bytes", 403, "limited to acme/mine")
	s.expect(publisher, "GET /v1/admin/wants", 403, "this needs admin")
}

func TestRequireTokenLeavesOnlyProbesOpen(t *testing.T) {
	s := newServer(t, "require-token: true")
	s.expect("", "GET /v1/sources", 401)
	s.expect("", "GET /healthz", 200)
}

func TestADrainingMirrorIsNotReady(t *testing.T) {
	s := newServer(t, "")
	s.expect("", "GET /readyz", 200)
	s.api.Draining.Store(true)
	s.expect("", "GET /readyz", 503, "shutting down")
}

func TestOnlyAPlainRequestIDIsRepeated(t *testing.T) {
	s := newServer(t, "")
	idFor := func(given string) string {
		return s.ask("", "GET /healthz", "X-Request-Id", given).Header().Get("X-Request-Id")
	}
	tk.Equal(t, "a plain id", idFor("job-7"), "job-7")
	tk.Equal(t, "one with a space", idFor("job 7"), s.api.instance+"-1")
}

func TestAMissIsFetchedAndThenRevalidated(t *testing.T) {
	s := newServer(t, "")
	s.Hub.Put(tk.Name("acme/tools/v1/a"), []byte("bytes"))
	const line = "GET /acme/tools/releases/download/v1/a"
	first := s.ask("", line)
	tk.Equal(t, "the body", first.Body.String(), "bytes")
	tk.Equal(t, "with its ETag", s.ask("", line, "If-None-Match", first.Header().Get("ETag")).Code, 304)
}

func TestContentComesInAnEncodingThatTheClientTakes(t *testing.T) {
	s := newServer(t, "")
	line := "GET /v1/content/" + s.Hold("acme/tools/v1/a.gz", fakehub.Gzip([]byte("program"))).Content.Digest.String()
	for accepted, want := range map[string]string{"": "", "gzip": "gzip", "gzip;q=0": "", "zstd": "zstd"} {
		got := s.ask("", line, "Accept-Encoding", accepted).Header().Get("Content-Encoding")
		tk.Equal(t, "for "+accepted, got, want)
	}
}

func TestABlockedCopyIsRefusedUnderANameThatIsNotHeld(t *testing.T) {
	s := newServer(t, "")
	digest := verify.Bytes([]byte("bad")).Digest.String()
	s.expect(admin, `POST /v1/admin/decisions {"kind":"block","reason":"bites","subject":"`+digest+`"}`, 200)
	s.expect("", "GET /v1/records/acme/tools/v1/a?holding="+digest, 403, "bites")
	s.expect("", "GET /v1/records/acme/tools/v1/a", 404)
}

func TestRecordsComeInPages(t *testing.T) {
	s := newServer(t, "")
	s.Hold("acme/tools/v1/a", []byte("a"))
	s.Hold("acme/tools/v1/b", []byte("b"))
	s.expect("", "GET /v1/records?limit=1", 200, `"next":"acme/tools/v1/a"`)
	s.expect("", "GET /v1/records?limit=1&after=acme/tools/v1/a", 200, `"name":"acme/tools/v1/b"`)
}

func TestAReleaseListsWhatIsHeldAndWhatTheOriginHas(t *testing.T) {
	s := newServer(t, "")
	s.Hold("acme/tools/v1/held", []byte("a"))
	s.Hub.Put(tk.Name("acme/tools/v1/far"), []byte("b"))
	s.expect("", "GET /v1/assets/Acme/Tools/v1", 200, `["far","held"]`)
}

func TestAPrivateRepositorysTagsNeedAToken(t *testing.T) {
	s := newServer(t, "github-token: secret")
	s.Hub.Put(tk.Name("acme/tools/v1.0.0/a"), []byte("a"))
	s.Hub.MakePrivate("acme/tools", "secret")
	for _, line := range []string{"GET /v1/latest/acme/tools", "GET /v1/releases/acme/tools"} {
		s.expect("", line, 401, "is private")
		s.expect(admin, line, 200, "v1.0.0")
	}
}

func TestAGitLabProjectMustBeASourcesOrigin(t *testing.T) {
	s := newServer(t, "offline: true\nsources: [{name: acme/lab, origins: ['gitlab://git.example/7']}]")
	s.Hold("acme/lab/v1.2.0/a", []byte("a"))
	s.expect("", "GET /api/v4/projects/git.example~7/releases/permalink/latest", 200, "v1.2.0")
	s.expect("", "GET /api/v4/projects/git.example~8/releases/permalink/latest", 403, "no source has the plugin server")
}

func TestTheAuditLogIsSearchedInTheWordsOfTheCommands(t *testing.T) {
	s := newServer(t, "")
	s.expect(admin, `POST /v1/admin/decisions {"kind":"pin","subject":"acme/tools/v1"}`, 200)
	s.expect(admin, `POST /v1/admin/decisions {"kind":"pin","subject":"acme/tools/v1","lifted":true}`, 200)
	s.expect(admin, "GET /v1/admin/audit?action=unpin&subject=ACME/tools/v1", 200, "lift-pin")
	tk.Equal(t, "another actor's", s.expect(admin, "GET /v1/admin/audit?actor=nobody", 200), "[]\n")
}

func TestHostingASourceDoesNotShowItsPrivateRepositorysLists(t *testing.T) {
	s := newServer(t, "github-token: secret\nsources: [{name: acme/tools, origins: [hosted, github]}]")
	s.Hub.Put(tk.Name("acme/tools/v1.0.0/secret-plan"), []byte("a"))
	s.Hub.MakePrivate("acme/tools", "secret")
	s.expect("", "GET /v1/latest/acme/tools", 401, "is private")
	s.expect("", "GET /v1/releases/acme/tools", 401, "is private")
	s.expect(admin, "GET /v1/assets/acme/tools/v1.0.0", 200, "secret-plan")
	s.expect("", "GET /v1/assets/acme/tools/v1.0.0", 200, `"heldOnly":true`)
	s.Hold("acme/tools/v0.1.0/published", []byte("b"))
	s.expect("", "GET /v1/latest/acme/tools", 401, "is private")
}

func TestASourceThatIsOnlyHostedListsItsReleasesWithoutGitHub(t *testing.T) {
	s := newServer(t, "github-token: secret\nhosted: [acme/tools]")
	s.Hold("acme/tools/v1.0.0/a", []byte("a"))
	s.expect("", "GET /v1/releases/acme/tools", 200, "v1.0.0")
	tk.Equal(t, "calls to GitHub", s.Hub.APICalls(), 0)
}
