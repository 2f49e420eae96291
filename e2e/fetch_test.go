//go:build unix

package e2e

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/tests3"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

func TestAKilledFetchIsResumed(t *testing.T) {
	t.Parallel()
	u, content := newUser(t), tk.Data(1, 2<<20)
	u.small("v1", "a", content)
	var resumed atomic.Bool
	u.hub.Intercept(func(w http.ResponseWriter, r *http.Request, _ artifact.Name, data []byte) bool {
		if resumed.Store(r.Header.Get("Range") != ""); !resumed.Load() {
			w.Header().Set("Content-Length", strconv.Itoa(len(data)))
			_, _ = w.Write(data[:len(data)/2])
			<-r.Context().Done()
		}
		return !resumed.Load()
	})
	cmd := u.command("planton fetch a --module-version v1")
	tk.OK(t, cmd.Start())
	tk.Eventually(t, "a part is kept", func() bool {
		parts := u.glob(".project-planton/pulumi/incoming/*/data")
		return len(parts) == 1 && tk.Must(os.Stat(parts[0])).Size() > 0
	})
	tk.OK(t, cmd.Process.Kill())
	_ = cmd.Wait()
	tk.Equal(t, "binaries after the kill", len(u.glob(".project-planton/pulumi/binaries/*")), 0)
	u.fetch("a --module-version v1", content)
	tk.Equal(t, "resumed", resumed.Load(), true)
}

// TestReplicasUnderFire has every fetch succeed with the right bytes, while upkeep runs and replicas are killed in
// turn.
func TestReplicasUnderFire(t *testing.T) {
	rounds, _ := strconv.Atoi(cmp.Or(os.Getenv("PLANTON_TEST_ROUNDS"), "6"))
	u, contents := newUser(t), map[string][]byte{}
	for c, component := range []string{"a", "b", "c"} {
		content := tk.Data(uint64(c), 1<<20)
		for v := range 5 {
			content = tk.Edited(content, uint64(v))
			contents[fmt.Sprintf("%s --module-version v1.0.%d", component, v)] = content
			u.small(fmt.Sprintf("v1.0.%d", v), component, content)
		}
	}
	flags := " --store s3://" + tests3.Bucket + "/m --cache-size 20MB --s3-endpoint " + tests3.MinIO(t)
	var lines, urls [3]string
	var replicas [3]*exec.Cmd
	launch := func(i int) {
		replicas[i] = u.command(lines[i])
		tk.Start(t, replicas[i], strings.TrimPrefix(urls[i], "http://"))
	}
	for i := range replicas {
		address := tk.FreeAddress()
		urls[i] = "http://" + address
		lines[i] = fmt.Sprintf("planton-mirror serve --listen %s --data-dir %s --redirect-downloads=%t%s", address,
			t.TempDir(), i == 2, flags)
		launch(i)
	}
	u.set("PLANTON_TOKEN=" + adminToken)

	var stop atomic.Bool
	var load sync.WaitGroup
	var fetches, jobs atomic.Int64
	for worker := range 3 {
		fleet := u.another()
		fleet.set("PLANTON_MIRROR=" + strings.Join(append(slices.Clone(urls[worker:]), urls[:worker]...), ","))
		load.Go(func() {
			for !stop.Load() {
				for args, content := range contents {
					out, err := fleet.command("planton fetch " + args).CombinedOutput()
					if got, _ := verify.File(strings.TrimSpace(string(out[bytes.LastIndex(out, []byte("\n/"))+
						1:]))); err != nil || got != verify.Bytes(content) || bytes.Contains(out, []byte("damaged")) {
						t.Errorf("fetch %s: %v\n%s", args, err, out)
					}
					if fetches.Add(1)%4 == 0 {
						os.RemoveAll(fleet.path(".project-planton"))
					}
				}
			}
		})
		load.Go(func() {
			for !stop.Load() {
				job := []string{"sync --last 5", "compact --drop-originals --grace 1s",
					"gc --keep-last 1 --keep-used 0s --grace 1s"}[worker]
				if fleet.command("planton-mirror "+job).Run() == nil { // one whose replica is killed fails
					jobs.Add(1)
				}
				time.Sleep(200 * time.Millisecond)
			}
		})
	}
	for round := range rounds {
		seen := fetches.Load()
		tk.Eventually(t, "the fleet has fetched more", func() bool { return fetches.Load() > seen+15 })
		tk.OK(t, replicas[round%3].Process.Kill())
		tk.Eventually(t, "the fleet has done without it", func() bool { return fetches.Load() > seen+20 })
		launch(round % 3)
	}
	stop.Store(true)
	load.Wait()
	u.ok("planton-mirror verify --mirror "+urls[0], "checked")
	tk.Equal(t, "upkeep ran", jobs.Load() > 3, true)
	t.Logf("%d fetches, %d jobs, %d kills", fetches.Load(), jobs.Load(), rounds)
}

func TestAnOriginBehindAProxyWithAPrivateCA(t *testing.T) {
	t.Parallel()
	u, content := newUser(t), tk.Data(1, 100)
	u.certify("origin")
	origin := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(fakehub.Gzip(content))
	}))
	origin.TLS = &tls.Config{
		Certificates: []tls.Certificate{tk.Must(tls.LoadX509KeyPair(u.path("origin.pem"), u.path("origin.key")))},
	}
	origin.StartTLS()
	defer origin.Close()
	// The origin's name can never resolve, so only this proxy leads to it.
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		near, _, _ := http.NewResponseController(w).Hijack()
		far := tk.Must(net.Dial("tcp", origin.Listener.Addr().String()))
		defer near.Close()
		fmt.Fprint(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(far, near); far.Close() }()
		_, _ = io.Copy(near, far)
	}))
	defer proxy.Close()
	u.set("HTTPS_PROXY=" + proxy.URL)
	u.serve("--github-url=https://origin.invalid")
	u.exits(69, "planton fetch a --module-version v1", "--ca-file")
	u.serve("--github-url=https://origin.invalid", "--ca-file=origin.pem")
	u.fetch("a --module-version v1", content)
}

func TestAShutdownDrainsDownloads(t *testing.T) {
	t.Parallel()
	u, content := newUser(t), tk.Data(1, 1<<20)
	name := u.small("v1", "a", content)
	u.hub.Intercept(fakehub.Slowly(time.Second))
	server := u.serve()
	resp := tk.Must(http.Get(u.mirror + source.DownloadPath(name)))
	defer resp.Body.Close()
	tk.OK(t, server.Process.Signal(syscall.SIGTERM))
	tk.OK(t, verify.GunzipContent(io.Discard, resp.Body, verify.Bytes(content)))
}

func TestFailoverInTheMiddleOfADownload(t *testing.T) {
	t.Parallel()
	u, content := newUser(t), tk.Data(1, 2<<20)
	u.small("v1", "a", content)
	u.serve()
	// so that both addresses offer the same encoding
	u.ok("planton-mirror export --dry-run --tag v1 --component a --token "+adminToken, "zstd")
	var resumed atomic.Bool
	front := func(modify func(*http.Response)) string {
		proxy := httputil.NewSingleHostReverseProxy(tk.Must(url.Parse(u.mirror)))
		proxy.ErrorLog = log.New(io.Discard, "", 0)
		proxy.ModifyResponse = func(resp *http.Response) error { modify(resp); return nil }
		server := httptest.NewServer(proxy)
		t.Cleanup(server.Close)
		return server.URL
	}
	dying := front(func(resp *http.Response) { resp.Body = http.MaxBytesReader(nil, resp.Body, 300_000) })
	sound := front(func(resp *http.Response) { resumed.Store(resp.StatusCode == http.StatusPartialContent) })
	u.fetch("a --module-version v1 --mirror "+dying+","+sound, content)
	tk.Equal(t, "resumed at the second address", resumed.Load(), true)
}
