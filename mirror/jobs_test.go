package mirror

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
)

func (r *rig) startJob(kind string, request wire.Job) string {
	order := wire.JobOrder{Kind: kind, Request: request}
	return tk.Must(remote.Post[wire.JobStatus](r.Context(), r.remote(), wire.JobsPath, order)).ID
}

func (r *rig) await(id string) wire.JobStatus {
	return tk.Must(r.remote().Follow(r.Context(), id, func(wire.JobStatus) {}, func(error) {}))
}

func (r *rig) jobs() []wire.JobStatus {
	return tk.Must(remote.Get[[]wire.JobStatus](r.Context(), r.remote(), wire.JobsPath))
}

// holdBack makes GitHub sit on a download until release is called, or its client leaves.
func (r *rig) holdBack(i item) (asked <-chan struct{}, release func()) {
	askedFor, released := make(chan struct{}), make(chan struct{})
	noteAsked := sync.OnceFunc(func() { close(askedFor) })
	r.hub.Intercept(func(_ http.ResponseWriter, req *http.Request, name artifact.Name, _ []byte) bool {
		if name == i.Name {
			noteAsked()
			select {
			case <-released:
			case <-req.Context().Done():
			}
		}
		return false
	})
	release = sync.OnceFunc(func() { close(released) })
	r.Cleanup(release)
	return askedFor, release
}

var syncFirst = wire.Job{Select: []wire.Selection{{Tags: []string{"v1.0.0"}}}}

func TestASyncGoesOnWhenItsConnectionIsCut(t *testing.T) {
	t.Parallel()
	r := start(t, nil)
	r.publish("v1.0.0/quick", tk.Data(1, 100))
	asked, release := r.holdBack(r.publish("v1.0.0/slow", tk.Data(2, 100)))
	connection, cut := context.WithCancel(t.Context())
	go func() {
		<-asked
		cut()
	}()
	_, err := remote.Post[wire.Report](connection, r.remote(), "/v1/admin/sync", syncFirst)
	tk.Is(t, err, context.Canceled)

	want := wire.Progress{Step: "fetching plantonhq/project-planton v1.0.0", Done: 1, Total: 2}
	tk.Eventually(t, "it shows its progress", func() bool { return r.jobs()[0].Progress == want })
	release()
	end := r.await(r.jobs()[0].ID)
	tk.Equal(t, "state", end.State, wire.JobSucceeded)
	tk.Equal(t, "fetched", end.Report.Totals["fetched"].Count, 2)
}

func TestASyncThatPreparesIsFinishedAfterARestart(t *testing.T) {
	t.Parallel()
	r := start(t, nil)
	content := tk.Data(1, 64<<10)
	r.publish("v1.0.0/a", content)
	asked, release := r.holdBack(r.publish("v1.1.0/b", tk.Data(2, 100)))
	next := r.publish("v1.1.0/a", tk.Edited(content, 1))
	id := r.startJob("sync", wire.Job{Select: []wire.Selection{{Last: 2, Prepare: true}}})
	<-asked
	r.stop()
	release()
	r.open()
	end := r.await(id)
	tk.OK(t, end.Err())
	tk.Equal(t, "resumed", end.Resumed, 1)
	tk.Equal(t, "zstd", len(r.objects(next, "zstd")), 1)
	tk.Equal(t, "deltas", len(tk.Must(filepath.Glob(r.dir("deltas", next.digest().Hex()+".*")))), 1)
}

func TestACancelledSyncStopsAndSaysSo(t *testing.T) {
	t.Parallel()
	r := start(t, nil)
	asked, _ := r.holdBack(r.publish("v1.0.0/slow", tk.Data(2, 100)))
	id := r.startJob("sync", syncFirst)
	<-asked
	tk.Must(remote.Post[wire.JobStatus](t.Context(), r.remote(), remote.JobPath(id)+"/cancel", struct{}{}))
	end := r.await(id)
	tk.Equal(t, "state", end.State, wire.JobCancelled)
	tk.Equal(t, "problems", len(end.Report.Problems), 0)
	tk.Contains(t, string(r.want(200, "/v1/admin/audit?action=cancel", bearer(adminToken)...).body), id)
}

func TestARestartDoesNotRepeatAScheduledSyncUnlessItsListIsNew(t *testing.T) {
	t.Parallel()
	hub := fakehub.New()
	t.Cleanup(hub.Close)
	hub.PutComponent("v1.0.0", "a", fakehub.Gzip(tk.Data(1, 100)))
	hub.PutComponent("v1.1.0", "a", fakehub.Gzip(tk.Data(2, 100)))
	r := start(t, hub, "file", "sync: [{tags: [v1.0.0]}]")
	tk.Eventually(t, "it has begun", func() bool { return len(r.jobs()) == 1 })
	tk.OK(t, r.await(r.jobs()[0].ID).Err())
	r.forget()
	tk.OK(t, r.await(r.startJob("verify", wire.Job{})).Err())

	tk.WriteFile(t, r.config.File, "sync: [{tags: [v1.1.0]}]")
	r.forget()
	tk.Eventually(t, "the new list has begun", func() bool { return r.jobs()[0].Kind == "sync" })
	tk.Equal(t, "jobs", len(r.jobs()), 3)
}

func TestWhatTheFleetUsesIsMadeReadyOnAnotherReplica(t *testing.T) {
	t.Parallel()
	bucket := onS3(t)
	first := start(t, nil, bucket...)
	content := tk.Data(1, 64<<10)
	first.held("v1.0.0/used", content)
	first.publish("v1.0.0/unused", tk.Data(2, 64<<10))
	next := first.publish("v1.1.0/used", tk.Edited(content, 1))
	first.publish("v1.1.0/unused", tk.Edited(tk.Data(2, 64<<10), 1))
	tk.Must(first.sync(wire.Selection{Last: 2}))
	first.idle()

	second := start(t, first.hub, bucket...)
	deltas := func(pattern string) int { return len(tk.Must(filepath.Glob(second.dir("deltas", pattern)))) }
	tk.Eventually(t, "it has the delta", func() bool { return deltas(next.digest().Hex()+".*") == 1 })
	second.idle()
	tk.Equal(t, "deltas", deltas("*.*"), 1)
}

// loseTheStoreAt has the store go away at the first write of an encoding, and come back after some probes.
func (r *rig) loseTheStoreAt(encoding string) {
	var isAway atomic.Bool
	var probes atomic.Int64
	goAway := sync.OnceFunc(func() { isAway.Store(true) })
	r.fault.Store(new(func(call store.Call, do func() error) error {
		if call.Op == "put" && strings.Contains(call.Key, "/"+encoding+".") {
			goAway()
		}
		if call.Key == "format.json" && probes.Add(1) > 4 {
			isAway.Store(false)
		}
		if isAway.Load() {
			return fault.Unavailable("the store is away")
		}
		return do()
	}))
}

func TestASyncWaitsOutAnOutageOfItsStore(t *testing.T) {
	t.Parallel()
	for verb, encoding := range map[string]string{"fetched": "original", "prepared": "zstd"} {
		r := start(t, nil)
		for i := range 10 {
			r.publish(fmt.Sprint("v1.0.0/kind", i), []byte{byte(i)})
		}
		r.loseTheStoreAt(encoding)
		report := tk.Must(r.sync(wire.Selection{Tags: []string{"v1.0.0"}, Prepare: verb == "prepared"}))
		tk.Equal(t, verb, report.Totals[verb].Count, 10)
		tk.Equal(t, "objects", len(tk.Must(filepath.Glob(r.dir("store", "content", "*", "*", encoding+".*")))), 10)
	}
}

func TestAnImportNeedsItsSenderOnlyUntilTheBundleHasArrived(t *testing.T) {
	t.Parallel()
	r := start(t, nil, "trust-key", "../testdata/v1/bundle.pub")
	answered := make(chan struct{})
	r.fault.Store(new(func(call store.Call, do func() error) error {
		if call.Op == "put" && strings.HasPrefix(call.Key, "content/") {
			<-answered
		}
		return do()
	}))
	sent := tk.Must(os.ReadFile("../testdata/v1/bundle.tar"))
	job, err := r.remote().Import(t.Context(), bytes.NewReader(sent), int64(len(sent)))
	close(answered)
	tk.OK(t, err)
	tk.OK(t, r.await(job.ID).Err())
	r.servesAllOf("../testdata/v1/bundle.tar")
}
