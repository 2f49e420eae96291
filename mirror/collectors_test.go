package mirror

import (
	"io/fs"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
)

var collectAll = wire.Job{Settings: map[string]string{"grace": "0s", "keep-last": "0", "keep-used": "0s"}}

// threeReplicas returns two collectors and a writer on one bucket.
func threeReplicas(t *testing.T) (a, b, writer *rig) {
	settings := append(onS3(t), "hosted", "acme/own")
	a = start(t, nil, settings...)
	return a, start(t, a.hub, settings...), start(t, a.hub, settings...)
}

// stopAt runs task until its first store call of a kind, and holds it there. finish lets it run to its end.
func (r *rig) stopAt(op, prefix string, task func()) (finish func()) {
	r.Helper()
	reached, proceed, ended := make(chan struct{}), make(chan struct{}), make(chan struct{})
	hold := sync.OnceFunc(func() {
		close(reached)
		<-proceed
	})
	r.fault.Store(new(func(call store.Call, do func() error) error {
		if call.Op == op && strings.HasPrefix(call.Key, prefix) {
			hold()
		}
		return do()
	}))
	go func() {
		defer close(ended)
		task()
	}()
	finish = sync.OnceFunc(func() {
		close(proceed)
		<-ended
	})
	r.Cleanup(finish)
	select {
	case <-reached:
	case <-ended:
		r.Fatalf("the task ended with no %s of %s", op, prefix)
	}
	return finish
}

// stopBeforeDeleting holds a gc of everything after its second look.
func (r *rig) stopBeforeDeleting() (finish func()) {
	return r.stopAt("delete", "content/", func() {
		if _, err := r.try("gc", collectAll); err != nil {
			r.Errorf("gc: %v", err)
		}
	})
}

const ownFile = "/acme/own/releases/download/v1/notes.bin"

// heldFile has the mirror fetch a plain file, which has one object and nothing derived.
func (r *rig) heldFile() []byte {
	data := tk.Data(1, 5000)
	r.hub.Put(tk.Name("plantonhq/planton/v1.0.0/notes.bin"), data)
	r.serves("/plantonhq/planton/releases/download/v1.0.0/notes.bin", data)
	return data
}

func (r *rig) publishOwnFile(data []byte) {
	got := r.do("PUT", "/v1/records/acme/own/v1/notes.bin", data, bearer(adminToken)...)
	tk.Equal(r, "the status of the publish", got.status, 200)
}

// servesFromTheStore leaves neither a cache nor an origin to hide a loss.
func (r *rig) servesFromTheStore(path string, want []byte) {
	r.Helper()
	r.config.Settings["offline"] = "true"
	r.forget()
	r.serves(path, want)
}

func TestASecondCollectorSparesWhatWasPublishedAfterTheFirst(t *testing.T) {
	a, b, writer := threeReplicas(t)
	data := a.heldFile()
	finishB := b.stopBeforeDeleting()
	tk.Must(a.try("gc", collectAll))
	writer.publishOwnFile(data)
	finishB()
	writer.servesFromTheStore(ownFile, data)
}

func TestACollectorCannotLiftTheMarkThatAnotherActsOn(t *testing.T) {
	a, b, writer := threeReplicas(t)
	data := a.heldFile()
	finishPublish := writer.stopAt("put", "records/", func() { writer.publishOwnFile(data) })
	finishA := a.stopBeforeDeleting()
	// The record is written, and the writer has yet to look for marks.
	recorded, confirm := make(chan struct{}), make(chan struct{})
	writer.fault.Store(new(func(call store.Call, do func() error) error {
		if call.Op == "put" && strings.HasPrefix(call.Key, "journal/") {
			close(recorded)
			<-confirm
		}
		return do()
	}))
	go finishPublish()
	<-recorded
	_, err := b.try("gc", collectAll)
	close(confirm)
	tk.OK(t, err)
	finishPublish()
	finishA()
	writer.servesFromTheStore(ownFile, data)
}

func TestADeleteThatLandsAfterItsErrorLosesNothing(t *testing.T) {
	a, b, writer := threeReplicas(t)
	data := a.heldFile()
	late := make(chan struct{})
	var landing sync.WaitGroup
	a.fault.Store(new(func(call store.Call, do func() error) error {
		if call.Op != "delete" || !strings.HasPrefix(call.Key, "content/") {
			return do()
		}
		landing.Go(func() {
			<-late
			// The job's context has ended, so another replica stands in for the network.
			tk.OK(t, bucketOf(b).Delete(t.Context(), call.Key))
		})
		return fault.Unavailable("timed out")
	}))
	_, err := a.try("gc", collectAll)
	tk.Contains(t, err.Error(), "timed out")
	tk.Must(b.try("gc", collectAll))
	writer.publishOwnFile(data)
	close(late)
	landing.Wait()
	writer.servesFromTheStore(ownFile, data)
}

func bucketOf(r *rig) store.Store {
	settings := r.config.Settings
	bucket := tk.Must(store.NewS3(store.S3Config{
		URL: settings["store"], Endpoint: settings["s3-endpoint"], Transport: &http.Transport{}, Stall: time.Minute,
	}))
	r.Cleanup(func() { bucket.Close() })
	return bucket
}

func TestReleasedCollectorsSpareWhatWasPublishedBetweenThem(t *testing.T) {
	a, b, writer := threeReplicas(t)
	data := a.heldFile()
	finishB := b.stopBeforeDeleting()
	dropClaims(b)
	tk.Must(a.try("gc", collectAll))
	writer.publishOwnFile(data)
	finishB()
	writer.servesFromTheStore(ownFile, data)
}

// dropClaims leaves the bucket as the released collector would have it, which writes only marks.
func dropClaims(r *rig) {
	bucket := bucketOf(r)
	for _, key := range tk.Must(store.Keys(r.Context(), bucket, "claims/", "")) {
		tk.OK(r, bucket.Delete(r.Context(), key))
	}
}

func TestAMarkStaysForReleasedWritersWhileACollectorMayDelete(t *testing.T) {
	a, b, _ := threeReplicas(t)
	a.heldFile()
	marks := func() int { return len(tk.Must(store.Keys(t.Context(), bucketOf(a), "tombstones/", ""))) }
	finishB := b.stopBeforeDeleting()
	tk.Must(a.try("gc", collectAll))
	tk.Equal(t, "marks while one collector is at work", marks(), 1)
	finishB()
	tk.Equal(t, "marks after both", marks(), 0)
	tk.Equal(t, "claims after both", len(tk.Must(store.Keys(t.Context(), bucketOf(a), "claims/", ""))), 0)
}

func TestCompactionDoesNotBuildOnWhatACollectorIsDeleting(t *testing.T) {
	a, b, _ := threeReplicas(t)
	items := a.releases("a", 2)
	kept := items[1]
	a.decide(wire.Event{Kind: wire.Pin, Subject: kept.digest().String()})
	// The delta is made, but not yet stored, when gc condemns its base.
	finishCompact := b.stopAt("put", "content/", func() {
		_, _ = b.try("compact", wire.Job{Settings: map[string]string{"grace": "1h"}})
	})
	finishGC := a.stopBeforeDeleting()
	finishCompact()
	tk.Must(b.try("gc", collectAll)) // sees the delta, and so no longer condemns the base
	b.job("compact", "drop-originals", "true")
	finishGC()
	b.servesFromTheStore(kept.byDigest(), kept.content)
}

func TestANewNameForADeltaKeepsItsBaseFromACollector(t *testing.T) {
	a, _, writer := threeReplicas(t)
	items := a.releases("a", 2)
	a.job("compact", "drop-originals", "true")
	writer.forget("index.db")
	writer.want(200, items[1].resolve())
	twin := a.publish("v1.0.2/a", items[1].content)
	finishGC := a.stopBeforeDeleting()
	tk.Must(writer.try("sync", wire.Job{Select: []wire.Selection{{Tags: []string{twin.Tag()}}}}))
	writer.idle()
	tk.Equal(t, "downloads of the twin", a.hub.Downloads(twin.Name), 0)
	finishGC()
	writer.servesFromTheStore(twin.byDigest(), twin.content)
}

func TestADamagedClaimStopsNothing(t *testing.T) {
	r := start(t, nil)
	claim := tk.WriteFile(t, r.dir("store", "claims", "damaged"), "")
	i := r.held("v1/a", tk.Data(1, 1000))
	tk.Equal(t, "copies, since it may name any object", len(r.objects(i, "original")), 2)
	r.job("verify")

	tk.OK(t, os.Chtimes(claim, time.Time{}, time.Now().Add(-72*time.Hour)))
	r.job("gc")
	_, err := os.Stat(claim)
	tk.Is(t, err, fs.ErrNotExist)
}

func TestNewNamesForCompactedContentDoNotMultiplyIt(t *testing.T) {
	r := start(t, nil)
	base := r.held("v1.0.0/a", tk.Data(1, 200_000))
	next := r.held("v1.0.1/a", tk.Edited(base.content, 1))
	r.idle()
	r.job("compact", "grace", "1h", "drop-originals", "true")
	ofBase := len(r.objects(base, ""))
	var counts []int
	for _, tag := range []string{"v1.0.2", "v1.0.3", "v1.0.4"} {
		r.publish(tag+"/a", next.content)
		tk.Must(r.sync(wire.Selection{Tags: []string{tag}}))
		counts = append(counts, len(r.objects(next, "")))
	}
	tk.Equal(t, "objects of the base", len(r.objects(base, "")), ofBase)
	tk.Equal(t, "objects after the third name, against the first", counts[2], counts[0])
}
