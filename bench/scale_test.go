//go:build linux

package bench

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// BenchmarkScale starts a mirror on a large disk store: first with no index, and then with the one that it made.
func BenchmarkScale(b *testing.B) {
	c := load(b)
	nginx, dir, written := c.nginx(), b.TempDir(), 0
	tk.Build(b, "cmd/planton-mirror", "") // or the first start would count the build
	for _, total := range []int{100_000, 1_000_000} {
		var last artifact.Name
		for ; written < total; written++ {
			r := nthRecord(written)
			writeRecord(b, dir, r)
			last = r.Name
		}
		resolve := "/v1/resolve/" + remote.NamePath(last)
		os.Remove(filepath.Join(dir, "index.db"))

		began := time.Now()
		s := c.mirror("--data-dir", dir)
		get(s.url + resolve)
		fmt.Printf("%d records, no index: first answer after %s", total, time.Since(began).Round(time.Millisecond))
		s.awaitIndex()
		cpu, peak := s.usage()
		fmt.Printf(", whole after %s, with %s of CPU, %.0f MB read from the disk and a peak of %d MB\n",
			time.Since(began).Round(time.Second), cpu, s.readFromDisk()/1e6, peak)
		s.stop(b)

		began = time.Now()
		s = c.mirror("--data-dir", dir)
		get(s.url + resolve)
		fmt.Printf("%d records: first answer after %s", total, time.Since(began).Round(time.Millisecond))
		s.awaitIndex()
		fmt.Printf(", resolve at %.2f of nginx", s.wrk(b, resolve, 64).perSecond/nginx.wrk(b, "/small", 64).perSecond)
		for _, page := range []string{"/", "/browse?q=c15", "/v1/records?tag=v1.0.7&source=" + source.Default} {
			fmt.Printf(", %.12s %s", page, median(3, func() time.Duration {
				first, _ := get(s.url + page)
				return first
			}))
		}
		fmt.Println()
		s.stop(b)
	}
}

func nthRecord(n int) artifact.Record {
	const perRelease = 1600
	name := fmt.Sprintf("%s/v1.0.%d/pulumi-c%d_linux_amd64.gz", source.Default, n/perRelease, n%perRelease)
	blob := verify.Bytes([]byte(strconv.Itoa(n)))
	return artifact.Record{Name: tk.Name(name), Content: blob, Original: blob, FirstSeen: time.Now()}
}

// writeRecord puts a record straight into a disk store, in its documented format.
func writeRecord(b *testing.B, dataDir string, r artifact.Record) {
	file := wire.Stamp(r.FirstSeen) + "-" + r.Original.Digest.Hex() + ".json"
	tk.WriteFile(b, filepath.Join(dataDir, "store/records", r.Name.String(), file), tk.Must(json.Marshal(r)))
}

// awaitIndex returns once a mirror answers listings.
func (s server) awaitIndex() {
	for {
		resp := tk.Must(http.Get(s.url + "/v1/records?limit=1"))
		resp.Body.Close()
		if resp.StatusCode == http.StatusOK {
			return
		}
		time.Sleep(100 * time.Millisecond)
	}
}

// readFromDisk returns the bytes that a server has read which the kernel did not have in memory.
func (s server) readFromDisk() float64 {
	counts := tk.Must(os.ReadFile(fmt.Sprintf("/proc/%d/io", s.cmd.Process.Pid)))
	return number(`read_bytes: (\d+)`, string(counts))
}
