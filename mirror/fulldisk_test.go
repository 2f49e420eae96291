package mirror

import (
	"bufio"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// smallDisk returns a file system of that many MiB.
func smallDisk(t *testing.T, mebibytes int) string {
	return tmpfs(t, fmt.Sprintf("size=%dm", mebibytes))
}

// tmpfs returns the root of a real file system with these mount options. It is mounted
// in a child's own namespace, so it goes with the child however the test ends.
func tmpfs(t *testing.T, options string) string {
	dir := t.TempDir()
	script := fmt.Sprintf(`mount -t tmpfs -o %s tmpfs "$0" && echo mounted && exec cat`, options)
	cmd := exec.Command(tk.Need(t, "unshare"), "--mount", "sh", "-c", script, dir)
	var complaint tk.Log
	cmd.Stderr = &complaint
	stdin, stdout := tk.Must(cmd.StdinPipe()), tk.Must(cmd.StdoutPipe())
	tk.OK(t, cmd.Start())
	end := sync.OnceFunc(func() {
		stdin.Close()
		_ = cmd.Wait() // a failure to mount is reported below
	})
	t.Cleanup(end)
	if _, err := bufio.NewReader(stdout).ReadString('\n'); err != nil {
		end()
		tk.Skip(t, "mounting a small tmpfs needs root: "+complaint.String())
	}
	return fmt.Sprintf("/proc/%d/root%s", cmd.Process.Pid, dir)
}

// takeAllSpace fills a disk as another program would, and returns the file.
func takeAllSpace(t *testing.T, disk string) string {
	f := tk.Must(os.CreateTemp(disk, "other"))
	defer f.Close()
	for block := make([]byte, 4096); ; {
		if _, err := f.Write(block); err != nil {
			return f.Name()
		}
	}
}

func (r *rig) plainFile(n, size int) item {
	data := tk.Data(uint64(n), size)
	i := item{tk.Name(fmt.Sprintf("%s/v1.0.0/f%d.bin", source.Default, n)), data, data}
	r.hub.Put(i.Name, data)
	return i
}

func (r *rig) plainFiles(count, size int) (items []item) {
	for n := range count {
		items = append(items, r.plainFile(n, size))
	}
	return items
}

// servesAll asks for all the paths at once.
func (r *rig) servesAll(items []item, path func(item) string, want func(item) []byte) {
	var asking sync.WaitGroup
	for _, i := range items {
		asking.Go(func() {
			got := r.do("GET", path(i), nil)
			if got.status != 200 || got.err != nil {
				r.Errorf("%s: status %d, want 200; error %v; body %.150q", i.Asset(), got.status, got.err, got.body)
				return
			}
			tk.Equal(r, i.Asset(), verify.Bytes(got.body), verify.Bytes(want(i)))
		})
	}
	asking.Wait()
}

func originalOf(i item) []byte { return i.original }
func contentOf(i item) []byte  { return i.content }

func (r *rig) cacheFiles() int { return len(tk.Must(filepath.Glob(r.dir("cache", "*@*")))) }

func TestTheCacheGivesWayToTheStore(t *testing.T) {
	disk := smallDisk(t, 16)
	r := start(t, nil, "data-dir", disk)
	var items []item
	for n := range 20 {
		items = append(items, r.held(fmt.Sprintf("v1/c%d", n), tk.Data(uint64(n), 800_000)))
		r.idle()
	}
	r.want(200, "/readyz")
	r.servesAll(items, item.byDigest, contentOf)
}

func TestAFullDiskStopsNeitherBlockNorGCNorARestart(t *testing.T) {
	for name, act := range map[string]func(*rig, item){
		"block": func(r *rig, i item) { r.decide(wire.Event{Kind: wire.Block, Subject: i.String(), Reason: "test"}) },
		"gc": func(r *rig, i item) {
			tk.Must(r.try("gc", collectAll))
			tk.Equal(r, "objects left", len(r.objects(i, "")), 0)
		},
		"restart": func(r *rig, i item) {
			r.stop()
			takeAllSpace(r.T, r.dir())
			r.open()
			r.serves(i.download(), i.original)
		},
	} {
		for _, size := range []int{100, 2_000_000} { // without and with a cache to give up
			t.Run(fmt.Sprint(name, "/", size), func(t *testing.T) {
				disk := smallDisk(t, 16)
				r := start(t, nil, "data-dir", disk)
				i := r.held("v1/a", tk.Data(1, size))
				r.idle()
				takeAllSpace(t, disk)
				act(r, i)
			})
		}
	}
}

func TestAStoreThatFillsItsDiskCanBeCollected(t *testing.T) {
	r := start(t, nil, "data-dir", smallDisk(t, 8))
	var refused item
	for n := 0; refused.content == nil; n++ {
		i := r.plainFile(n, 500_000)
		if r.do("GET", i.resolve(), nil).status != 200 {
			refused = i
		}
	}
	tk.Contains(t, string(r.want(503, "/readyz").body), "disk", "gc")
	tk.Must(r.try("gc", collectAll))
	r.want(200, "/readyz")
	r.serves(refused.download(), refused.original)
}

func TestReadinessFollowsFreeSpace(t *testing.T) {
	disk := smallDisk(t, 16)
	r := start(t, nil, append(onS3(t), "data-dir", disk)...)
	other := takeAllSpace(t, disk)
	tk.Contains(t, string(r.want(503, "/readyz").body), "disk")
	tk.OK(t, os.Remove(other))
	r.want(200, "/readyz")
}

func TestAnIdleMirrorGivesUpBothCaches(t *testing.T) {
	disk := smallDisk(t, 16)
	r := start(t, nil, "data-dir", disk)
	r.releases("a", 2)
	cached := func() int { return len(tk.Must(filepath.Glob(r.dir("*", "*@*")))) }
	tk.Equal(t, "two contents and a delta", cached(), 3)
	takeAllSpace(t, disk)
	tk.Eventually(t, "the caches are empty", func() bool { return cached() == 0 })
}

func TestMissesWaitTheirTurn(t *testing.T) {
	tk.Slow(t, "it fills a cache many times over")
	for name, settings := range map[string]func(*testing.T) []string{
		"small cache":     func(*testing.T) []string { return []string{"cache-size", "1MB"} },
		"small cache, S3": func(t *testing.T) []string { return append(onS3(t), "cache-size", "1MB") },
		"small disk, S3":  func(t *testing.T) []string { return append(onS3(t), "data-dir", smallDisk(t, 3)) },
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, nil, settings(t)...)
			r.hub.Intercept(fakehub.Slowly(100 * time.Millisecond))
			var items []item
			for n := range 32 {
				items = append(items, r.publish(fmt.Sprintf("v1/c%d", n), tk.Data(uint64(n), 200_000)))
			}
			r.servesAll(items, item.download, originalOf)
			r.idle()
			r.forget()
			r.servesAll(items, item.byDigest, contentOf)
		})
	}
}

func withNoLength(w http.ResponseWriter, _ *http.Request, _ artifact.Name, data []byte) bool {
	_ = http.NewResponseController(w).Flush()
	_, _ = w.Write(data) // the mirror reports a cut body
	return true
}

func TestMissesOfUnknownLengthWaitTheirTurn(t *testing.T) {
	r := start(t, nil, append(onS3(t), "cache-size", "1MB")...)
	r.hub.Intercept(withNoLength)
	r.servesAll(r.plainFiles(32, 400_000), item.download, originalOf)
}

// stalledClient takes nothing until it is told to.
type stalledClient struct {
	header  http.Header
	started func()
	resume  <-chan struct{}
}

func (c stalledClient) Header() http.Header { return c.header }
func (c stalledClient) WriteHeader(int)     {}
func (c stalledClient) Flush()              {}

func (c stalledClient) Write(p []byte) (int, error) {
	c.started()
	<-c.resume
	return len(p), nil
}

func TestAMissWaitsForStalledReaders(t *testing.T) {
	for _, held := range []bool{true, false} {
		t.Run(fmt.Sprint("held=", held), func(t *testing.T) {
			r := start(t, nil, append(onS3(t), "cache-size", "650KB")...)
			items := r.plainFiles(7, 100_000)
			resume := make(chan struct{})
			var reading sync.WaitGroup
			for _, i := range items[:6] {
				if held {
					r.want(200, i.resolve())
				}
				started := make(chan struct{})
				client := stalledClient{http.Header{}, sync.OnceFunc(func() { close(started) }), resume}
				request := tk.Must(http.NewRequest(http.MethodGet, i.download(), http.NoBody))
				reading.Go(func() { r.server.ServeHTTP(client, request) })
				<-started
				r.want(200, i.resolve())
			}
			answer := make(chan result, 1)
			go func() { answer <- r.do("GET", items[6].download(), nil) }()
			tk.Eventually(t, "the miss waits or ends", func() bool {
				return len(answer) > 0 || strings.Contains(r.metrics(), "planton_mirror_cache_waiting 1\n")
			})
			tk.Equal(t, "answers while the cache is pinned", len(answer), 0)
			close(resume)
			reading.Wait()
			tk.Equal(t, "the miss", verify.Bytes((<-answer).body), verify.Bytes(items[6].original))
		})
	}
}

func TestAnAssetLargerThanTheCacheIsServedBesideIt(t *testing.T) {
	tk.Slow(t, "it waits for room in the cache")
	r := start(t, nil, append(onS3(t), "cache-size", "500KB")...)
	for _, i := range r.plainFiles(3, 100_000) {
		r.serves(i.download(), i.original)
	}
	large := r.publish("v1/large", tk.Data(9, 3_000_000))
	r.serves(large.download(), large.original)
	r.serves(large.download(), large.original)
	r.serves(large.byDigest(), large.content)
	r.idle()
	tk.Equal(t, "downloads", r.hub.Downloads(large.Name), 1)
	tk.Eventually(t, "only the small files are cached", func() bool { return r.cacheFiles() == 3 })
}

func TestAnUploadLargerThanTheCacheIsStored(t *testing.T) {
	r := start(t, nil, "cache-size", "500KB", "hosted", "acme/own")
	data := tk.Data(1, 3_000_000)
	r.publishOwnFile(data)
	r.serves(ownFile, data)
}

func TestAChainIsRebuiltInACacheThatHoldsOneLink(t *testing.T) {
	tk.Slow(t, "it waits for room in the cache")
	r := start(t, nil, "cache-size", "200KB")
	items := r.releases("a", 2)
	r.job("compact", "drop-originals", "true")
	tk.Equal(t, "deltas", len(r.objects(items[1], "delta")), 1)
	r.servesFromTheStore(items[1].byDigest(), items[1].content)
}

func TestAnAssetLargerThanTheDiskIsRefusedAtOnce(t *testing.T) {
	r := start(t, nil, append(onS3(t), "data-dir", smallDisk(t, 4))...)
	small, large := r.plainFile(1, 100_000), r.plainFile(2, 5_000_000)
	r.serves(small.download(), small.original)
	tk.Contains(t, string(r.want(503, large.download()).body), "--data-dir")
	tk.Contains(t, r.metrics(), "planton_mirror_origin_bytes_total 100000\n")
	tk.Equal(t, "cached files", r.cacheFiles(), 1)
	tk.Equal(t, "temporary files", len(tk.Must(filepath.Glob(r.dir("cache", atomicfile.TempPrefix+"*")))), 0)
	r.want(200, "/readyz")
}
