package mirror

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

func serveHTTP(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// inFrontOf returns the URL of a proxy for the hub. answer sees each request first, and reports whether it answered.
func inFrontOf(t *testing.T, hub *fakehub.Hub, answer func(http.ResponseWriter, *http.Request) bool) string {
	proxy := httputil.NewSingleHostReverseProxy(tk.Must(url.Parse(hub.URL)))
	return serveHTTP(t, func(w http.ResponseWriter, r *http.Request) {
		if !answer(w, r) {
			proxy.ServeHTTP(w, r)
		}
	})
}

func newHub(t *testing.T) *fakehub.Hub {
	hub := fakehub.New()
	t.Cleanup(hub.Close)
	return hub
}

func (r *rig) sync(s wire.Selection) (wire.Report, error) {
	return r.try("sync", wire.Job{Select: []wire.Selection{s}})
}

func TestASourcesTokenGoesToItsOwnOriginAlone(t *testing.T) {
	t.Setenv("VENDOR_TOKEN", "vendors-secret")
	var elsewhere, atVendor tk.Log
	note := func(log *tk.Log) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprintln(log, r.URL.Path, r.Header.Get("Authorization"))
			http.NotFound(w, r)
		}
	}
	github := serveHTTP(t, note(&elsewhere))
	second := serveHTTP(t, note(&elsewhere))
	vendor := serveHTTP(t, note(&atVendor))
	r := start(t, nil, "github-url", github, "file", fmt.Sprintf(`sources:
- {name: vendor/alone, origins: ["%[1]s/{asset}"], token-env: VENDOR_TOKEN}
- {name: vendor/mixed, origins: ["%[1]s/{asset}", "%[2]s/{asset}", github], token-env: VENDOR_TOKEN}`, vendor, second))
	_, err := r.sync(wire.Selection{Source: "vendor/alone", Last: 2})
	tk.Is(t, err, artifact.ErrAbsent)
	r.want(404, "/vendor/mixed/releases/download/v1/file.bin")
	r.want(404, "/v1/latest/vendor/mixed")

	tk.Contains(t, r.log.String(),
		"source vendor/mixed: token-env goes to "+strings.TrimPrefix(vendor, "http://")+" alone")
	tk.Contains(t, atVendor.String(), "/file.bin Bearer vendors-secret")
	tk.Contains(t, elsewhere.String(), "/vendor/mixed/releases/download/v1/file.bin")
	tk.Lacks(t, elsewhere.String(), "vendors-secret")
}

func TestAnOriginWithAQueryAndAPassword(t *testing.T) {
	t.Setenv("VENDOR_PASSWORD", "hunter2")
	vendor := serveHTTP(t, func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		if user != "ci" || password != "hunter2" || r.URL.RequestURI() != "/v1/file.bin:download?alt=media&key=k3y" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		fmt.Fprint(w, "bytes")
	})
	r := start(t, nil, "file", fmt.Sprintf(`sources:
- name: vendor/files
  origins: ["%s/{tag}/{asset}:download?alt=media&key=k3y"]
  credentials: [{host: "%s", username: ci, env: VENDOR_PASSWORD}]`, vendor, strings.TrimPrefix(vendor, "http://")))
	r.serves("/vendor/files/releases/download/v1/file.bin", []byte("bytes"), bearer(adminToken)...)
	r.want(401, "/vendor/files/releases/download/v1/file.bin")
	refusal := r.want(502, "/vendor/files/releases/download/v1/other.bin").body
	tk.Contains(t, string(refusal), "check the credentials")
	shown := slices.Concat(refusal, r.want(200, "/v1/sources").body,
		r.want(200, "/v1/records", bearer(adminToken)...).body)
	tk.Lacks(t, string(shown)+r.log.String(), "k3y")
}

// encoded makes the hub send what encode makes of each asset, with a Content-Encoding unless that is empty.
func encoded(encoding string, encode func([]byte) []byte) fakehub.Interceptor {
	return func(w http.ResponseWriter, _ *http.Request, _ artifact.Name, data []byte) bool {
		if encoding != "" {
			w.Header().Set("Content-Encoding", encoding)
		}
		_, _ = w.Write(encode(data))
		return true
	}
}

func TestAContentEncodingIsNeverKept(t *testing.T) {
	same := func(data []byte) []byte { return data }
	twice := func(data []byte) []byte { return fakehub.Gzip(fakehub.Gzip(data)) }
	assets := map[string][]byte{
		"pulumi-a_linux_amd64.gz":                     binary(1),
		"pulumi-resource-a-v1.0.0-linux-amd64.tar.gz": fakehub.TarGz(map[string][]byte{"a": tk.Data(1, 300_000)}),
		"terraform-a.zip":                             moduleZip("a"),
		"a.crate":                                     fakehub.TarGz(nil),
		"checksums.txt":                               []byte("text"),
	}
	for name, interceptor := range map[string]fakehub.Interceptor{
		"gzipped again": encoded("gzip", fakehub.Gzip), "twice over": encoded("x-gzip, GZIP", twice),
		"only labelled so": encoded("gzip", same), "labelled with a charset": encoded("utf-8", same),
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, nil)
			r.hub.Intercept(interceptor)
			for asset, data := range assets {
				r.hub.Put(tk.Name("plantonhq/x/v1/"+asset), data)
				r.serves("/plantonhq/x/releases/download/v1/"+asset, data)
			}
		})
	}
}

func TestWhatCannotBeDecodedIsRefusedAndNotKept(t *testing.T) {
	page := func([]byte) []byte { return fakehub.Gzip([]byte("<!DOCTYPE html>Sign in")) }
	cut := func(data []byte) []byte { return fakehub.Gzip(data)[:10_000] }
	r := start(t, nil)
	i := r.publish("v1/a", tk.Data(1, 50_000))
	for word, interceptor := range map[string]fakehub.Interceptor{
		"gzipped twice": encoded("", fakehub.Gzip), "HTML page": encoded("gzip", page),
		"Content-Encoding: br": encoded("br", fakehub.Gzip), "cannot be undone": encoded("gzip", cut),
	} {
		r.hub.Intercept(interceptor)
		tk.Contains(t, string(r.want(502, i.resolve()).body), word)
	}
	r.hub.Intercept(nil)
	r.serves(i.download(), i.original)
}

func TestWhatAnAnswerSaysOfItselfIsHeldToItsName(t *testing.T) {
	r := start(t, nil)
	for asset, c := range map[string]struct {
		header, value string
		data          []byte
		status        int
	}{
		"tool_linux_amd64": {"Content-Type", "text/html", []byte("<h1>Access denied</h1>"), 502},
		"NOTES.md":         {"Content-Type", "text/html", []byte("<h1>Notes</h1>"), 200},
		"tool.tar.gz":      {"Content-Type", "application/gzip", fakehub.Gzip(fakehub.TarGz(nil)), 502},
		"tool.tar.zst":     {"Content-Encoding", "zstd", tk.Data(1, 100), 200},
	} {
		r.hub.Intercept(func(w http.ResponseWriter, _ *http.Request, _ artifact.Name, _ []byte) bool {
			w.Header().Set(c.header, c.value)
			return false
		})
		r.hub.Put(tk.Name("plantonhq/x/v1/"+asset), c.data)
		r.want(c.status, "/v1/resolve/plantonhq/x/v1/"+asset)
	}
}

func TestAPrivateRepositorysTagsAreNotListedThroughATemplate(t *testing.T) {
	r := start(t, nil, "github-token", "token", "file",
		`sources: [{name: acme/x, origins: ["http://127.0.0.1:1/{asset}"]}]`)
	r.hub.Put(tk.Name("acme/x/v9.9.9/a.bin"), nil)
	r.hub.MakePrivate("acme/x", "token")
	r.want(401, "/v1/releases/acme/x")
	tk.Contains(t, string(r.want(200, "/v1/releases/acme/x", bearer(adminToken)...).body), "v9.9.9")
}

func TestASpoiltNameCanBeMended(t *testing.T) {
	r := start(t, nil, "file", "sources: [{name: plantonhq/project-planton, origins: [hosted, github]}]")
	i := r.publish("v1/a", tk.Data(1, 50_000))
	// The release before this one stored such bytes from an origin.
	tk.Equal(t, "the status", r.do("PUT", strings.Replace(i.resolve(), "resolve", "records", 1),
		fakehub.Gzip(i.original), bearer(adminToken)...).status/100, 2)
	r.decide(wire.Event{Kind: wire.Approve, Subject: i.String()})
	r.serves(i.download(), i.original)
	r.serves(i.byDigest(), i.content)
}

func TestSoundBytesOfAnyShapeReachAChild(t *testing.T) {
	parent := start(t, nil)
	assets := map[string][]byte{
		"empty.txt": {}, "empty.log.gz": fakehub.Gzip(nil), "NOTES.md": []byte("<!-- generated -->\n# Notes"),
		"pulumi-a_linux_amd64.gz": slices.Concat(binary(1), make([]byte, 512)),
	}
	for asset, data := range assets {
		parent.hub.Put(tk.Name(source.Default+"/v1/"+asset), data)
	}
	child := start(t, nil, append(onS3(t), "parent", parent.front.URL)...)
	for _, r := range []*rig{parent, child} {
		report, err := r.sync(wire.Selection{Tags: []string{"v1"}})
		tk.OK(t, err)
		tk.Equal(t, "fetched", report.Totals["fetched"].Count, len(assets))
		r.idle()
		for asset, data := range assets {
			r.serves("/"+source.Default+"/releases/download/v1/"+asset, data)
		}
		r.job("compact")
		r.job("verify")
	}
}

func TestGCKeepsTheNewestAsPeopleReadIt(t *testing.T) {
	for older, newer := range map[string]string{"1.9.0": "1.10.0", "v2.0.0-rc.9": "v2.0.0-rc.10",
		"build-9": "build-10"} {
		r := start(t, nil)
		kept, collected := r.held(newer+"/a", tk.Data(1, 1000)), r.held(older+"/b", tk.Data(2, 1000))
		r.idle()
		r.job("gc", "keep-last", "1", "keep-used", "0s")
		tk.Equal(t, newer+" is kept", len(r.objects(kept, "original")), 1)
		tk.Equal(t, older+" is kept", len(r.objects(collected, "original")), 0)
	}
}

func TestAnOutageIsNoShortListForAChild(t *testing.T) {
	tk.Slow(t, "it waits out retries")
	for name, token := range map[string]string{"without a GitHub token": "", "with one": "token"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			hub := newHub(t)
			var down atomic.Bool
			github := inFrontOf(t, hub, func(w http.ResponseWriter, r *http.Request) bool {
				fails := down.Load() && strings.HasPrefix(r.URL.Path, "/api/")
				if fails {
					w.WriteHeader(http.StatusServiceUnavailable)
				}
				return fails
			})
			parent := start(t, hub, "github-url", github, "github-token", token)
			parent.held("v1/a", tk.Data(1, 1000))
			parent.publish("v1/b", tk.Data(2, 1000))
			child := start(t, nil, "parent", parent.front.URL)
			down.Store(true)
			_, err := child.sync(wire.Selection{Tags: []string{"v1"}})
			tk.Is(t, err, artifact.ErrUnavailable, "503")
			down.Store(false)
			tk.Equal(t, "fetched", tk.Must(child.sync(wire.Selection{Tags: []string{"v1"}})).Totals["fetched"].Count, 2)
		})
	}
}

func TestNoListIsCut(t *testing.T) {
	parent := start(t, nil)
	for n := range 4 {
		parent.publish(fmt.Sprintf("v1.0.%d/a", n), tk.Data(uint64(n), 1000))
	}
	for n := range 1250 {
		parent.hub.Put(tk.Name(fmt.Sprintf("plantonhq/large/v1/%d.txt", n)), nil)
	}
	child := start(t, nil, "parent", parent.front.URL)
	tk.Equal(t, "the last three", tk.Must(child.sync(wire.Selection{Last: 3})).Totals["fetched"].Count, 3)
	report, err := child.try("sync",
		wire.Job{DryRun: true, Select: []wire.Selection{{Source: "plantonhq/large", Tags: []string{"v1"}}}})
	tk.OK(t, err)
	tk.Equal(t, "a large release", report.Totals["fetched"].Count, 1250)
}

func TestTheLastReleasesOnGitLab(t *testing.T) {
	t.Setenv("GITLAB_TOKEN", "secret")
	gitlab := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page := r.FormValue("page")
		if r.URL.Path != "/api/v4/projects/42/releases" || r.Header.Get("Authorization") != "Bearer secret" {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("X-Next-Page", map[string]string{"1": "2"}[page])
		fmt.Fprint(w, map[string]string{"1": `[{"tag_name": "v1.10.0"}, {"tag_name": "v1.10.0-rc.1"}]`,
			"2": `[{"tag_name": "v1.9.0"}]`}[page])
	}))
	defer gitlab.Close()
	ca := tk.WriteFile(t, t.TempDir()+"/ca.pem",
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: gitlab.Certificate().Raw}))
	r := start(t, nil, "ca-file", ca, "file", fmt.Sprintf(
		`sources: [{name: acme/widget, origins: ["gitlab://%s/42"], token-env: GITLAB_TOKEN}]`, gitlab.Listener.Addr()))
	r.serves("/v1/releases/acme/widget?last=3", []byte(`{"tags":["v1.10.0","v1.9.0"]}`+"\n"), bearer(adminToken)...)
	r.want(401, "/v1/releases/acme/widget?last=3")
}

func TestAnAssetThatCannotBeNamedDoesNotStopTheRest(t *testing.T) {
	hub := newHub(t)
	github := inFrontOf(t, hub, func(w http.ResponseWriter, r *http.Request) bool {
		lists := strings.HasSuffix(r.URL.Path, "/tags/v1")
		if lists {
			fmt.Fprint(w,
				`{"assets": [{"name": "café.bin"}, {"name": "a(1).bin"}, {"name": "pulumi-a_linux_amd64.gz"}]}`)
		}
		return lists
	})
	r := start(t, hub, "github-url", github)
	r.publish("v1/a", tk.Data(1, 1000))
	report, err := r.sync(wire.Selection{Tags: []string{"v1"}})
	tk.Is(t, err, artifact.ErrRefused, "café.bin", "a(1).bin")
	tk.Equal(t, "fetched", report.Totals["fetched"].Count, 1)
}

func TestAChildLearnsOfBytesThatItsParentApproves(t *testing.T) {
	for way, look := range map[string]func(*rig){
		"by sync": func(r *rig) {
			tk.Equal(r, "changed", tk.Must(r.sync(wire.Selection{Tags: []string{"v1"}})).Totals["changed"].Count, 1)
		},
		"by its list": func(r *rig) {
			tk.Contains(r, string(r.want(200, "/v1/records?changed=true", bearer(adminToken)...).body), "pulumi-a_")
		},
		"by being told": func(*rig) {},
	} {
		t.Run(way, func(t *testing.T) {
			parent := start(t, nil)
			first := parent.held("v1/a", tk.Data(1, 1000))
			child := start(t, nil, "parent", parent.front.URL)
			child.serves(first.download(), first.original)
			second := parent.publish("v1/a", tk.Data(2, 1000))
			tk.Must(parent.sync(wire.Selection{Tags: []string{"v1"}}))
			parent.decide(wire.Event{Kind: wire.Approve, Subject: first.String()})

			look(child)
			child.serves(first.download(), first.original)
			child.decide(wire.Event{Kind: wire.Approve, Subject: first.String()})
			child.serves(first.download(), second.original)
		})
	}
}
