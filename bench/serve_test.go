//go:build linux

package bench

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/tests3"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

func BenchmarkHits(b *testing.B) {
	c := load(b)
	servers, route := []server{c.nginx(), c.varnish(), c.mirror()}, source.DownloadPath(c.usual)
	get(servers[2].url + route)
	servers[2].idle()
	var large, small [3][]wrkResult
	const rounds = 11
	for range rounds { // in turns, so that drift touches all alike
		for i, s := range servers {
			large[i] = append(large[i], s.wrk(b, route, 16))
			small[i] = append(small[i],
				s.wrk(b, []string{"/small", "/small", "/v1/resolve/" + remote.NamePath(c.usual)}[i], 64))
		}
	}
	middle := func(results []wrkResult) wrkResult {
		return slices.SortedFunc(slices.Values(results), func(x, y wrkResult) int {
			return cmp.Compare(x.perSecond, y.perSecond)
		})[rounds/2]
	}
	// A shared machine's speed changes by the second, so each round is held against nginx's in the same turn.
	ratios := func(results [3][]wrkResult, i int) string {
		var each []float64
		for round, r := range results[i] {
			each = append(each, r.perSecond/results[0][round].perSecond)
		}
		slices.Sort(each)
		return fmt.Sprintf("%.2f of nginx, from %.2f to %.2f", each[rounds/2], each[0], each[rounds-1])
	}
	for i, name := range []string{"nginx", "Varnish", "planton-mirror"} {
		l, s := middle(large[i]), middle(small[i])
		servers[i].wrk(b, route, 1000)
		_, peak := servers[i].usage()
		fmt.Printf("%-15s %.2f GB/s (%s), %.3f CPU s/GB; small %.0f/s (%s), p99 %s; peak with 1,000 clients %d MB\n",
			name,
			l.perSecond*float64(size(c.files[c.usual]))/1e9, ratios(large, i), l.cpu.Seconds()/l.gigabytes,
			s.perSecond, ratios(small, i), s.p99, peak)
	}
}

func BenchmarkStampede(b *testing.B) {
	c := load(b)
	c.hub.Intercept(fakehub.Slowly(8 * time.Second))
	for name, s := range map[string]server{"nginx": c.nginx(), "planton-mirror": c.mirror()} {
		before, firsts := c.hub.Downloads(c.usual), make([]time.Duration, 100)
		var clients sync.WaitGroup
		for i := range firsts {
			clients.Go(func() { firsts[i], _ = get(s.url + source.DownloadPath(c.usual)) })
		}
		clients.Wait()
		slices.Sort(firsts)
		_, peak := s.usage()
		fmt.Printf("%-15s 100 cold clients: %d downloads, median first byte %s, peak %d MB\n", name,
			c.hub.Downloads(c.usual)-before, firsts[50].Round(time.Millisecond), peak)
	}
}

func BenchmarkLargePlugin(b *testing.B) {
	c := load(b)
	data := make([]byte, 500e6)
	tk.Must(rand.Read(data))
	c.hub.PutPlugin(fakehub.ExamplePlugin, fakehub.PluginArchive(fakehub.ExamplePlugin, data))
	s := c.mirror()
	took, client, _ := run(b, []string{"PLANTON_MIRROR=" + s.url, "PLANTON_HOME=" + b.TempDir(),
		"PULUMI_HOME=" + b.TempDir()}, "planton", "plugin", "install", "resource", "files", "1.0.0")
	_, peak := s.usage()
	fmt.Printf("a 500 MB plugin: %s; peak %d MB in the server, %d MB in the client\n", took.Round(time.Millisecond),
		peak, client)
}

func BenchmarkS3Requests(b *testing.B) {
	c, s3 := load(b), tests3.Fake(b)
	var requests atomic.Int64
	counted := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		s3.ServeHTTP(w, r)
	}))
	defer counted.Close()
	s := c.mirror("--store", "s3://"+tests3.Bucket, "--s3-endpoint", counted.URL, "--policy-refresh", "7m")
	count := func(what string, do func()) {
		before := requests.Load()
		do()
		fmt.Printf("S3 requests for %s: %d\n", what, requests.Load()-before)
	}
	s.admin(b, "ls")
	count("an ingest, with its module list", func() {
		get(s.url + source.DownloadPath(c.usual))
		s.idle()
	})
	count("its first use, with its zstd", func() {
		s.use(c.usual)
		s.idle()
	})
	count("a hit", func() { get(s.url + source.DownloadPath(c.usual)) })
	count("a gc that removes nothing", func() { s.admin(b, "gc") })
	count("a gc that removes two objects", func() { s.admin(b, "gc", "--keep-last=0", "--keep-used=0s", "--grace=0s") })
}
