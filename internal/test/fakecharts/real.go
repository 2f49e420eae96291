package fakecharts

import (
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
	"github.com/planton-mirror/planton-mirror/internal/upstream/helmrepo"
)

const registryConfig = `version: 0.1
log: {level: error, accesslog: {disabled: true}}
storage: {filesystem: {rootdirectory: %q}}
http: {addr: %q}
`

// RunRegistry has a real registry answer for a host, until the test ends.
func (n *Internet) RunRegistry(t testing.TB, host string) {
	t.Helper()
	program := tk.Need(t, "docker-registry")
	address, dir := tk.FreeAddress(), t.TempDir()
	config := tk.WriteFile(t, filepath.Join(dir, "config.yml"), fmt.Sprintf(registryConfig, dir, address))
	cmd := exec.Command(program, "serve", config)
	cmd.Env = []string{"HOME=" + dir}
	cmd.Stderr = &tk.Log{}
	tk.Start(t, cmd, address)
	n.Handle(host, &httputil.ReverseProxy{
		Transport: &http.Transport{DisableKeepAlives: true},
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(&url.URL{Scheme: "http", Host: address})
			r.SetXForwarded()
		},
	})
}

// HelmPush has the real helm push a chart below a place in such a registry, and returns its tag.
func (n *Internet) HelmPush(t testing.TB, place string, c Chart) download.Address {
	t.Helper()
	archive := tk.WriteFile(t, filepath.Join(t.TempDir(), "chart.tgz"), c.Archive())
	cmd := exec.Command(tk.Need(t, "helm"), "push", archive, place)
	cmd.Env = slices.Concat(tk.AwayFromHome(t), n.Env(), []string{"SSL_CERT_FILE=" + n.CAFile})
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("helm push: %v\n%s", err, output)
	}
	return tk.Must(download.Parse(place + "/" + c.Name + ":" + helmrepo.TagOf(c.Version)))
}
