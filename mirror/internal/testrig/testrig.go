// Package testrig puts the mirror's inner parts together for their own tests,
// on a temporary disk and in front of a stand-in for GitHub. It starts no timers.
package testrig

import (
	"bytes"
	"context"
	"log/slog"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/index"
	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/config/serverconfig"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/origin"
	"github.com/planton-mirror/planton-mirror/mirror/internal/activity"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/catalog"
	"github.com/planton-mirror/planton-mirror/mirror/internal/derive"
	"github.com/planton-mirror/planton-mirror/mirror/internal/filecache"
	"github.com/planton-mirror/planton-mirror/mirror/internal/ingest"
	"github.com/planton-mirror/planton-mirror/mirror/internal/metrics"
	"github.com/planton-mirror/planton-mirror/mirror/internal/policy"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
	"github.com/planton-mirror/planton-mirror/mirror/internal/trees"
	"github.com/planton-mirror/planton-mirror/mirror/internal/work"
)

// AdminToken is the rig's admin-token.
const AdminToken = "admin-secret"

// Rig is the parts of one mirror.
type Rig struct {
	T        *testing.T
	Hub      *fakehub.Hub
	Hosts    *fakehub.Downloads
	Registry *fakehub.Registry
	Clock    *clock.Clock

	Config   *serverconfig.Config
	Live     *serverconfig.Live
	Group    *work.Group
	Metrics  *metrics.Metrics
	Blobs    *blobs.Blobs
	Trees    *trees.Trees
	Activity *activity.Log
	Catalog  *catalog.Catalog
	Policy   *policy.Policy
	Derive   *derive.Deriver
	Ingest   *ingest.Ingest
	Log      *slog.Logger
	// Logged is what Log has written.
	Logged *tk.Log
}

// New returns an empty mirror. config is the text of its configuration file.
func New(t *testing.T, config string) *Rig {
	t.Helper()
	r := &Rig{T: t, Hub: fakehub.New(), Hosts: fakehub.NewDownloads(), Clock: &clock.Clock{}, Logged: &tk.Log{}}
	r.Registry = fakehub.NewRegistry()
	t.Cleanup(r.Registry.Close)
	t.Cleanup(r.Hub.Close)
	t.Cleanup(r.Hosts.Close)
	r.Log = slog.New(slog.NewTextHandler(r.Logged, nil))
	r.Metrics = metrics.New()
	r.configure(config)
	r.openStorage()
	r.Policy = &policy.Policy{Config: r.Live, Catalog: r.Catalog}
	r.openIngest()
	return r
}

func (r *Rig) configure(config string) {
	dir := r.T.TempDir()
	file := ""
	if config != "" {
		file = tk.WriteFile(r.T, filepath.Join(dir, "config.yaml"), config)
	}
	settings := map[string]string{"data-dir": dir, "admin-token": AdminToken, "registry-url": r.Registry.URL}
	r.Config = tk.Must(serverconfig.Load(file, settings))
	r.Live = serverconfig.NewLive(r.Config)
}

func (r *Rig) openStorage() {
	dir := r.Config.DataDir
	ix := tk.Must(index.Open(filepath.Join(dir, "index.db")))
	r.Group = work.NewGroup()
	r.T.Cleanup(func() {
		r.Group.Close()
		tk.OK(r.T, ix.Close())
	})

	disks := filecache.Disks{}
	checker := filecache.NewChecker()
	folder := tk.Must(store.NewDisk(filepath.Join(dir, "store")))
	r.Blobs = &blobs.Blobs{
		Store:    folder,
		Path:     folder.Path,
		Disk:     tk.Must(disks.Of(dir)),
		Cache:    tk.Must(disks.Open(filepath.Join(dir, "cache"), 64<<20, checker)),
		Checker:  checker,
		Group:    r.Group,
		OnDamage: func(blobs.Object) {},
	}
	r.Activity = activity.New(folder, nil)
	r.Catalog = tk.Must(catalog.Open(r.T.Context(), catalog.Options{
		Store:    folder,
		StoreID:  tk.Must(store.Prepare(r.T.Context(), folder)),
		Index:    ix,
		Group:    r.Group,
		Log:      r.Log,
		MaxStale: r.Config.PolicyMaxStale.Value(),
	}))
	tk.OK(r.T, r.Catalog.Rescan(r.T.Context()))
	r.Trees = trees.New(r.Blobs)
	r.Derive = derive.New(derive.Options{
		Blobs:        r.Blobs,
		Trees:        r.Trees,
		MaxDeltaSize: int64(r.Config.MaxDeltaSize),
		MaxZstdSize:  int64(r.Config.MaxZstdSize),
		Deltas:       tk.Must(disks.Open(filepath.Join(dir, "deltas"), 64<<20, checker)),
		Catalog:      r.Catalog,
		Group:        r.Group,
		Metrics:      r.Metrics,
		Log:          r.Log,
	})
}

func (r *Rig) openIngest() {
	transport := &http.Transport{}
	r.T.Cleanup(transport.CloseIdleConnections)
	client := &httpget.Client{Transport: transport}
	var parent *remote.Mirror
	if len(r.Config.Parent) > 0 {
		token := func(context.Context) string { return r.Config.ParentToken }
		parent = tk.Must(remote.New(r.Config.Parent, client, token))
	}
	r.Ingest = ingest.New(ingest.Options{
		Catalog:  r.Catalog,
		Blobs:    r.Blobs,
		Trees:    r.Trees,
		Policy:   r.Policy,
		Group:    r.Group,
		Metrics:  r.Metrics,
		Activity: r.Activity,
		Log:      r.Log,
		Origins: origin.New(origin.Options{
			HTTP:          client,
			GitHubURL:     r.Hub.URL,
			GitHubToken:   r.Config.GitHubToken,
			Clock:         r.Clock,
			DownloadsURLs: []string{r.Hosts.URL},
			Registries:    tk.Must(r.Config.AllRegistries()),
		}),
		Parent:         parent,
		ParentHasToken: r.Config.ParentToken != "",
		Clock:          r.Clock,
		Offline:        r.Config.Offline,
		Limits:         verify.Limits{Asset: int64(r.Config.MaxAssetSize), Content: int64(r.Config.MaxContentSize)},
		Neighbours:     r.Derive.Neighbours,
		Committed:      func(artifact.Record) {},
	})
}

// Hold commits bytes under a name, with no origin, and returns the record of those bytes.
func (r *Rig) Hold(name string, data []byte) artifact.Record {
	r.T.Helper()
	staged, err := r.Ingest.Stage(r.T.Context(), tk.Name(name), bytes.NewReader(data))
	tk.OK(r.T, err)
	defer staged.Discard()
	_, err = r.Ingest.Commit(r.T.Context(), staged, "test")
	tk.OK(r.T, err)
	return staged.Record
}

// Decide records a decision, unchecked.
func (r *Rig) Decide(e wire.Event) {
	r.T.Helper()
	_, err := r.Catalog.Decide(r.T.Context(), e)
	tk.OK(r.T, err)
}

// Audited returns the actions in the audit log, sorted and joined by spaces.
func (r *Rig) Audited() string {
	r.T.Helper()
	all := func(wire.Entry) bool { return true }
	entries, err := r.Activity.Search(r.T.Context(), time.Now().Add(-time.Hour), 100, all)
	tk.OK(r.T, err)
	var actions []string
	for _, e := range entries {
		actions = append(actions, e.Action)
	}
	slices.Sort(actions)
	return strings.Join(actions, " ")
}
