//go:build linux

package bench

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/componentname"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// BenchmarkSiblings fetches the components of the newest release from mirrors that hold nothing yet.
func BenchmarkSiblings(b *testing.B) {
	c := load(b)
	names := c.release(c.usual.Tag())
	var kinds []string
	var publishedSize int64
	for _, name := range names {
		kind, _, _ := componentname.ParseAsset(name.Asset())
		kinds = append(kinds, kind)
		publishedSize += size(c.files[name])
	}
	fmt.Printf("%d components, %d bytes as published\n", len(kinds), publishedSize)

	ways := map[string][][]string{"in turn": slices.Collect(slices.Chunk(kinds, 1)), "at once": {kinds}}
	for _, way := range slices.Sorted(maps.Keys(ways)) {
		s := c.mirror()
		for _, runner := range []string{"first", "second"} {
			home := b.TempDir()
			var took time.Duration
			deltas := 0
			sent := s.sentDuring(func() {
				for _, some := range ways[way] {
					args := append([]string{"fetch", "--module-version", c.usual.Tag()}, some...)
					one, _, out := s.planton(b, home, nil, args...)
					took += one
					deltas += strings.Count(out, "as a delta")
				}
			})
			fmt.Printf("%s, the %s runner: %d bytes with %d deltas, in %.2f s\n",
				way, runner, sent, deltas, took.Seconds())
			tk.OK(b, os.RemoveAll(home))
		}
		s.stop(b)
	}
}

// BenchmarkNextPlugin installs the program in LARGE_TO as a plugin, on a machine that has the one in LARGE_FROM.
func BenchmarkNextPlugin(b *testing.B) {
	dir := pairIn(b, "LARGE_FROM", "LARGE_TO")
	c := load(b)
	s := c.mirror()
	var next artifact.Name
	for version, file := range []string{"from", "to"} {
		plugin := pulumidist.Plugin{Kind: "resource", Name: "large", Version: fmt.Sprintf("1.%d.0", version)}
		next = c.hub.PutPlugin(plugin, published(b, filepath.Join(dir, file), "pulumi-resource-large"))
		s.use(next)
	}
	s.idle()
	_, serverPeak := s.usage()
	_, publishedSize := get(s.url + source.DownloadPath(next))
	curl, _, _ := run(b, nil, "sh", "-c", `curl -fsS "$1" | tar xz -C "$0"`, dir, s.url+source.DownloadPath(next))
	fmt.Printf("published %d; curl | tar xz %.2f s; the mirror's peak memory %d MB\n",
		publishedSize, curl.Seconds(), serverPeak)

	for _, godebug := range []string{"GODEBUG=", "GODEBUG=cpu.sha=off"} {
		home := b.TempDir()
		for _, version := range []string{"1.0.0", "1.1.0"} {
			var took time.Duration
			var peak int64
			sent := s.sentDuring(func() {
				took, peak = runUnmapped(b, append(s.homeEnv(home), godebug),
					"plugin", "install", "resource", "large", version)
			})
			fmt.Printf("%s %s: %d bytes in %.2f s, with %d MB beside mapped files\n",
				godebug, version, sent, took.Seconds(), peak)
		}
		tk.OK(b, os.RemoveAll(home))
	}
}

// runUnmapped runs planton, and samples the memory that it holds beside mapped files.
func runUnmapped(b *testing.B, env []string, args ...string) (took time.Duration, peakMB int64) {
	cmd := exec.Command(tk.Build(b, "cmd/planton", ""), args...)
	cmd.Env = append(tk.AwayFromHome(b), env...)
	began := time.Now()
	tk.OK(b, cmd.Start())
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case err := <-ended:
			tk.OK(b, err)
			return time.Since(began), peakMB
		case <-time.After(10 * time.Millisecond):
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid)) // it may just have ended
			peakMB = max(peakMB, int64(number(`RssAnon:\s*(\d+)`, string(status)))*1024/1e6)
		}
	}
}
