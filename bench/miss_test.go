//go:build linux

package bench

import (
	"bytes"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// download returns how long a whole answer takes.
func download(url string) time.Duration {
	began := time.Now()
	get(url)
	return time.Since(began)
}

// BenchmarkMiss times one download through a new cache, beside going direct.
func BenchmarkMiss(b *testing.B) {
	c := load(b)
	route, published := source.DownloadPath(c.usual), size(c.files[c.usual])
	for _, megabits := range []int64{0, 1000, 100} {
		if megabits > 0 {
			c.hub.Intercept(fakehub.Slowly(time.Duration(published * 8000 / megabits)))
		}
		through := func(start func() server) time.Duration {
			return median(5, func() time.Duration {
				s := start()
				defer s.stop(b) // or its encoding would slow the next
				return download(s.url + route)
			})
		}
		direct := median(5, func() time.Duration { return download(c.hub.URL + route) })
		fmt.Printf("origin at %4d Mbit/s (0 is loopback): direct %s; nginx %s; planton-mirror %s\n", megabits, direct,
			through(c.nginx), through(func() server { return c.mirror() }))
	}
}

// BenchmarkTenfold repeats each cost with a component of ten times the size.
func BenchmarkTenfold(b *testing.B) {
	c := load(b)
	published := tk.Must(os.ReadFile(c.files[c.usual]))
	for _, times := range []int{1, 10} {
		// A run of gzip files is one gzip file, and no codec here looks far enough back to gain by it.
		name := c.hub.PutComponent("v0", "sized", bytes.Repeat(published, times))
		route := source.DownloadPath(name)
		s := c.mirror()
		miss := download(s.url + route)
		began := time.Now()
		s.use(name)
		s.idle()
		encode := time.Since(began)
		var client int64
		fetch := func(home string) (took time.Duration) {
			took, peak, _ := run(b, []string{"PLANTON_MIRROR=" + s.url, "PLANTON_HOME=" + home}, "planton", "fetch",
				"sized", "--module-version=v0")
			client = max(client, peak)
			return took
		}
		home := b.TempDir()
		cold := median(5, func() time.Duration { os.RemoveAll(home); return fetch(home) })
		warm := median(5, func() time.Duration { return fetch(home) })
		hit := median(5, func() time.Duration { return download(s.url + route) })
		_, peak := s.usage()
		fmt.Printf("%2d times: miss %s, zstd %s, hit %s, cold fetch %s, warm fetch %s; peak %d MB in the server, %d "+
			"MB in the client\n",
			times, miss.Round(time.Millisecond), encode.Round(time.Millisecond), hit, cold, warm, peak, client)
	}
}
