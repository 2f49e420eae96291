//go:build linux

package bench

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/componentname"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// throttled returns a URL that reaches target at a number of bits a second.
func throttled(b *testing.B, target string, bitsPerSecond int) string {
	proxy := httputil.NewSingleHostReverseProxy(tk.Must(url.Parse(target)))
	proxy.ModifyResponse = func(resp *http.Response) error {
		resp.Body = slowBody{resp.Body, rate.NewLimiter(rate.Limit(bitsPerSecond/8), 64<<10)}
		return nil
	}
	slow := httptest.NewServer(proxy)
	b.Cleanup(slow.Close)
	return slow.URL
}

type slowBody struct {
	io.ReadCloser
	limit *rate.Limiter
}

func (s slowBody) Read(p []byte) (int, error) {
	n, err := s.ReadCloser.Read(p[:min(len(p), 16<<10)])
	if waitErr := s.limit.WaitN(context.Background(), n); waitErr != nil {
		return n, waitErr
	}
	return n, err
}

func BenchmarkFetch(b *testing.B) {
	c := load(b)
	s := c.mirror()
	versions := slices.DeleteFunc(slices.Clone(c.names), func(n artifact.Name) bool {
		return n.Asset() != c.usual.Asset() || n == c.usual
	})
	sibling := slices.DeleteFunc(c.release(c.usual.Tag()), func(n artifact.Name) bool { return n == c.usual })[:1]
	for _, name := range slices.Concat(versions, sibling, []artifact.Name{c.usual}) {
		s.use(name)
	}
	s.idle()
	fetch := func(mirror, home string, name artifact.Name) time.Duration {
		component, _, _ := componentname.ParseAsset(name.Asset())
		took, _, _ := run(b, []string{"PLANTON_MIRROR=" + mirror, "PLANTON_HOME=" + home}, "planton", "fetch",
			component, "--module-version", name.Tag())
		return took
	}
	fetch(s.url, b.TempDir(), c.usual) // which has the mirror pack it
	s.idle()
	for _, megabits := range []int{0, 100, 10} {
		via, rounds := s.url, 7
		if megabits > 0 {
			via, rounds = throttled(b, s.url, megabits*1e6), 1
		}
		holding := func(held ...artifact.Name) time.Duration {
			return median(rounds, func() time.Duration {
				home := b.TempDir()
				defer os.RemoveAll(home)
				for _, name := range held {
					fetch(s.url, home, name)
				}
				return fetch(via, home, c.usual)
			})
		}
		curl := median(rounds, func() time.Duration {
			out := filepath.Join(b.TempDir(), "out")
			defer os.Remove(out)
			took, _, _ := run(b, nil, "sh", "-c", `curl -fsS "$0" | gzip -d > "$1"`, via+source.DownloadPath(c.usual),
				out)
			return took
		})
		cold := holding()
		fmt.Printf("%3d Mbit/s (0 is loopback): curl | gzip -d %s; cold %s (%.2f); warm %s", megabits, curl, cold,
			float64(cold)/float64(curl), holding(c.usual))
		for _, base := range slices.Concat(versions, sibling) {
			fmt.Printf("; from %.22s %s %s", base.Asset(), base.Tag(), holding(base))
		}
		fmt.Println()
	}
	fmt.Println("start-up:", median(15, func() time.Duration {
		took, _, _ := run(b, nil, "planton", "version")
		return took
	}))
}

// BenchmarkOverhead times a warm apply whose Pulumi does nothing, which leaves planton's own share.
func BenchmarkOverhead(b *testing.B) {
	c := load(b)
	s, dir := c.mirror(), b.TempDir()
	const pulumi = "#!/bin/sh\ncase $2 in export) echo '{}' ;; *) echo v3.277.0 ;; esac\n"
	tk.WriteFile(b, filepath.Join(dir, "pulumi"), pulumi)
	// The corpus is served as project-planton's, whose manifests differ from the examples.
	text := "kind: LocalSite\nspec: {directory: /tmp/planton-site}"
	if strings.Contains(c.usual.Asset(), "kubernetesnamespace") {
		text = "kind: KubernetesNamespace\nspec: {name: hello}"
	}
	manifest := tk.WriteFile(b, filepath.Join(dir, "manifest.yaml"), text)
	apply := func() time.Duration {
		took, _, _ := run(b,
			[]string{"PLANTON_MIRROR=" + s.url, "PLANTON_HOME=" + dir + "/home", "PULUMI_BACKEND_URL=file://" + dir,
				"PATH=" + dir}, "planton", "apply", "-f", manifest, "--stack", "dev", "--module-version", c.usual.Tag())
		return took
	}
	apply()
	s.idle()
	fmt.Println("planton's share of a warm apply:", median(15, apply))
}
