//go:build unix

package mirror

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/tests3"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// TestNothingLeaks repeats a day's work, with its faults, for PLANTON_TEST_SOAK or
// else for ten rounds. After each, the process must hold no more than it began with.
func TestNothingLeaks(t *testing.T) {
	tk.Slow(t, "it keeps up a load for seconds")
	length, _ := time.ParseDuration(os.Getenv("PLANTON_TEST_SOAK"))
	s3 := httptest.NewServer(tests3.Fake(t))
	t.Cleanup(s3.Close)
	// The cache is small, so that a file which is never released would soon fill it.
	r := start(t, nil, "store", "s3://"+tests3.Bucket, "s3-endpoint", s3.URL, "cache-size", "3MB", "hosted", "acme/own",
		"trust-key", "../testdata/v1/bundle.pub")
	descriptors := func() int { return len(tk.Must(os.ReadDir("/dev/fd"))) }
	leaks := func() error { return nil }
	last, rounds := r.held("v1.0.0/a", tk.Data(1, 200_000)), 0
	for began := time.Now(); rounds < 10 || time.Since(began) < length; rounds++ {
		last = r.round(last, rounds+1)
		r.idle()
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
			// Pooled connections end when their peer closes them. One whose body was never closed does not.
			s3.CloseClientConnections()
			r.hub.CloseConnections()
			r.front.CloseClientConnections()
			if err := leaks(); err == nil {
				break
			} else if time.Now().After(deadline) {
				t.Fatalf("after round %d: %v", rounds, err)
			}
		}
		if rounds == 0 {
			time.Sleep(200 * time.Millisecond)
			goroutines, open := goleak.IgnoreCurrent(), descriptors()
			leaks = func() error {
				temporary := tk.Must(filepath.Glob(r.dir("*", atomicfile.TempPrefix+"*")))
				if now := descriptors(); now > open || len(temporary) > 0 {
					return fmt.Errorf("%d descriptors, from %d; temporary files: %v", now, open, temporary)
				}
				return goleak.Find(goroutines)
			}
		}
		time.Sleep(length / 2000) // so that a long soak is not a count of records
	}
	t.Logf("%d rounds", rounds)
}

// round brings a new release, and has it asked for in good ways and bad.
func (r *rig) round(last item, n int) item {
	tag, random := fmt.Sprintf("v1.0.%d", n), rand.New(rand.NewPCG(uint64(n), 0))
	next, broken := r.publish(tag+"/a", tk.Edited(last.content, uint64(n))), r.publish(tag+"/broken", last.content)
	r.hub.Put(broken.Name, broken.original[:random.IntN(len(broken.original))])
	var cut atomic.Bool
	r.hub.Intercept(func(w http.ResponseWriter, _ *http.Request, name artifact.Name, data []byte) bool {
		if name != next.Name || cut.Swap(true) {
			return false
		}
		w.Header().Set("Content-Length", strconv.Itoa(len(data)))
		_, _ = w.Write(data[:len(data)/2])
		return true
	})
	leaver := tk.Must(plainClient.Get(r.front.URL + next.download()))
	tk.OK(r, leaver.Body.Close())
	r.serves(next.download(), next.original)
	r.want(206, next.download(), "Range", "bytes=5-9")
	r.want(200, next.byDigest(), "Accept-Encoding", "zstd", "Cache-Control", "no-cache")
	r.want(200, next.byDigest()+"/delta?patient=true&base="+last.digest().String(), bearer(adminToken)...)
	r.want(502, broken.resolve())
	r.want(404, next.download()+".none")
	r.want(200, "/component?source="+source.Default+"&name=a&tag="+tag)

	bundle := tk.Must(os.ReadFile("../testdata/v1/bundle.tar"))
	tk.Equal(r, "a cut upload", r.do("PUT", "/v1/records/acme/own/"+tag+"/pulumi-a.gz", next.original[:1000],
		bearer(adminToken)...).status, 502)
	tk.Equal(r, "a cut bundle",
		r.do("POST", "/v1/admin/import", bundle[:random.IntN(len(bundle))], bearer(adminToken)...).status, 502)
	if n%5 == 0 {
		r.idle()
		r.job("compact", "drop-originals", "true")
		r.job("gc", "keep-last", "3", "keep-used", "0s")
		r.job("verify")
	}
	return next
}
