package mirror

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/tests3"
)

// TestRandomOperationsOnTwoReplicas checks the rules against a model: a name
// gives its first bytes, or the approved ones, or an error that fits, whatever else happens.
func TestRandomOperationsOnTwoReplicas(t *testing.T) {
	tk.Slow(t, "it runs long series of operations")
	for seed := range uint64(3) {
		settings, random := append(onS3(t), "policy-refresh", "20ms"), rand.New(rand.NewPCG(seed, 0))
		first := start(t, nil, settings...)
		replicas := []*rig{first, start(t, first.hub, settings...)}
		type state struct {
			atOrigin, meant item
			blocked         bool
		}
		names := make([]state, 4)
		for n := range names {
			names[n].atOrigin = first.publish(fmt.Sprintf("v1.0.%d/a", n), tk.Edited(tk.Data(seed, 5000), uint64(n)))
		}
		for step := range uint64(60) {
			r, s := replicas[random.IntN(2)], &names[random.IntN(len(names))]
			switch op := random.IntN(10); {
			case op == 0:
				s.atOrigin = first.publish(s.atOrigin.String(), tk.Edited(s.atOrigin.content, step+10))
			case op == 1 && s.meant.content != nil && !s.blocked:
				tk.Must(r.try("sync", wire.Job{Select: []wire.Selection{{Tags: []string{s.atOrigin.Tag()}}}}))
				r.decide(wire.Event{Kind: wire.Approve, Subject: s.atOrigin.String(),
					Value: s.atOrigin.digest().String()})
				s.meant = s.atOrigin
			case op == 2:
				r.decide(wire.Event{Kind: wire.Block, Subject: s.atOrigin.String(), Reason: "test", Lifted: s.blocked})
				s.blocked = !s.blocked
			case op == 3:
				r.job("compact", "drop-originals", "true")
			case op == 4:
				r.job("gc", "keep-last", "1", "keep-used", "0s")
			case op == 5:
				r.forget("index.db")
			default:
				r.want(200, "/v1/admin/decisions", bearer(adminToken)...) // stands for the refresh interval
				r.want(200, "/v1/records")
				got := r.do("GET", s.atOrigin.download(), nil)
				if s.meant.content == nil && !s.blocked {
					s.meant = s.atOrigin
				}
				right := got.status == 200 &&
					verify.GunzipContent(io.Discard, bytes.NewReader(got.body), verify.Bytes(s.meant.content)) == nil
				// collected, and since replaced at the origin
				gone := got.status == 502 && s.meant.digest() != s.atOrigin.digest()
				if s.blocked && got.status != 403 || !s.blocked && !right && !gone {
					t.Fatalf("seed %d, step %d: %s gave %d %.200q", seed, step, s.atOrigin.Name, got.status, got.body)
				}
			}
		}
		first.job("verify")
	}
}

func TestAClientThatBarelyReadsHoldsUpNobody(t *testing.T) {
	tk.Slow(t, "it moves tens of megabytes")
	r := start(t, nil)
	// It is more than the sockets can buffer, and no component, whose zstd would take minutes under the race detector.
	i := r.publish("plantonhq/x/v1/large.bin", tk.Data(1, 24<<20))
	slow := tk.Must(plainClient.Get(r.front.URL + i.download()))
	defer slow.Body.Close()
	tk.Must(slow.Body.Read(make([]byte, 1)))
	r.serves(i.download(), i.original)
	tk.Equal(t, "the slow client's bytes", tk.Must(verify.Stream(slow.Body)), verify.Bytes(i.original[1:]))
	r.idle()
	tk.Equal(t, "temporary files left", len(tk.Must(filepath.Glob(r.dir("cache", atomicfile.TempPrefix+"*")))), 0)
}

func FuzzRoutes(f *testing.F) {
	server := tk.Must(Open(f.Context(), Config{Logger: slog.New(slog.DiscardHandler),
		Settings: map[string]string{"data-dir": f.TempDir(), "offline": "true"}}))
	f.Cleanup(func() { server.Close() })
	for _, seed := range []string{"/pulumi/b/releases/download/v%2F1/x.gz",
		"/plugins/url/https/h/pulumi-tool-a-v1.0.0-linux-amd64.tar.gz", "/v1/records?limit=1&after=a/b/c/d",
		"/v1/content/" + strings.Repeat("a", 64) + "/delta?base=x", "/component?source=a&tag=b&name=c",
		"/api/v4/projects/h~1/releases/permalink/latest"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, target string) {
		req, err := http.NewRequest(http.MethodGet, "http://mirror/"+strings.TrimPrefix(target, "/"), nil)
		if err != nil {
			return
		}
		w := httptest.NewRecorder()
		if server.ServeHTTP(w, req); w.Code >= 500 && !strings.Contains(w.Body.String(), "offline") &&
			!strings.Contains(w.Body.String(), "rebuilt") {
			t.Fatalf("%s: %d %s", target, w.Code, w.Body)
		}
	})
}

func TestS3SlowAwayAndBack(t *testing.T) {
	tk.Slow(t, "it waits out retries and time-outs")
	t.Parallel()
	healthy := tests3.Fake(t)
	var state atomic.Pointer[http.HandlerFunc]
	become := func(handler http.HandlerFunc) { state.Store(&handler) }
	become(healthy.ServeHTTP)
	s3 := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		(*state.Load())(w, req)
	}))
	t.Cleanup(s3.Close)
	r := start(t, nil, "store", "s3://"+tests3.Bucket, "s3-endpoint", s3.URL, "stall-timeout", "1s", "policy-refresh",
		"50ms")

	become(func(w http.ResponseWriter, req *http.Request) {
		time.Sleep(100 * time.Millisecond)
		healthy.ServeHTTP(w, req)
	})
	cold, hot := r.held("v1/cold", tk.Data(1, 1000)), r.held("v1/hot", tk.Data(2, 1000))
	r.idle()
	r.forget()
	r.serves(hot.download(), hot.original)

	hang := func(req *http.Request) {
		_, _ = io.Copy(io.Discard, req.Body) // only then does the server notice its client leave
		<-req.Context().Done()
	}
	for name, outage := range map[string]http.HandlerFunc{
		"failing": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) },
		"gone":    func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"silent":  func(_ http.ResponseWriter, req *http.Request) { hang(req) },
		"silent after its headers": func(w http.ResponseWriter, req *http.Request) {
			w.Header().Set("Last-Modified", time.Now().UTC().Format(http.TimeFormat))
			_ = http.NewResponseController(w).Flush()
			hang(req)
		},
	} {
		become(outage)
		fresh := r.publish("v1/"+spelling.Fold(name), tk.Data(3, 1000))
		var asking sync.WaitGroup
		for _, i := range []item{cold, fresh} {
			asking.Go(func() { tk.Equal(t, name+": "+i.Asset(), r.do("GET", i.download(), nil).status, 503) })
		}
		r.serves(hot.download(), hot.original)
		r.serves(hot.byDigest(), hot.original, "Accept-Encoding", "zstd, gzip") // the zstd is only in the store
		asking.Wait()

		become(healthy.ServeHTTP)
		r.serves(fresh.download(), fresh.original)
		r.want(200, "/v1/admin/decisions", bearer(adminToken)...)
	}
	r.serves(cold.download(), cold.original)
	r.job("verify")
}

func TestAnUploadThatIsRefusedEarlyHearsWhy(t *testing.T) {
	r := start(t, nil)
	body := slices.Concat(tk.Must(os.ReadFile("../testdata/v1/bundle.tar")), make([]byte, 64<<20))
	for range 200 { // the answer races with the rest of the upload
		_, err := remote.Send[wire.Report](t.Context(), r.remote(), http.MethodPost, "/v1/admin/import",
			io.MultiReader(bytes.NewReader(body)))
		tk.Is(t, err, artifact.ErrRefused, "unknown key")
	}
}
