package mirror

import (
	"bytes"
	"fmt"
	"path/filepath"
	"sync/atomic"
	"testing"

	"aead.dev/minisign"

	"github.com/planton-mirror/planton-mirror/internal/admin/export"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/bundle"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
)

// A sweep starts hundreds of mirrors. These versions have only a file that changes and one that does not,
// and since their names say no version, nothing is packed for them.
var (
	plain1 = twoFilesOf(tools1, "acme/tools/v1.0.0/tool.tar.gz")
	plain2 = twoFilesOf(tools2, "acme/tools/v2.0.0/tool.tar.gz")
)

func twoFilesOf(a fakehub.Archive, name string) fakehub.Archive {
	return fakehub.NewArchive(name, map[string][]byte{"tool": a.Files["tool"], "LICENSE": a.Files["LICENSE"]})
}

// outside is a mirror with two versions of the tool, and the bundles that bring them: the second as its files.
type outside struct {
	*rig
	trustKey      string
	first, second []byte
}

func newOutside(t *testing.T) outside {
	o := outside{rig: startWithTools(t)}
	o.holdArchives(plain1, plain2)
	t.Setenv(bundle.PasswordVariable, "")
	site := filepath.Join(t.TempDir(), "site")
	tk.Must(bundle.GenerateKey(site))
	o.trustKey = site + ".pub"
	key := tk.Must(bundle.LoadPrivateKey(site + ".key"))
	o.first = o.exportTrees(key, plain1, "")
	o.second = o.exportTrees(key, plain2, tk.WriteFile(t, site+".tar", o.first))
	return o
}

func (r *rig) exportTrees(key minisign.PrivateKey, a fakehub.Archive, since string) []byte {
	exporter := export.Exporter{Mirror: r.remote(), Notice: func(string) {}}
	selection := wire.Selection{Source: a.Name.Source(), Tags: []string{a.Name.Tag()}}
	request := export.Request{Selection: selection, Since: since, Trees: true}
	plan, err := exporter.Plan(r.Context(), request, r.TempDir())
	tk.OK(r, err)
	defer plan.Close()
	var file bytes.Buffer
	tk.OK(r, bundle.Write(&file, plan.Inventory, plan.SBOM, key, plan.Open))
	return file.Bytes()
}

func (r *rig) importBundle(file []byte) result {
	return r.do("POST", "/v1/admin/import", file, bearer(adminToken)...)
}

// inside returns an offline mirror that has imported the first bundle.
func (o outside) inside(t *testing.T, settings ...string) *rig {
	r := startWithTools(t, append(settings, "offline", "true", "trust-key", o.trustKey)...)
	tk.Equal(t, "the status of the first import", r.importBundle(o.first).status, 200)
	r.idle()
	return r
}

// treeOperation prepares a mirror, and returns what brings it the second version or must leave it that.
type treeOperation func(*testing.T, outside) (r *rig, run func() (succeeded bool))

var treeOperations = map[string]treeOperation{
	"unpack": func(t *testing.T, _ outside) (*rig, func() bool) {
		r := startWithTools(t)
		r.holdArchives(plain2)
		return r, func() bool { return r.do("GET", fileRoute(plain2, "LICENSE")+remote.AskPacked, nil).status == 200 }
	},
	"child": func(t *testing.T, o outside) (*rig, func() bool) {
		r := startWithTools(t, "parent", o.front.URL)
		r.holdArchives(plain1)
		return r, func() bool { return r.do("GET", resolveAsFiles(plain2), nil).status == 200 }
	},
	"import": func(t *testing.T, o outside) (*rig, func() bool) {
		r := o.inside(t)
		return r, func() bool { return r.importBundle(o.second).status == 200 }
	},
	"gc": func(t *testing.T, o outside) (*rig, func() bool) {
		r := startWithTools(t, "parent", o.front.URL)
		r.holdArchives(plain1, plain2)
		keepLast := wire.Job{Settings: map[string]string{"grace": "0s", "keep-last": "1", "keep-used": "0s"}}
		return r, func() bool {
			_, err := r.try("gc", keepLast)
			return err == nil
		}
	},
}

// storeFault intercepts a store's calls, and goes wrong at the nth that it counts.
type storeFault func(n int64, counted *atomic.Int64, call store.Call, do func() error) error

var errInjected = fault.Unavailable("injected")

// failOnce fails one call after it has taken effect.
func failOnce(n int64, counted *atomic.Int64, _ store.Call, do func() error) error {
	err := do()
	if counted.Add(1) == n {
		return errInjected
	}
	return err
}

// crash lets nothing reach the store from one write on. A crash at a read would leave the same as at the next write.
func crash(n int64, counted *atomic.Int64, call store.Call, do func() error) error {
	if call.Op == "put" || call.Op == "delete" {
		counted.Add(1)
	}
	if counted.Load() >= n {
		return errInjected
	}
	return do()
}

// TestEveryStoreCallForTreesMayFail is TestEveryStoreCallMayFail for archives and their files.
func TestEveryStoreCallForTreesMayFail(t *testing.T) {
	tk.Slow(t, "it runs each operation once for each of its store calls")
	o := newOutside(t)
	for name, operation := range treeOperations {
		for kind, inject := range map[string]storeFault{"failure": failOnce, "crash": crash} {
			t.Run(name+"/"+kind, func(t *testing.T) {
				t.Parallel()
				for n := int64(1); ; n++ {
					reached := false // it stays so if the step fails or is filtered out, which ends the sweep
					passed := t.Run(fmt.Sprint(n), func(t *testing.T) {
						r, run := operation(t, o)
						reached = r.survives(run, n, inject)
					})
					if !passed || !reached {
						return
					}
				}
			})
		}
	}
}

// survives injects a fault at the nth call, and reports whether there were that many.
func (r *rig) survives(run func() bool, n int64, inject storeFault) (reached bool) {
	var calls atomic.Int64
	r.fault.Store(new(func(call store.Call, do func() error) error { return inject(n, &calls, call, do) }))
	succeeded := run()
	r.idle()
	reached = calls.Load() >= n
	r.fault.Store(nil)

	r.job("verify")
	if !succeeded && !run() {
		r.Fatal("the operation failed again with no fault")
	}
	r.servesFilesFromTheStore(plain2)
	return reached
}

// TestGCMayRunAtAnyMomentOfATreesImport has another replica collect all that it may, before each write of an import.
// The import's files are there already, and belong to a version that nothing keeps.
func TestGCMayRunAtAnyMomentOfATreesImport(t *testing.T) {
	tk.Slow(t, "it runs an import once for each of its writes")
	o := newOutside(t)
	for n, reached := int64(1), true; reached && !t.Failed(); n++ {
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			bucket := onS3(t)
			r := o.inside(t, bucket...)
			collector := startWithTools(t, bucket...)
			collector.holdArchives(twoFilesOf(tools2, "acme/old/v1.0.0/old-v1.0.0.zip"))
			var writes atomic.Int64
			r.fault.Store(new(func(call store.Call, do func() error) error {
				if call.Op == "put" && writes.Add(1) == n {
					tk.Must(collector.try("gc", collectAll))
				}
				return do()
			}))
			got := r.importBundle(o.second)
			r.idle()
			r.fault.Store(nil)
			reached = writes.Load() >= n
			if got.status != 200 {
				tk.Contains(t, string(got.body), "collected", "again")
				tk.Equal(t, "the status of a second try", r.importBundle(o.second).status, 200)
			}
			r.servesFilesFromTheStore(plain2)
		})
	}
}
