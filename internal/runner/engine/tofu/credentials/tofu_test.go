package credentials

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

// cluster has no namespaces, and notes the credential of each request.
func cluster(t *testing.T) (*httptest.Server, *tk.Log) {
	seen := &tk.Log{}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(seen, "[%s]", r.Header.Get("Authorization"))
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"apiVersion": "v1", "kind": "NamespaceList", "items": []}`)
	}))
	t.Cleanup(server.Close)
	return server, seen
}

func TestTheRealProviderGoesOnlyToTheGivenCluster(t *testing.T) {
	tofu := tk.Need(t, "tofu")
	program, version := tk.Provider(t, "kubernetes")
	planton := tk.Build(t, "cmd/planton", "")
	plugins := t.TempDir()
	folder := filepath.Join(plugins, "registry.opentofu.org", "hashicorp", "kubernetes", version)
	tk.OK(t, os.MkdirAll(folder, 0o755))
	tk.OK(t, os.Symlink(filepath.Dir(program), filepath.Join(folder, runtime.GOOS+"_"+runtime.GOARCH)))

	meant, atMeant := cluster(t)
	other, atOther := cluster(t)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: meant.Certificate().Raw})
	elsewhere := kubeconfigOf("other", other.URL)
	d := onKubernetes(deploy{
		command: planton,
		config: fmt.Sprintf(`{"azureAks": {"clusterEndpoint": %q, "clusterCaData": %q, "accessToken": "given"}}`,
			meant.URL, base64.StdEncoding.EncodeToString(authority)),
		module: `provider "kubernetes" { config_path = "~/.kube/config" }
			data "kubernetes_all_namespaces" "all" {}`,
		files: map[string]string{".kube/config": elsewhere},
		env: []string{
			"KUBE_HOST=" + other.URL, "KUBE_TOKEN=stale", "KUBE_CTX=other", "KUBE_CONFIG_PATHS=HOME/.kube/config",
			"PLANTON_AKS_CLIENT_SECRET=stale",
		},
	})
	c := d.run(t)

	dir := t.TempDir()
	tk.WriteFile(t, filepath.Join(dir, "main.tf"), d.module)
	tk.WriteFile(t, filepath.Join(dir, "credentials_override.tf"), c.Override)
	inherited := slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains(c.Unset, name)
	})
	for _, args := range [][]string{{"init", "-plugin-dir", plugins}, {"plan"}} {
		cmd := exec.CommandContext(t.Context(), tofu, args...)
		cmd.Dir = dir
		cmd.Env = slices.Concat(inherited, c.Env)
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("tofu %s: %v\n%s", args[0], err, output)
		}
	}
	tk.Equal(t, "requests to the cluster that was meant", atMeant.String(), "[Bearer given]")
	tk.Equal(t, "requests to the other", atOther.String(), "")
}
