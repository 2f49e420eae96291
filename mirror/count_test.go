package mirror

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"sync/atomic"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// counted waits until replicas have together counted these downloads. A count may follow a download's last byte.
func counted(hits, misses int64, replicas ...*rig) {
	t := replicas[0]
	t.Helper()
	sums := func() (h, m int64) {
		for _, r := range replicas {
			h += r.server.parts.metrics.Hits.Load()
			m += r.server.parts.metrics.Misses.Load()
		}
		return h, m
	}
	tk.Eventually(t, "the downloads are counted", func() bool {
		h, m := sums()
		return h+m >= hits+misses
	})
	h, m := sums()
	tk.Equal(t, "hits and misses", fmt.Sprint(h, m), fmt.Sprint(hits, misses))
}

func TestOnlyBytesThatAreSentCountAsADownload(t *testing.T) {
	r := start(t, nil)
	i := r.publish("v1.0.0/a", tk.Data(1, 100_000))
	r.serves(i.download(), i.original)
	counted(0, 1, r)

	r.want(404, source.DownloadPath(tk.Name(source.Default+"/v1.0.0/mistyped")))
	r.want(200, i.resolve())
	etag := r.do("HEAD", i.download(), nil).header.Get("ETag")
	r.want(304, i.download(), "If-None-Match", etag)
	r.want(206, i.download(), "Range", "bytes=0-0")
	r.want(200, i.byDigest(), "Cache-Control", "no-cache")
	r.want(200, i.byDigest(), wire.HeaderCount, wire.CountNone)
	counted(0, 1, r)

	r.want(206, i.download(), "Range", "bytes=0-999")
	r.want(206, i.download(), "Range", "bytes=1000-")
	counted(1, 1, r)
}

func TestAClientThatSaysNothingOfItsWaitStillCountsAsAMiss(t *testing.T) {
	r := start(t, nil)
	i := r.publish("v1.0.0/a", tk.Data(1, 100_000))
	release := make(chan struct{})
	r.hub.Intercept(func(http.ResponseWriter, *http.Request, artifact.Name, []byte) bool {
		<-release
		return false
	})
	for range 3 {
		r.want(202, i.resolve()+"?wait=1ms")
	}
	close(release)
	tk.Eventually(t, "the fill ends", func() bool { return r.server.parts.ingest.Filling() == 0 })
	for range 2 {
		r.want(200, i.resolve())
		r.serves(i.byDigest(), i.content)
	}
	counted(1, 1, r)
}

func TestWhatWasCollectedIsAMissAgain(t *testing.T) {
	r := start(t, nil)
	i := r.publish("v1.0.0/a", tk.Data(1, 1000))
	r.serves(i.download(), i.original)
	r.idle()
	for _, object := range r.objects(i, "") {
		tk.OK(t, os.Remove(object))
	}
	r.forget()
	r.serves(i.download(), i.original)
	counted(0, 1, r)
}

func TestARedirectIsADownload(t *testing.T) {
	r := start(t, nil, append(onS3(t), "redirect-downloads", "true")...)
	i := r.held("v1.0.0/a", tk.Data(1, 1000))
	for range 2 {
		r.serves(i.download(), i.original)
		r.want(206, i.download(), "Range", "bytes=100-")
	}
	counted(1, 1, r)
}

func TestADownloadThatIsSpreadOverReplicasCountsOnce(t *testing.T) {
	bucket := append(onS3(t), "allow", "acme/*")
	a := start(t, nil, bucket...)
	b := start(t, a.hub, bucket...)
	var requests atomic.Int64
	balancer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		[]*rig{a, b}[requests.Add(1)%2].server.ServeHTTP(w, req)
	}))
	defer balancer.Close()
	client := &httpget.Client{Transport: plainClient.Transport}
	mirror := tk.Must(remote.New([]string{balancer.URL}, client, func(context.Context) string { return "" }))
	archive := fakehub.ToolArchive(1)
	a.hub.Put(archive.Name, archive.Data)

	for hits := range int64(3) {
		ctx := remote.OneDownload(t.Context(), archive.Name)
		record := tk.Must(mirror.ResolveFiles(ctx, archive.Name, false))
		for _, file := range archive.Tree().Files() {
			path := remote.ItemPath(wire.Item{Record: record, File: file}, "")
			tk.OK(t, mirror.Stream(ctx, path, "", func(body *httpget.Body) error {
				_, err := io.Copy(io.Discard, body)
				return err
			}))
		}
		counted(hits, 1, a, b)
	}
}

func TestAChildIsOneClientOfItsParent(t *testing.T) {
	parent, child := family(t, fakehub.ToolArchive(1), fakehub.ToolArchive(2))
	child.holdArchives(fakehub.ToolArchive(2)) // as its files
	counted(2, 0, parent)
	counted(0, 0, child)
}

func TestAChartCountsLikeAnyAsset(t *testing.T) {
	r, web := startWithCharts(t)
	chart := web.PutChart(chartRepository, appChart)
	web.Put(latestURL, []byte("kind: Moving"))
	for range 2 {
		r.want(200, source.DownloadPath(r.ask(chart).Record.Name), bearer(adminToken)...)
		r.want(200, source.DownloadPath(r.ask(requestFor(latestURL)).Record.Name), bearer(adminToken)...)
	}
	counted(2, 2, r)
}

func (r *rig) storeBytes() (size string) {
	tk.Eventually(r, "the store is measured", func() bool {
		size = regexp.MustCompile(`(?m)^planton_mirror_store_bytes .*`).FindString(r.metrics())
		return size != ""
	})
	return size
}

func TestTheStoresSizeSurvivesARepairAndARestart(t *testing.T) {
	r := start(t, nil, "allow", "acme/*")
	i := r.held("acme/tools/v1.0.0/notes.txt", tk.Data(1, 1000))
	want := fmt.Sprint("planton_mirror_store_bytes ", len(i.original))
	tk.Equal(t, "the size", r.storeBytes(), want)

	flipByte(t, r.storedFiles()[0])
	tk.Must(r.try("verify", wire.Job{Repair: true}))
	tk.Equal(t, "the size after a repair", r.storeBytes(), want)

	r.serves(i.download(), i.original)
	counted(0, 1, r)
	r.restart()
	history := r.server.parts.metrics.History()
	for _, sample := range history[1:] {
		tk.Equal(t, "the size in the chart", sample.StoreBytes, int64(len(i.original)))
	}
	tk.Equal(t, "misses in the chart", history[len(history)-1].Misses, 1)
}
