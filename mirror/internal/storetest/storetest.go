// Package storetest gives tests the storage core on a disk store in a temporary
// folder, with a clock that they can advance and calls that they can watch or fail.
package storetest

import (
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/index"
	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/mirror/internal/activity"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/catalog"
	"github.com/planton-mirror/planton-mirror/mirror/internal/filecache"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
	"github.com/planton-mirror/planton-mirror/mirror/internal/work"
)

const (
	// Day is the unit of most of the store's ages.
	Day = 24 * time.Hour
	// MaxStale is how long a Replica trusts its decisions.
	MaxStale = time.Hour

	cacheSize = 64 << 20
)

// ErrOutage is what a call that was told to fail returns.
var ErrOutage = fault.Unavailable("the store is away")

// Replica is one mirror's view of a store.
type Replica struct {
	// Clock is shared by the replicas of one store, and also dates the objects that they write.
	Clock    *clock.Clock
	Store    store.Store
	Index    *index.Index
	Group    *work.Group
	Blobs    *blobs.Blobs
	Catalog  *catalog.Catalog
	Activity *activity.Log

	t    testing.TB
	disk *store.Disk

	mu    sync.Mutex
	hook  func(store.Call, func() error) error
	calls []store.Call
}

// New returns the first replica of an empty store.
func New(t testing.TB) *Replica {
	return open(t, tk.Must(store.NewDisk(t.TempDir())), &clock.Clock{})
}

// Another returns a replica of the same store, with an empty index and an empty cache.
func (r *Replica) Another() *Replica { return open(r.t, r.disk, r.Clock) }

func open(t testing.TB, disk *store.Disk, now *clock.Clock) *Replica {
	dir := t.TempDir()
	r := &Replica{Clock: now, Group: work.NewGroup(), t: t, disk: disk}
	r.Store = store.Intercept(disk, r.perform)
	r.Index = tk.Must(index.Open(filepath.Join(dir, "index.db")))
	t.Cleanup(func() {
		r.Group.Close()
		r.Index.Close()
	})
	checker := filecache.NewChecker()
	r.Blobs = &blobs.Blobs{
		Store:    r.Store,
		Path:     disk.Path,
		Cache:    tk.Must(filecache.Disks{}.Open(filepath.Join(dir, "cache"), cacheSize, checker)),
		Checker:  checker,
		Group:    r.Group,
		OnDamage: func(blobs.Object) {},
		Clock:    now,
	}
	r.Activity = activity.New(r.Store, now)
	r.Catalog = tk.Must(catalog.Open(t.Context(), r.CatalogOptions()))
	return r
}

// CatalogOptions returns what the replica's catalog was opened with. Opening another with them is a restart.
func (r *Replica) CatalogOptions() catalog.Options {
	return catalog.Options{
		Store:    r.Store,
		StoreID:  "test",
		Index:    r.Index,
		Group:    r.Group,
		Log:      slog.New(slog.DiscardHandler),
		MaxStale: MaxStale,
		Clock:    r.Clock,
	}
}

// perform notes a call to the store, and passes it through the hook.
func (r *Replica) perform(call store.Call, do func() error) error {
	r.mu.Lock()
	r.calls = append(r.calls, call)
	hook := r.hook
	r.mu.Unlock()

	dated := func() error {
		if err := do(); err != nil || call.Op != "put" {
			return err
		}
		return os.Chtimes(r.disk.Path(call.Key), time.Time{}, r.Clock.Now())
	}
	if hook == nil {
		return dated()
	}
	return hook(call, dated)
}

// Intercept passes this replica's calls through hook, in the place of any earlier one. Nil ends that.
func (r *Replica) Intercept(hook func(call store.Call, do func() error) error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.hook = hook
}

// Fail has every call of one kind below prefix return ErrOutage.
func (r *Replica) Fail(op, prefix string) {
	r.Intercept(func(call store.Call, do func() error) error {
		if call.Op == op && strings.HasPrefix(call.Key, prefix) {
			return ErrOutage
		}
		return do()
	})
}

// Before runs fn once, just before the next call of one kind below prefix.
func (r *Replica) Before(op, prefix string, fn func()) {
	r.Intercept(func(call store.Call, do func() error) error {
		if call.Op == op && strings.HasPrefix(call.Key, prefix) {
			r.Intercept(nil)
			fn()
		}
		return do()
	})
}

// Calls runs fn, and returns its calls to the store, each as its kind and top folder: "put records, list records".
// If ops are given, it returns only calls of those kinds.
func (r *Replica) Calls(fn func(), ops ...string) string {
	r.mu.Lock()
	r.calls = nil
	r.mu.Unlock()
	fn()
	r.mu.Lock()
	defer r.mu.Unlock()
	var words []string
	for _, call := range r.calls {
		if len(ops) == 0 || slices.Contains(ops, call.Op) {
			folder, _, _ := strings.Cut(call.Key, "/")
			words = append(words, call.Op+" "+folder)
		}
	}
	return strings.Join(words, ", ")
}
