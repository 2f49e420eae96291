//go:build linux

package bench

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/test/fakecharts"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

const (
	chartModule = `variable "spec" { type = any }
resource "helm_release" "web" {
  name       = "web"
  repository = "https://charts.test"
  chart      = "web"
  version    = "1.0.0"
}
`
	indexEntry = `  - apiVersion: v2
    name: %[1]s
    version: %[2]s
    description: A chart with about as much to say of itself as those in public repositories have.
    created: "2026-01-01T00:00:00Z"
    digest: %[3]s
    keywords: [database, cache, cluster]
    maintainers: [{name: The maintainers, url: "https://charts.test/maintainers"}]
    urls: [%[1]s-%[2]s.tgz]
`
	// No cluster is asked in a plan of a new release.
	nowhere = `{apiVersion: v1, kind: Config, current-context: c, contexts: [{name: c, context: {cluster: c}}],
  clusters: [{name: c, cluster: {server: "https://127.0.0.1:1"}}]}`
)

// publishLargeRepository lists one real chart, of 50 KB, in an index of 20 MB.
func publishLargeRepository(internet *fakecharts.Internet) {
	noise := fmt.Sprintf("%x", tk.Data(1, 50_000))
	archive := fakecharts.Chart{Name: "web", Version: "1.0.0", Files: map[string]string{"README.md": noise}}.Archive()
	digest := verify.Bytes(archive).Digest.Hex()
	index := bytes.NewBufferString("apiVersion: v1\nentries:\n  web:\n")
	fmt.Fprintf(index, indexEntry, "web", "1.0.0", digest)
	for chart := 0; index.Len() < 20_000_000; chart++ {
		name := fmt.Sprint("other", chart)
		fmt.Fprintf(index, "  %s:\n", name)
		for version := range 100 {
			fmt.Fprintf(index, indexEntry, name, fmt.Sprintf("1.%d.0", version), digest)
		}
	}
	internet.Put("https://charts.test/index.yaml", index.Bytes())
	internet.Put("https://charts.test/web-1.0.0.tgz", archive)
}

// countAnswers stands before a server, and adds up all that it sends, headers too.
func countAnswers(b *testing.B, target string, sent *atomic.Int64) string {
	forwarder := httputil.NewSingleHostReverseProxy(tk.Must(url.Parse(target)))
	forwarder.ModifyResponse = func(response *http.Response) error {
		whole, err := httputil.DumpResponse(response, true)
		sent.Add(int64(len(whole)))
		return err
	}
	front := httptest.NewServer(forwarder)
	b.Cleanup(front.Close)
	return front.URL
}

// BenchmarkChartPreview measures the second plan of a helm_release, with the real provider.
// The mirror asks the origin again each time.
func BenchmarkChartPreview(b *testing.B) {
	c, host, registry := moduleOrigins(b, chartModule)
	internet := fakecharts.New(b)
	program, version := tk.Provider(b, "helm")
	registry.PublishProgram("hashicorp/helm", version, program)
	publishLargeRepository(internet)

	c.mirrorEnv = internet.Env()
	origins := []string{"--downloads-url", host.URL, "--registry-url", registry.URL, "--ca-file", internet.CAFile}
	plain := c.mirror(origins...)
	allowing := c.mirror(append(origins, "--allow-host", "charts.test", "--revalidate-after", "0s")...)

	measure := func(what string, s server, isLocked bool) int64 {
		var fromMirror atomic.Int64
		s.url = countAnswers(b, s.url, &fromMirror)
		home := b.TempDir()
		env := append(internet.Env(), "HOME="+home, "SSL_CERT_FILE="+internet.CAFile,
			"KUBECONFIG="+tk.WriteFile(b, home+"/kubeconfig", nowhere), "PLANTON_BACKEND_URL=file://"+home+"/state")
		flags := []string{"-f", tk.WriteFile(b, home+"/app.yaml", tofuManifest), "--module-version", tofuTag,
			"--lock-file", tk.WriteFile(b, home+"/planton.lock", "format: 2\n")}
		if isLocked {
			lock := []string{"lock", "--downloads", "--no-tofu", "--provisioner=tofu"}
			s.planton(b, home, env, append(lock, flags...)...)
		}
		plan := append([]string{"tofu", "plan"}, flags...)
		s.planton(b, home, env, plan...)
		internet.Reset()
		fromMirror.Store(0)
		took, _, _ := s.planton(b, home, env, plan...)
		fmt.Printf("%s: %d bytes from the origin and %d from the mirror, in %.1f s\n",
			what, internet.Sent(), fromMirror.Load(), took.Seconds())
		return internet.Sent() + fromMirror.Load()
	}
	direct := float64(measure("with no host allowed", plain, false))
	fmt.Printf("ratio: %.5f\n", float64(measure("through the mirror", allowing, false))/direct)
	fmt.Printf("ratio: %.5f\n", float64(measure("with a lock", allowing, true))/direct)
}
