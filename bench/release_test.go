//go:build linux

package bench

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/tests3"
)

// A release has upstream's count of assets. Its binaries have a fiftieth of their published size,
// and as long a list of Go modules, so what the mirror keeps beside them weighs more than it really does.
const (
	releaseKinds   = 1050
	releaseModules = 860
	binarySize     = 520 << 10 // gzip about halves it
	linkedModules  = 150
)

var releasePlatforms = []string{"linux/amd64", "linux/arm64", "darwin/arm64", "windows/amd64"}

// site is a mirror with default settings on MinIO, behind which upstream's download host publishes whole releases.
type site struct {
	*corpus
	host     *fakehub.Downloads
	minio    string
	requests atomic.Int64 // to MinIO
	flags    []string
	server   server
	codes    [][]byte
}

func newSite(b *testing.B) *site {
	s := &site{corpus: &corpus{B: b, hub: fakehub.New()}, host: fakehub.NewDownloads(), minio: tests3.MinIO(b)}
	b.Cleanup(s.hub.Close)
	b.Cleanup(s.host.Close)
	proxy := httputil.NewSingleHostReverseProxy(tk.Must(url.Parse(s.minio)))
	proxy.Transport = &http.Transport{MaxIdleConnsPerHost: 64}
	counted := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !isFollowing(r) {
			s.requests.Add(1)
		}
		proxy.ServeHTTP(w, r)
	}))
	b.Cleanup(counted.Close)
	s.flags = []string{"--store", "s3://" + tests3.Bucket, "--s3-endpoint", counted.URL, "--downloads-url", s.host.URL}
	s.server = s.mirror(s.flags...)
	return s
}

// isFollowing picks the requests by which a replica follows the others, whether or not anything is synced.
func isFollowing(r *http.Request) bool {
	key := r.URL.Path + r.URL.Query().Get("prefix")
	return r.Method == http.MethodGet && (strings.Contains(key, "/events/") || strings.Contains(key, "/journal/"))
}

// publish returns the bytes of all assets, and of those that are new. edition says how often each kind has changed.
func (s *site) publish(tag string, edition, before func(kind int) int) (all, changed int64) {
	var modules []string
	for i := range linkedModules {
		modules = append(modules, fmt.Sprintf("github.com/example-organisation/library-%d/v2@v2.%d.0", i, i))
	}
	count := func(kind int, asset []byte) []byte {
		all += int64(len(asset))
		if edition(kind) != before(kind) {
			changed += int64(len(asset))
		}
		return asset
	}
	for kind := range releaseKinds {
		name := fmt.Sprint("kind", kind)
		head := fakehub.Gzip(fakehub.GoProgram(fmt.Sprintf("example.com/%s/e%d", name, edition(kind)), modules...))
		for i, on := range releasePlatforms {
			binary := slices.Concat(head, s.code(kind*len(releasePlatforms)+i))
			s.host.PutBinary(tag, name, tk.Must(platform.Parse(on)), count(kind, binary))
		}
		if kind < releaseModules {
			text := fmt.Appendf(nil, "# edition %d\n# %x\n", edition(kind), tk.Data(uint64(kind), 6<<10))
			s.host.PutModule(tag, name, count(kind, fakehub.Zip(map[string][]byte{"main.tf": text})))
		}
	}
	s.host.Finish(tag, "terraform")
	s.host.Finish(tag, "pulumi")
	s.host.Announce(tag)
	return all, changed
}

// code returns the part of a binary that no release changes, gzipped. A run of gzip files is one gzip file.
func (s *site) code(binary int) []byte {
	if binary == len(s.codes) {
		var packed bytes.Buffer
		z := tk.Must(gzip.NewWriterLevel(&packed, gzip.HuffmanOnly)) // there is nothing else to find in it
		tk.Must(z.Write(tk.Data(uint64(binary), binarySize)))
		tk.OK(s.B, z.Close())
		s.codes = append(s.codes, packed.Bytes())
	}
	return s.codes[binary]
}

// sync prints what a sync costs, with all the background work that follows it.
func (s *site) sync(what string, args ...string) {
	s.host.Requests()
	s.requests.Store(0)
	cpuBefore, _ := s.server.usage()
	took, _, _ := s.server.admin(s.B, append([]string{"sync", "--source", "planton"}, args...)...)
	s.server.idle()
	cpu, peak := s.server.usage()
	fmt.Printf("%s: %.1f s, %.1f s of CPU, %d S3 requests, %d to the origin, peak memory %d MB\n",
		what, took.Seconds(), (cpu - cpuBefore).Seconds(), s.requests.Load(), len(s.host.Requests()), peak)
}

func (s *site) stored() int64 { return tests3.Size(s.B, s.minio) }

func (s *site) deltas() int {
	return len(tk.Must(filepath.Glob(filepath.Join(s.server.dir, "deltas", "*.*"))))
}

func (s *site) jobs() string {
	_, _, out := s.server.admin(s.B, "jobs")
	return out
}

// restart kills the mirror, and starts another on its data directory.
func (s *site) restart() {
	dir := s.server.dir
	s.server.end(s.B, os.Kill)
	s.server = s.mirror(append(s.flags, "--data-dir", dir)...)
	s.server.dir = dir
}

// BenchmarkRelease syncs releases that have as many assets as upstream's.
func BenchmarkRelease(b *testing.B) {
	s := newSite(b)
	none := func(int) int { return -1 }
	first := func(int) int { return 0 }
	everyTwentieth := func(kind int) int { return 1 - min(kind%20, 1) }
	everyOne := func(int) int { return 2 }

	published, _ := s.publish("v0.7.0", first, none)
	s.sync("the first release", "--last", "1")
	stored := s.stored()
	fmt.Printf("  published %d, stored %d: %.3f\n", published, stored, float64(stored)/float64(published))
	s.sync("nothing new", "--last", "1")
	s.restart()
	time.Sleep(20 * time.Second) // for it to measure the store, as it does at every start
	s.sync("nothing new, after a restart", "--last", "1")

	_, changed := s.publish("v0.7.1", everyTwentieth, first)
	s.sync("a release in which a twentieth has changed", "--tag", "v0.7.1")
	added := s.stored() - stored
	fmt.Printf("  changed %d, added %d: %.3f\n", changed, added, float64(added)/float64(changed))
	s.sync("nothing new in two releases", "--last", "2")

	s.publish("v0.7.2", everyOne, everyTwentieth)
	began := time.Now()
	_, _, out := s.server.admin(b, "sync", "--source", "planton", "--tag", "v0.7.2", "--prepare", "--detach")
	const binaries = releaseKinds * 4
	for s.deltas() < binaries/2 && strings.Contains(s.jobs(), " running ") {
		time.Sleep(2 * time.Second)
	}
	s.restart()
	s.server.admin(b, "jobs", "follow", strings.Fields(out)[0])
	fmt.Printf("a release in which all has changed, prepared, and killed halfway: %d of %d deltas in %.0f s\n",
		s.deltas(), binaries, time.Since(began).Seconds())
	s.sync("nothing new to prepare", "--tag", "v0.7.2", "--prepare")
}
