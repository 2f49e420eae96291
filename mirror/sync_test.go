package mirror

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/testkit/generation"
	"github.com/planton-mirror/planton-mirror/internal/test/tests3"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
)

// bucket is an S3 server that notes its requests.
type bucket struct {
	settings []string

	mu       sync.Mutex
	requests []string
}

func newBucket(t *testing.T) *bucket {
	b := &bucket{}
	s3 := tests3.Fake(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		b.mu.Lock()
		b.requests = append(b.requests, r.Method+" "+r.URL.Path+r.URL.Query().Get("prefix"))
		b.mu.Unlock()
		s3.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	// The policy is refreshed whether or not anything is synced.
	b.settings = []string{"store", "s3://" + tests3.Bucket + "/m", "s3-endpoint", server.URL,
		"policy-refresh", "1h", "policy-max-stale", "2h"}
	return b
}

// taken returns the requests since it was last called.
func (b *bucket) taken() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	requests := b.requests
	b.requests = nil
	return requests
}

// release publishes binaries that link one plugin, and modules. The first changed of each differ from any other tag's.
func (r *rig) release(tag string, binaries, modules, changed int) {
	for i := range max(binaries, modules) {
		kind := fmt.Sprint("kind", i)
		variant := kind
		if i < changed {
			variant += tag
		}
		if i < binaries {
			program := fakehub.GoProgram(variant, "github.com/pulumi/pulumi-random/sdk/v4@v4.16.7")
			content := slices.Concat(program, tk.Data(uint64(i), 4<<10))
			r.downloads.PutBinary(tag, kind, platform.Host(), fakehub.Gzip(content))
		}
		if i < modules {
			r.downloads.PutModule(tag, kind, fakehub.Zip(map[string][]byte{"main.tf": []byte("# " + variant)}))
		}
	}
	r.hub.PutPlugin(pulumidist.Plugin{Kind: "resource", Name: "random", Version: "4.16.7"}, fakehub.ToolArchive(1).Data)
	r.downloads.Finish(tag, "terraform")
	r.downloads.Finish(tag, "pulumi")
	r.downloads.Announce(tag)
}

func (r *rig) syncToday(selection wire.Selection) wire.Report {
	r.Helper()
	selection.Source = "planton"
	report, err := r.try("sync", wire.Job{Select: []wire.Selection{selection}})
	tk.OK(r, err)
	return report
}

func expectAtMost(t *testing.T, most int, what string, requests []string) {
	t.Helper()
	if len(requests) > most {
		t.Errorf("%s: got %d requests, want at most %d: %.2000q", what, len(requests), most, requests)
	}
}

// manyNames is more than sync would list the store for.
const manyNames = 1010

func TestASyncOfALargeStore(t *testing.T) {
	tk.Slow(t, "it stores a thousand names")
	t.Parallel()
	b := newBucket(t)
	r := start(t, nil, b.settings...)
	r.release("v0.6.1", 20, manyNames, 0)
	r.syncToday(wire.Selection{})
	r.idle()

	t.Log("It finds nothing new in a few requests, also after a restart with empty caches.")
	for _, before := range []func(){func() {}, func() { r.forget() }} {
		before()
		tk.Eventually(t, "the mirror has nothing else to ask of the store", func() bool {
			time.Sleep(500 * time.Millisecond)
			return len(b.taken()) == 0
		})
		r.downloads.Requests()
		tk.Equal(t, "held", r.syncToday(wire.Selection{}).Totals["held"].Count, 20+manyNames+1)
		expectAtMost(t, 10, "S3", b.taken())
		expectAtMost(t, 3, "the origin", r.downloads.Requests())
	}

	t.Log("It fetches again what is gone, once anything has noticed that.")
	few := wire.Selection{Components: []string{"kind1"}, Platforms: []string{platform.Host().String()}}
	r.syncToday(few)
	r.lose("kind1")
	_, err := r.try("verify", wire.Job{Fraction: 0.0001})
	tk.Contains(t, fmt.Sprint(err), "missing from the store")
	tk.Equal(t, "fetched after verify found a loss", r.syncToday(few).Totals["fetched"].Count, 1)
	r.lose("kind1")
	r.trim()
	tk.Equal(t, "fetched after the daily trim", r.syncToday(few).Totals["fetched"].Count, 1)
	r.job("gc", "keep-last", "0", "keep-used", "0s")
	tk.Equal(t, "fetched after gc", r.syncToday(few).Totals["fetched"].Count, 2)
}

// lose deletes, behind the mirror's back, the objects of a component of v0.6.1.
func (r *rig) lose(kind string) {
	parts := r.server.parts
	asset := "pulumi-" + kind + "_" + strings.Replace(platform.Host().String(), "/", "_", 1) + ".gz"
	record := tk.Must(parts.catalog.Lookup(r.Context(), tk.Name("plantonhq/planton/v0.6.1/"+asset)))
	for _, o := range tk.Must(parts.blobs.Objects(r.Context(), record.Content.Digest)) {
		tk.OK(r, parts.blobs.Store.Delete(r.Context(), o.Key()))
	}
}

func (r *rig) trim() {
	r.Helper()
	tk.OK(r, r.await(r.startJob("trim", wire.Job{})).Err())
}

func (r *rig) keys(prefix string) []string {
	return tk.Must(store.Keys(r.Context(), r.server.parts.blobs.Store, prefix, ""))
}

func (r *rig) count(prefix, word string) int {
	return strings.Count(strings.Join(r.keys(prefix), " "), word)
}

func TestASyncStoresWhatWasPublishedAndAFurtherReleaseWhatChanged(t *testing.T) {
	t.Parallel()
	r := start(t, nil)
	r.release("v0.6.1", 10, 5, 2)
	r.syncToday(wire.Selection{})
	r.idle()
	const manifests, plugin = 2, 1
	tk.Equal(t, "objects", len(r.keys("content/")), 10+5+manifests+plugin)
	tk.Equal(t, "members", len(r.keys("members/")), 0)

	r.release("v0.6.2", 10, 5, 2)
	r.syncToday(wire.Selection{Tags: []string{"v0.6.2"}})
	r.idle()
	tk.Equal(t, "objects after a second release", len(r.keys("content/")), 10+5+plugin+2*manifests+2+2)

	r.downloads.Requests()
	r.syncToday(wire.Selection{Last: 2})
	expectAtMost(t, 2*3, "the origin, for two releases", r.downloads.Requests())
}

func TestSyncPreparesWhatItIsToldToOnce(t *testing.T) {
	t.Parallel()
	r := start(t, nil)
	r.release("v0.6.1", 3, 1, 3)
	r.release("v0.6.2", 3, 1, 3)
	both := wire.Selection{Last: 2, Prepare: true}
	tk.Equal(t, "prepared", r.syncToday(both).Totals["prepared"].Count, 2*(3+1))
	tk.Equal(t, "zstd", r.count("content/", "/zstd."), 6)
	tk.Equal(t, "deltas", len(tk.Must(filepath.Glob(r.dir("deltas", "*.*")))), 3)
	tk.Equal(t, "the plugin has packed files", r.count("members/", "/packed.") > 0, true)
	tk.Equal(t, "prepared again", r.syncToday(both).Totals["prepared"].Count, 0)
}

func TestSyncSaysWhatItHadNoRoomToPrepare(t *testing.T) {
	t.Parallel()
	r := start(t, nil, "max-zstd-size", "6KB", "delta-cache-size", "300")
	r.release("v0.6.1", 8, 0, 8)
	r.release("v0.6.2", 8, 0, 8)
	notes := strings.Join(r.syncToday(wire.Selection{Last: 2, Prepare: true, NoPlugins: true}).Notes, "\n")
	tk.Contains(t, notes, "max-zstd-size", "delta-cache-size")
	tk.Equal(t, "zstd", r.count("content/", "/zstd."), 2)
}

func TestALongListOnGitHubCostsTwoCalls(t *testing.T) {
	t.Parallel()
	r := start(t, nil)
	for i := range 210 {
		r.publish(fmt.Sprint("v1.0.0/kind", i), []byte{byte(i)})
	}
	job := wire.Job{DryRun: true, Select: []wire.Selection{{Tags: []string{"v1.0.0"}}}}
	tk.Equal(t, "named", len(tk.Must(r.try("sync", job)).Items), 210)
	tk.Equal(t, "calls", r.hub.APICalls(), 2)
}

func TestPreparingAgainMakesUpForALostDataDirectoryAndForNewRoom(t *testing.T) {
	t.Parallel()
	r := start(t, nil, "max-zstd-size", "1B")
	r.release("v0.6.1", 3, 0, 3)
	r.release("v0.6.2", 3, 0, 3)
	both := wire.Selection{Last: 2, Prepare: true, NoPlugins: true}
	r.syncToday(both)
	delete(r.config.Settings, "max-zstd-size")
	for range 2 {
		r.forget()
		r.syncToday(both)
		tk.Equal(t, "zstd", r.count("content/", "/zstd."), 6)
		tk.Equal(t, "deltas", len(tk.Must(filepath.Glob(r.dir("deltas", "*.*")))), 3)
	}
}

func TestAChildsSyncHasItsParentMakeNothing(t *testing.T) {
	t.Parallel()
	parent := start(t, nil)
	parent.release("v0.6.1", 3, 0, 0)
	start(t, nil, "parent", parent.front.URL).syncToday(wire.Selection{})
	parent.idle()
	tk.Equal(t, "habits", len(parent.keys("habits/")), 0)
	tk.Equal(t, "zstd", parent.count("content/", "/zstd."), 0)
}

func TestASyncOfModulesDoesNotReadThemAgain(t *testing.T) {
	t.Parallel()
	b := newBucket(t)
	r := start(t, nil, b.settings...)
	const module = `resource "random_id" "this" {}`
	r.downloads.PutModule("v0.6.1", "localsite", fakehub.Zip(map[string][]byte{"main.tf": []byte(module)}))
	catalog := fakehub.CatalogBundle("v0.6.1", generation.Described("A site."))
	r.downloads.Put("/releases/v0.6.1/content/catalog-bundle.zip", catalog)
	r.release("v0.6.1", 0, 0, 0)
	r.hub.PutTofu(tofudist.UsualCLI, []byte("tofu"), platform.Host())
	r.registry.Publish("hashicorp/random", "3.6.0", platform.Host())
	modules := wire.Selection{Engines: []string{"tofu"}, Platforms: []string{platform.Host().String()}}
	r.syncToday(modules)

	r.forget()
	b.taken()
	r.syncToday(modules)
	tk.Lacks(t, strings.Join(b.taken(), " "), "/original.")
	r.registry.Publish("hashicorp/random", "3.7.0", platform.Host())
	r.forget()
	tk.Equal(t, "fetched once there is a newer provider", r.syncToday(modules).Totals["fetched"].Count, 1)
}

func TestAnOfflineMirrorPreparesWhatItHolds(t *testing.T) {
	t.Parallel()
	r := start(t, nil)
	r.release("v0.6.1", 2, 1, 0)
	r.syncToday(wire.Selection{})
	r.config.Settings["offline"] = "true"
	r.forget()
	tk.Equal(t, "prepared", r.syncToday(wire.Selection{Prepare: true}).Totals["prepared"].Count, 2)
	_, err := r.sync(wire.Selection{Source: "planton", Tags: []string{"v0.6.2"}, Prepare: true})
	tk.Is(t, err, artifact.ErrAbsent, "holds nothing")
}
