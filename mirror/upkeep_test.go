package mirror

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/bundle"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
)

// releases holds n consecutive versions of a component.
func (r *rig) releases(component string, n int) (items []item) {
	content := tk.Data(uint64(len(component)), 120_000)
	for v := range n {
		content = tk.Edited(content, uint64(v))
		items = append(items, r.held(fmt.Sprintf("v1.0.%d/%s", v, component), content))
	}
	r.idle()
	return items
}

func TestCompaction(t *testing.T) {
	r := start(t, nil)
	items := r.releases("a", 9)
	archive := r.hub.PutPlugin(fakehub.ExamplePlugin, fakehub.TarGz(map[string][]byte{"x": tk.Data(1, 100)}))
	r.want(200, source.DownloadPath(archive))

	dry := tk.Must(r.try("compact", wire.Job{DryRun: true}))
	tk.Equal(t, "deltas after a dry run", len(r.objects(items[1], "delta")), 0)
	tk.Equal(t, "marked", r.job("compact", "grace", "1h").Totals["marked"], dry.Totals["removed"])
	tk.Equal(t, "objects within the grace period", len(r.objects(items[1], "")), 3)
	r.job("compact")
	tk.Equal(t, "originals by default", len(r.objects(items[1], "original")), 1)
	r.job("compact", "drop-originals", "true")
	tk.Equal(t, "a second run", len(r.job("compact", "drop-originals", "true").Totals), 0)

	r.forget("index.db")
	for n, i := range items {
		tk.Equal(t, "objects left", len(r.objects(i, "")), 1)
		r.serves(i.byDigest()+"?name="+i.String(), i.content)
		if n > 0 {
			r.hub.Delete(i.Name)
		}
	}
	tk.Equal(t, "the mark on an original fetched again",
		r.serves(items[0].download(), items[0].original).header.Get(wire.HeaderRecompressed), "")
	fresh := r.want(200, items[8].download())
	tk.OK(t, verify.GunzipContent(io.Discard, bytes.NewReader(fresh.body), verify.Bytes(items[8].content)))
	tk.Equal(t, "the mark on a fresh gzip", fresh.header.Get(wire.HeaderRecompressed), "true")
	r.want(200, source.DownloadPath(archive))
	tk.Equal(t, "downloads of the archive", r.hub.Downloads(archive), 1)

	r.job("gc", "keep-last", "1", "keep-used", "0s")
	r.forget()
	r.serves(items[8].byDigest(), items[8].content)
	r.job("verify")
}

func TestGC(t *testing.T) {
	r := start(t, nil, "hosted", "acme/own")
	items, own := r.releases("a", 4), item{content: tk.Data(9, 100)}
	r.do("PUT", "/v1/records/acme/own/v1/pulumi-a.gz", fakehub.Gzip(own.content), bearer(adminToken)...)
	r.decide(wire.Event{Kind: wire.Pin, Subject: source.Default + "/v1.0.0"})
	tk.Equal(t, "removed while in use", r.job("gc", "keep-last", "0").Totals["removed"].Count, 0)
	r.job("gc", "keep-last", "1", "keep-used", "0s")
	for n, i := range items {
		tk.Equal(t, fmt.Sprint("release ", n, " is kept"), len(r.objects(i, "")) > 0, n == 0 || n == 3)
	}
	r.job("gc", "keep-last", "0", "keep-used", "0s")
	tk.Equal(t, "published content is kept", len(r.objects(own, "original")), 1)
	r.job("verify")

	r.forget()
	r.serves(items[1].download(), items[1].original)
	r.publish("v1.0.2/a", tk.Data(7, 100))
	tk.Contains(t, string(r.want(502, items[2].download()).body), "other bytes") // the name is remembered
	tk.Equal(t, "collected content that sync brings back", tk.Must(r.try("sync",
		wire.Job{Select: []wire.Selection{{Tags: []string{"v1.0.3"}}}})).Totals["fetched"].Count, 1)

	r.publish("v1.0.1/a", tk.Data(8, 100))
	tk.Must(r.try("sync", wire.Job{Select: []wire.Selection{{Tags: []string{"v1.0.1"}}}}))
	r.job("gc", "keep-last", "0", "keep-used", "0s")
	tk.Equal(t, "bytes that the origin has replaced are kept", len(r.objects(items[1], "original")), 1)
}

func TestADamagedRecordCostsOnlyItsName(t *testing.T) {
	r := start(t, nil)
	items := r.releases("a", 2)
	tk.WriteFile(t, tk.Must(filepath.Glob(r.dir("store", "records", items[0].String(), "*")))[0], "{")
	tk.OK(t, os.RemoveAll(r.dir("store", "journal")))
	r.forget("index.db")
	tk.Contains(t, string(r.want(200, "/v1/records").body), items[1].String())
	r.want(502, items[0].download())
	for _, job := range []string{"verify", "gc"} {
		_, err := r.try(job, wire.Job{})
		tk.Is(t, err, artifact.ErrCorrupt, "backup")
	}
}

func TestAWriterOutlivesACollectorThatHasAlreadyDecided(t *testing.T) {
	r := start(t, nil)
	old := r.releases("a", 1)[0]
	reused := r.publish("v2.0.0/a", old.content)
	var once sync.Once
	r.fault.Store(new(func(call store.Call, do func() error) error {
		if call.Op == "delete" && strings.Contains(call.Key, "content/") {
			once.Do(func() { r.do("GET", reused.resolve(), nil) }) // after the second look, before the removal
		}
		return do()
	}))
	r.job("gc", "keep-last", "0", "keep-used", "0s")
	r.hub.Delete(reused.Name)
	r.forget()
	tk.Equal(t, "the mark on a fresh gzip",
		r.serves(reused.download(), reused.original).header.Get(wire.HeaderRecompressed), "")
}

func TestDamageIsFoundAndHealed(t *testing.T) {
	r := start(t, nil)
	items := r.releases("a", 3)
	flipByte(t, r.objects(items[0], "original")[0])
	r.serves(items[0].download(), items[0].original)
	tk.Contains(t, r.metrics(), "planton_mirror_damaged_objects_total 1")

	r.job("compact", "drop-originals", "true")
	flipByte(t, r.objects(items[0], "zstd")[0])
	flipByte(t, r.objects(items[1], "delta")[0])
	tk.OK(t, os.Remove(r.objects(items[2], "delta")[0]))
	r.stop()
	tk.WriteFile(t, r.dir("index.db"), tk.Data(1, 50_000))
	r.open()
	r.forget()
	_, err := r.try("verify", wire.Job{})
	tk.Is(t, err, artifact.ErrCorrupt, "zstd", "delta", "missing")
	tk.Equal(t, "repaired", tk.Must(r.try("verify", wire.Job{Repair: true})).Totals["repaired"].Count, 3)
	r.job("verify")
	for _, i := range items {
		r.serves(i.byDigest(), i.content)
	}
}

func TestSync(t *testing.T) {
	r := start(t, nil)
	for n := range 1000 {
		r.publish(fmt.Sprintf("v1.0.0/c%d", n), []byte{0x80, byte(n), byte(n >> 8)})
	}
	r.publish("v1.0.0-pulumi.c1.20260101.0/c1", tk.Data(1, 10)) // cut later, and not a full release
	sync := func() map[string]wire.Tally {
		return tk.Must(r.try("sync",
			wire.Job{Select: []wire.Selection{{Components: []string{"c99*"},
				Platforms: []string{"linux/amd64"}}}})).Totals
	}
	tk.Equal(t, "fetched from the last page", sync()["fetched"].Count, 11)
	r.hub.Delete(tk.Name(source.Default + "/v1.0.0/pulumi-c1_linux_amd64.gz"))
	r.publish("v1.0.0/c99late", tk.Data(2, 10))
	replaced := r.publish("v1.0.0/c999", tk.Data(3, 10))
	totals := sync()
	tk.Equal(t, "late, replaced, held",
		fmt.Sprint(totals["fetched"].Count, totals["changed"].Count, totals["held"].Count), "1 1 10")
	r.want(404, replaced.byDigest())
	tk.Equal(t, "held on a third run", sync()["held"].Count, 12)
}

func TestAChildMirrorFillsByDelta(t *testing.T) {
	parent := start(t, nil)
	items := parent.releases("a", 2)
	child := start(t, nil, "parent", parent.front.URL)
	child.want(200, items[0].resolve())
	before := child.originBytes()
	child.want(200, items[1].resolve())
	if before <= 10_000 {
		t.Errorf("the first release: got %v bytes, want a whole file of over 10,000", before)
	}
	if cost := child.originBytes() - before; cost >= 1000 {
		t.Errorf("the second release: got %v bytes, want a delta of under 1,000", cost)
	}
	child.serves(items[1].byDigest(), items[1].content)
	child.serves(items[1].download(), items[1].original)
	child.want(404, "/plantonhq/x/releases/download/v1/none.gz")
}

// TestEveryStoreCallMayFail fails the Nth call of an operation, for every N, both
// before it takes effect and after. What was acknowledged must then be whole.
func TestEveryStoreCallMayFail(t *testing.T) {
	tk.Slow(t, "it runs each operation once for each of its store calls")
	for _, operation := range []string{"ingest", "publish", "import", "compact", "gc"} {
		for _, applied := range []bool{false, true} {
			t.Run(fmt.Sprint(operation, "/applied=", applied), func(t *testing.T) {
				t.Parallel()
				for n := 1; ; n++ {
					reached := false // it stays so if the step fails or is filtered out, which ends the sweep
					passed := t.Run(strconv.Itoa(n), func(t *testing.T) { reached = failNth(t, operation, n, applied) })
					if !passed || !reached {
						return
					}
				}
			})
		}
	}
}

func failNth(t *testing.T, operation string, n int, applied bool) (reached bool) {
	r := start(t, nil, "hosted", "acme/own", "trust-key", "../testdata/v1/bundle.pub", "policy-refresh", "5m")
	base := tk.Data(1, 4000)
	kept, next := r.held("v1.0.0/a", base), r.publish("v1.0.1/a", tk.Edited(base, 1))
	acknowledged := []item{kept}
	if operation == "compact" || operation == "gc" {
		r.want(200, next.resolve())
		acknowledged = append(acknowledged, next)
		if operation == "gc" {
			acknowledged = acknowledged[1:]
		}
	}
	r.idle()
	run := func() bool {
		switch operation {
		case "ingest":
			return r.do("GET", next.resolve(), nil).status == 200
		case "publish":
			return r.do("PUT", "/v1/records/acme/own/v1/pulumi-a.gz", next.original,
				bearer(adminToken)...).status == 200
		case "import":
			return r.do("POST", "/v1/admin/import", tk.Must(os.ReadFile("../testdata/v1/bundle.tar")),
				bearer(adminToken)...).status == 200
		}
		_, err := r.try(operation, wire.Job{Settings: map[string]string{"grace": "0s", "drop-originals": "true",
			"keep-last": "1", "keep-used": "0s"}})
		return err == nil
	}
	var calls atomic.Int64
	r.fault.Store(new(func(_ store.Call, do func() error) error {
		if calls.Add(1) != int64(n) {
			return do()
		} else if applied {
			_ = do()
		}
		return fault.Unavailable("injected")
	}))
	succeeded := run()
	r.idle()
	reached = calls.Load() >= int64(n)
	r.fault.Store(nil)
	r.job("verify")
	if !succeeded && !run() {
		t.Fatal("the operation failed again with no fault")
	}
	if operation == "ingest" || operation == "publish" {
		acknowledged = append(acknowledged, next)
	}
	r.config.Settings["offline"] = "true" // so that the origin cannot hide a loss
	r.forget("index.db")
	r.job("verify")
	for _, i := range acknowledged {
		r.serves(i.byDigest(), i.content)
	}
	switch operation {
	case "publish":
		r.serves(source.DownloadPath(tk.Name("acme/own/v1/pulumi-a.gz")), next.original)
	case "import":
		r.servesAllOf("../testdata/v1/bundle.tar")
	}
	return reached
}

// servesAllOf checks that each name in a bundle gives its content.
func (r *rig) servesAllOf(path string) {
	r.Helper()
	records := tk.Must(bundle.ReadInventory(path)).Records
	if len(records) == 0 {
		r.Fatalf("%s has no names", path)
	}
	for _, record := range records {
		got := r.want(200, source.DownloadPath(record.Name))
		tk.OK(r, verify.GunzipContent(io.Discard, bytes.NewReader(got.body), record.Content))
	}
}
