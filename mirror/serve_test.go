package mirror

import (
	"bytes"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/frames"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
)

func TestServesByNameAndByDigest(t *testing.T) {
	for name, settings := range map[string][]string{"disk": nil, "s3": onS3(t)} {
		t.Run(name, func(t *testing.T) {
			r := start(t, nil, settings...)
			i := r.publish(source.Default+"/flagd/v1+x/pulumi-a_linux_amd64.gz", tk.Data(1, 300_000))
			tk.Equal(t, "length while filling", r.serves(i.download(), i.original).header.Get("Content-Length"),
				strconv.Itoa(len(i.original)))
			hit := r.serves(i.download(), i.original)
			etag := hit.header.Get("ETag")
			tk.Equal(t, "caching of a name", hit.header.Get("Cache-Control"), "public, no-cache")
			r.want(304, i.download(), "If-None-Match", etag)
			tk.Equal(t, "a range", string(r.want(206, i.download(), "Range", "bytes=5-9", "If-Range", etag).body),
				string(i.original[5:10]))
			r.serves(i.download(), i.original, "Range", "bytes=5-9", "If-Range", `"other"`)
			tk.Equal(t, "HEAD", r.do("HEAD", i.download(), nil).header.Get("Content-Length"),
				strconv.Itoa(len(i.original)))
			tk.Contains(t, r.serves(i.byDigest(), i.content).header.Get("Cache-Control"), "immutable")
			r.idle()
			packed := r.want(200, i.byDigest(), "Accept-Encoding", "gzip, zstd")
			tk.OK(t, frames.Decode(io.Discard, bytes.NewReader(packed.body), verify.Bytes(i.content)))
			tk.Equal(t, "length of zstd", packed.header.Get("Content-Length"), strconv.Itoa(len(packed.body)))

			r.forget("index.db")
			r.serves(i.download(), i.original)
			tk.Eventually(t, "the index is rebuilt", func() bool {
				return r.do("GET", i.byDigest(), nil).status == 200
			})
			tk.Equal(t, "downloads", r.hub.Downloads(i.Name), 1)
			tk.Equal(t, "API calls", r.hub.APICalls(), 0)
		})
	}
}

func TestMissesShareOneDownloadAndStream(t *testing.T) {
	r := start(t, nil)
	i, release := r.publish("v1/a", tk.Data(1, 2<<20)), make(chan struct{})
	r.hub.Intercept(func(w http.ResponseWriter, _ *http.Request, _ artifact.Name, data []byte) bool {
		w.Header().Set("Content-Length", strconv.Itoa(len(data)))
		_, _ = w.Write(data[:len(data)/2])
		<-release
		_, _ = w.Write(data[len(data)/2:])
		return true
	})
	var bodies []io.ReadCloser
	for range 20 {
		resp := tk.Must(plainClient.Get(r.front.URL + i.download()))
		tk.Must(io.ReadFull(resp.Body, make([]byte, 1000))) // while the origin is held back
		bodies = append(bodies, resp.Body)
	}
	bodies[0].Close()
	close(release)
	for _, body := range bodies[1:] {
		tk.Equal(t, "the rest", tk.Must(verify.Stream(body)), verify.Bytes(i.original[1000:]))
		body.Close()
	}
	tk.Equal(t, "downloads", r.hub.Downloads(i.Name), 1)
}

func TestBadAnswersAreNeverKeptNorASuccessNorAMiss(t *testing.T) {
	tk.Slow(t, "it waits out retries")
	good := fakehub.Gzip(tk.Data(1, 400_000))
	flipped := bytes.Clone(good)
	flipped[len(flipped)-6] ^= 1
	status := func(code int) fakehub.Interceptor {
		return func(w http.ResponseWriter, _ *http.Request, _ artifact.Name, _ []byte) bool {
			w.WriteHeader(code)
			return true
		}
	}
	for name, c := range map[string]struct {
		data  []byte
		fault fakehub.Interceptor
	}{
		"html": {data: []byte("<!DOCTYPE html><html>Sign in</html>")}, "empty": {}, "cut": {data: good[:len(good)-100]},
		"bad checksum": {data: flipped},
		"empty gzip":   {data: fakehub.Gzip(nil)}, "bomb": {data: fakehub.Gzip(make([]byte, 3<<20))},
		"too large": {data: fakehub.Gzip(tk.Data(1, 2<<20))},
		"429":       {good, status(429)}, "503": {good, status(503)}, "403": {good, status(403)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := start(t, nil, "max-content-size", "2MiB", "max-asset-size", "500KB")
			i := r.publish("v1/a", tk.Data(2, 100))
			r.hub.Put(i.Name, c.data)
			r.hub.Intercept(c.fault)
			if got := r.do("GET", i.download(), nil); got.status == 404 || got.status == 200 && got.err == nil {
				t.Errorf("got status %d and a whole body", got.status)
			}
			r.hub.Intercept(nil)
			r.hub.Put(i.Name, i.original)
			tk.Eventually(t, "the fill has ended", func() bool {
				return strings.Contains(r.metrics(), "planton_mirror_fills 0\n")
			})
			r.serves(i.download(), i.original)
		})
	}
}

func TestBrokenDownloadsAreResumed(t *testing.T) {
	tk.Slow(t, "it waits out retries and stalls")
	for _, way := range []string{"cut", "stall", "no etag", "replaced", "retry-after"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			r := start(t, nil, "stall-timeout", "1s")
			i, next := r.publish("v1/a", tk.Data(1, 400_000)), fakehub.Gzip(tk.Data(2, 400_000))
			var calls atomic.Int32
			var ranged, early atomic.Bool
			var notBefore atomic.Int64
			r.hub.Intercept(func(w http.ResponseWriter, req *http.Request, _ artifact.Name, data []byte) bool {
				if way == "no etag" {
					w.Header().Del("ETag")
				}
				if calls.Add(1) > 1 {
					ranged.Store(req.Header.Get("Range") != "")
					early.Store(time.Now().UnixNano() < notBefore.Load())
					return false
				}
				if way == "retry-after" {
					notBefore.Store(time.Now().Add(time.Second).UnixNano())
					w.Header().Set("Retry-After", "1")
					w.WriteHeader(http.StatusTooManyRequests)
					return true
				}
				w.Header().Set("Content-Length", strconv.Itoa(len(data)))
				_, _ = w.Write(data[:100_000])
				switch way {
				case "stall":
					<-req.Context().Done()
				case "replaced":
					r.hub.Put(i.Name, next)
				}
				return true
			})
			r.want(200, i.resolve())
			if way == "replaced" {
				i.original = next
			}
			r.serves(i.download(), i.original)
			tk.Equal(t, "resumed by range", ranged.Load(), way == "cut" || way == "stall")
			tk.Equal(t, "asked before Retry-After", early.Load(), false)
		})
	}
}

func TestAMissIsRememberedOnlyBriefly(t *testing.T) {
	tk.Slow(t, "it waits until a miss is forgotten")
	t.Parallel()
	r := start(t, nil)
	r.want(404, "/plantonhq/project-planton/releases/download/v1/pulumi-a_linux_amd64.gz")
	i := r.publish("v1/a", tk.Data(1, 100))
	r.want(404, i.download())
	tk.Eventually(t, "the late upload is found", func() bool { return r.do("GET", i.download(), nil).status == 200 })
}

func TestPrivateRepositories(t *testing.T) {
	r := start(t, nil, "github-token", "ghp_secret", "allow", "acme/*")
	r.hub.MakePrivate("acme/private", "ghp_secret")
	i := r.publish("acme/private/v1.0.0/pulumi-a.gz", tk.Data(1, 200_000))
	wrong := r.publish("acme/private/v1.0.0/pulumi-b.gz", tk.Data(2, 100))
	r.hub.PutWithDigest(wrong.Name, wrong.original, i.digest())
	r.want(401, "/v1/latest/acme/private")
	r.held("acme/public/v1/pulumi-a.gz", tk.Data(3, 100))
	before := r.hub.APICalls()
	for n := range 5 {
		r.want(404, fmt.Sprintf("/acme/public/releases/download/v1/%d.gz", n))
	}
	tk.Equal(t, "API calls for misses in a public repository", r.hub.APICalls()-before, 1)
	r.want(401, i.download())
	r.serves(i.download(), i.original, bearer(adminToken)...)
	r.want(401, i.byDigest())
	tk.Contains(t, string(r.want(502, wrong.download(), bearer(adminToken)...).body), "the origin lists")
	tk.Lacks(t, string(r.want(200, "/v1/records").body), "acme/private")
	tk.Equal(t, "a token past the API", r.hub.SawStrayToken(), false)
	tk.Lacks(t, r.log.String()+r.metrics(), "secret")
}

func TestItIsNoOpenProxy(t *testing.T) {
	r := start(t, nil)
	var reached atomic.Bool
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	defer elsewhere.Close()
	i := r.publish("v1/a", tk.Data(1, 100))
	r.hub.Intercept(func(w http.ResponseWriter, req *http.Request, _ artifact.Name, _ []byte) bool {
		http.Redirect(w, req, strings.Replace(elsewhere.URL, "127.0.0.1", "localhost", 1), http.StatusFound)
		return true
	})
	tk.Contains(t, string(r.want(502, i.download()).body), "redirect-host")
	tk.Contains(t, string(r.want(403, "/other/repo/releases/download/v1/x.gz").body), "--allow")
	r.want(403, "/plugins/url/http/"+strings.TrimPrefix(elsewhere.URL,
		"http://")+"/pulumi-resource-x-v1.0.0-linux-amd64.tar.gz")
	r.want(400, "/plantonhq/x/releases/download/..%2F..%2Fetc/passwd")
	tk.Equal(t, "reached an unlisted host", reached.Load(), false)
}

func TestPluginsOfEveryKindAndUpstream(t *testing.T) {
	archive := fakehub.TarGz(map[string][]byte{"plugin": tk.Data(1, 100)})
	files := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		switch path.Dir(req.URL.Path) {
		case "/api/v4/projects/7/releases/permalink":
			fmt.Fprint(w, `{"tag_name":"v2.0.0"}`)
		case "/api/v4/projects/7/releases/v1.0.0/downloads", "/own/1.0.0":
			_, _ = w.Write(archive)
		default:
			if !strings.Contains(req.URL.Path, "/fallback/pulumi-resource-old-") {
				w.WriteHeader(http.StatusForbidden) // as Pulumi's bucket answers for a missing file
			}
			_, _ = w.Write(archive)
		}
	}))
	defer files.Close()
	host := strings.TrimPrefix(files.URL, "https://")
	ca := tk.WriteFile(t, filepath.Join(t.TempDir(), "ca.pem"),
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: files.Certificate().Raw}))
	r := start(t, nil, "ca-file", ca, "plugin-fallback-url", files.URL+"/fallback",
		"file", fmt.Sprintf("sources:\n- {name: acme/lab, origins: 'gitlab://%s/7'}\n"+
			"- {name: acme/own, origins: '%s/own/{version}/{asset}'}", host, files.URL))
	for _, kind := range pulumidist.PluginKinds {
		name := r.hub.PutPlugin(pulumidist.Plugin{Kind: kind, Name: "two-words", Version: "1.0.0-rc.1+b-2"}, archive)
		r.serves("/plugins/github/"+name.Source()+"/"+url.QueryEscape(name.Asset()), archive)
	}
	const file = "/pulumi-resource-old-v1.0.0-linux-amd64.tar.gz"
	for _, route := range []string{"github/pulumi/pulumi-old", "gitlab/" + host + "/7",
		"url/https/" + host + "/own/1.0.0"} {
		r.serves("/plugins/"+route+file, archive)
	}
	r.want(404, "/plugins/github/pulumi/pulumi-none/pulumi-resource-none-v1.0.0-linux-amd64.tar.gz")
	latest := "/api/v4/projects/" + host + "~7/releases/permalink/latest"
	tk.Contains(t, string(r.want(200, latest).body), "v2.0.0")
	r.config.Settings["offline"] = "true"
	r.forget()
	tk.Contains(t, string(r.want(200, latest).body), "v2.0.0")
}

func TestTheCacheStaysWithinItsBound(t *testing.T) {
	r := start(t, nil, append(onS3(t), "cache-size", "700KB")...)
	var items []item
	for n := range 8 {
		items = append(items, r.held(fmt.Sprintf("v1/c%d", n), tk.Data(uint64(n), 200_000)))
		r.idle()
	}
	var used int64
	for _, i := range items {
		r.serves(i.download(), i.original)
	}
	for _, entry := range tk.Must(os.ReadDir(r.dir("cache"))) {
		used += tk.Must(entry.Info()).Size()
	}
	if used == 0 || used > 700e3 {
		t.Errorf("the cache: got %d bytes, want some, and at most 700,000", used)
	}

	var calls atomic.Int32
	r.fault.Store(new(func(call store.Call, _ func() error) error {
		if strings.HasPrefix(call.Key, "content/") || strings.HasPrefix(call.Key, "records/") {
			calls.Add(1)
		}
		return fault.Unavailable("S3 is down")
	}))
	r.serves(items[7].download(), items[7].original)
	tk.Equal(t, "store calls for a hit", calls.Load(), 0)
	r.want(503, items[0].download())
}

func TestOneProcessOwnsADataDirectory(t *testing.T) {
	_, err := Open(t.Context(), start(t, nil).config)
	tk.Is(t, err, artifact.ErrUnavailable, "another planton-mirror")
}

func TestFilesCanLeaveBySendfile(t *testing.T) {
	r := start(t, nil)
	i, w := r.held("v1/a", tk.Data(1, 100_000)), &sendfileSpy{ResponseRecorder: httptest.NewRecorder()}
	r.server.ServeHTTP(w, httptest.NewRequest(http.MethodGet, i.download(), nil))
	tk.Equal(t, "bytes offered as a file", w.fromFile, int64(len(i.original)))
}

// sendfileSpy makes the test that net.TCPConn makes before it uses sendfile.
type sendfileSpy struct {
	*httptest.ResponseRecorder
	fromFile int64
}

func (s *sendfileSpy) ReadFrom(src io.Reader) (int64, error) {
	n, err := io.Copy(s.ResponseRecorder, src)
	if limited, ok := src.(*io.LimitedReader); ok {
		if _, ok := limited.R.(*os.File); ok {
			s.fromFile += n
		}
	}
	return n, err
}
