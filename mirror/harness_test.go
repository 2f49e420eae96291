package mirror

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/tests3"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
)

func TestMain(m *testing.M) {
	for _, pair := range tests3.Env {
		name, value, _ := strings.Cut(pair, "=")
		os.Setenv(name, value)
	}
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("net/http.(*persistConn).readLoop"),
		goleak.IgnoreAnyFunction("net/http.(*persistConn).writeLoop"))
}

const adminToken = "admin-secret"

// rig is a mirror in this process, in front of stand-ins for GitHub and the download host.
type rig struct {
	*testing.T
	hub       *fakehub.Hub
	downloads *fakehub.Downloads
	registry  *fakehub.Registry
	config    Config
	server    *Server
	front     *httptest.Server
	log       tk.Log
	// fault, if set, intercepts the store's calls.
	fault atomic.Pointer[func(store.Call, func() error) error]
	// staysCold keeps the mirror from catching up with what the fleet uses, which would fill its caches.
	staysCold atomic.Bool
}

// start takes settings as key, value, key, value. The key "file" gives the configuration file's text.
func start(t *testing.T, hub *fakehub.Hub, settings ...string) *rig {
	if hub == nil {
		hub = fakehub.New()
		t.Cleanup(hub.Close)
	}
	r := &rig{T: t, hub: hub, downloads: fakehub.NewDownloads(), registry: fakehub.NewRegistry()}
	t.Cleanup(r.registry.Close)
	t.Cleanup(r.downloads.Close)
	r.config = Config{Logger: slog.New(slog.NewTextHandler(&r.log, &slog.HandlerOptions{Level: slog.LevelDebug})),
		Settings: map[string]string{
			"data-dir":      t.TempDir(),
			"github-url":    hub.URL,
			"downloads-url": r.downloads.URL,
			"registry-url":  r.registry.URL,
			"admin-token":   adminToken,
		}}
	for pair := range slices.Chunk(settings, 2) {
		if pair[0] == "file" {
			r.config.File = tk.WriteFile(t, filepath.Join(t.TempDir(), "config.yaml"), pair[1])
		} else {
			r.config.Settings[pair[0]] = pair[1]
		}
	}
	r.open()
	t.Cleanup(r.stop)
	return r
}

func (r *rig) open() {
	var err error
	r.server, err = open(r.Context(), r.config, func(call store.Call, do func() error) error {
		if r.staysCold.Load() && call.Key == "habits/" {
			return nil
		}
		if fault := r.fault.Load(); fault != nil {
			return (*fault)(call, do)
		}
		return do()
	})
	tk.OK(r, err)
	r.front = httptest.NewServer(r.server)
}

func (r *rig) stop() {
	r.front.CloseClientConnections()
	r.server.Close()
	r.front.Close()
}

func (r *rig) dir(elements ...string) string {
	return filepath.Join(append([]string{r.config.Settings["data-dir"]}, elements...)...)
}

// onS3 returns the settings for a new in-process bucket.
func onS3(t *testing.T) []string {
	s3 := httptest.NewServer(tests3.Fake(t))
	t.Cleanup(s3.Close)
	return []string{"store", "s3://" + tests3.Bucket + "/m", "s3-endpoint", s3.URL}
}

// item is a published component.
type item struct {
	artifact.Name
	content, original []byte
}

func (i item) digest() artifact.Digest { return verify.Bytes(i.content).Digest }
func (i item) download() string        { return source.DownloadPath(i.Name) }
func (i item) resolve() string         { return "/v1/resolve/" + remote.NamePath(i.Name) }
func (i item) byDigest() string        { return "/v1/content/" + i.digest().String() }

func (r *rig) publish(name string, content []byte) item {
	if strings.Count(name, "/") == 1 {
		name = source.Default + "/" + strings.Replace(name, "/", "/pulumi-", 1) + "_linux_amd64.gz"
	}
	i := item{tk.Name(name), content, fakehub.Gzip(content)}
	r.hub.Put(i.Name, i.original)
	return i
}

// held publishes a component and has the mirror fetch it.
func (r *rig) held(name string, content []byte) item {
	i := r.publish(name, content)
	r.want(200, i.resolve())
	return i
}

type result struct {
	status int
	header http.Header
	body   []byte
	err    error
}

var plainClient = &http.Client{Transport: &http.Transport{DisableCompression: true, DisableKeepAlives: true}}

// do takes headers as name, value, name, value.
func (r *rig) do(method, path string, body []byte, headers ...string) result {
	req := tk.Must(http.NewRequest(method, r.front.URL+path, bytes.NewReader(body)))
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	resp, err := plainClient.Do(req)
	if err != nil {
		return result{err: err}
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	return result{resp.StatusCode, resp.Header, data, err}
}

func (r *rig) want(status int, path string, headers ...string) result {
	r.Helper()
	got := r.do("GET", path, nil, headers...)
	if got.status != status || got.err != nil {
		r.Fatalf("GET %s: status %d, want %d; error %v; body %.300s", path, got.status, status, got.err, got.body)
	}
	return got
}

func (r *rig) serves(path string, want []byte, headers ...string) result {
	r.Helper()
	got := r.want(200, path, headers...)
	tk.Equal(r, path, verify.Bytes(got.body), verify.Bytes(want))
	return got
}

func bearer(token string) []string { return []string{"Authorization", "Bearer " + token} }

func (r *rig) remote() *remote.Mirror {
	return tk.Must(remote.New([]string{r.front.URL}, &httpget.Client{Transport: plainClient.Transport},
		func(context.Context) string { return adminToken }))
}

func (r *rig) try(job string, request wire.Job) (wire.Report, error) {
	report, err := remote.Post[wire.Report](r.Context(), r.remote(), "/v1/admin/"+job, request)
	if err != nil {
		return report, err
	}
	return report, report.Err()
}

// job runs upkeep with no grace period, and takes further settings as key, value.
func (r *rig) job(name string, settings ...string) wire.Report {
	r.Helper()
	request := wire.Job{Settings: map[string]string{"grace": "0s"}}
	for pair := range slices.Chunk(settings, 2) {
		request.Settings[pair[0]] = pair[1]
	}
	report, err := r.try(name, request)
	tk.OK(r, err)
	return report
}

func (r *rig) decide(e wire.Event) {
	r.Helper()
	_, err := remote.Post[wire.Event](r.Context(), r.remote(), "/v1/admin/decisions", e)
	tk.OK(r, err)
}

func (r *rig) token(caller wire.Caller, expires time.Time) wire.NewToken {
	return tk.Must(remote.Post[wire.NewToken](r.Context(), r.remote(), "/v1/admin/tokens",
		wire.Grant{Caller: caller, Expires: expires}))
}

func (r *rig) metrics() string { return string(r.want(200, "/metrics").body) }

// idle waits for background encoding to end.
func (r *rig) idle() {
	tk.Eventually(r, "the mirror is idle", func() bool {
		return strings.Contains(r.metrics(), "planton_mirror_jobs_pending 0\n")
	})
}

// objects returns the files of an item's content in the disk store.
func (r *rig) objects(i item, kind string) []string {
	return tk.Must(filepath.Glob(r.dir("store", "content", "*", i.digest().Hex(), kind+"*")))
}

// forget empties the local caches, as a new replica's would be at first.
func (r *rig) forget(files ...string) {
	r.stop()
	r.staysCold.Store(true)
	for _, name := range append(files, "cache", "deltas") {
		tk.OK(r, os.RemoveAll(r.dir(name)))
	}
	r.open()
}

func flipByte(t *testing.T, path string) {
	data := tk.Must(os.ReadFile(path))
	data[len(data)/2] ^= 1
	tk.WriteFile(t, path, data)
}
