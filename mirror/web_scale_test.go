package mirror

import (
	"flag"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
)

var indexedReleases = flag.Int("releases", 1, "How many releases of upstream's size the pages are tried on.")

// indexRelease puts as many names in the index as a release of upstream's has, with no content behind them.
func (r *rig) indexRelease(tag string) {
	var records []artifact.Record
	add := func(module contract.Module) {
		name := tk.Must(artifact.NewName(contract.CurrentSource, tag, module.Asset()))
		blob := verify.Bytes([]byte(name.String()))
		records = append(records, artifact.Record{Name: name, Content: blob, Original: blob, FirstSeen: time.Now()})
	}
	for i := range 860 {
		kind := fmt.Sprintf("kubernetes%03d", i)
		add(contract.Module{Engine: contract.Terraform, Kind: kind})
		for _, on := range platform.All()[:5] {
			add(contract.Module{Engine: contract.Pulumi, Kind: kind, OS: on.OS, Arch: on.Arch})
		}
	}
	tk.OK(r, r.server.parts.index.Add(records...))
}

func TestNoPageAsksTheStoreForEachName(t *testing.T) {
	r := start(t, nil)
	for i := range *indexedReleases {
		r.indexRelease(fmt.Sprintf("v0.6.%d", i))
	}
	var calls atomic.Int64
	count := func(_ store.Call, do func() error) error {
		calls.Add(1)
		return do()
	}
	r.fault.Store(&count)
	const release = "source=plantonhq/planton&tag=v0.6.0"
	for path, want := range map[string]string{
		"/":                               "5,160",
		"/browse":                         "plantonhq/planton",
		"/connect":                        "planton fetch kubernetes000",
		"/browse?" + release + "&page=52": "5,101–5,160 of 5,160",
		"/browse?q=kubernetes":            "1–100 of",
		"/browse?q=kubernetes859+v0.6.0":  "6 found",
		"/browse?q=abcdef012345":          "Nothing matches",
		"/component?name=kubernetes123&" + release: "darwin/arm64",
	} {
		before, began := calls.Load(), time.Now()
		tk.Contains(t, string(r.want(200, path, bearer(adminToken)...).body), want)
		made := calls.Load() - before
		t.Logf("%s took %s and %d calls to the store", path, time.Since(began).Round(time.Millisecond), made)
		if made > 50 { // the background has some of its own
			t.Errorf("%s made %d calls to the store", path, made)
		}
	}
}

func TestALongListSaysThatItIsCut(t *testing.T) {
	r := start(t, nil)
	r.indexRelease("v0.6.0")
	r.indexRelease("v0.6.1")
	tk.Contains(t, string(r.want(200, "/browse?q=kubernetes").body), "10,320 found. Only the first 10,000 are listed")
	modules := string(r.want(200, "/browse?q=kubernetes&type=module").body)
	tk.Contains(t, modules, "1,720 found", "10,320", "8,600")
	tk.Lacks(t, modules, "Only the first")
}
