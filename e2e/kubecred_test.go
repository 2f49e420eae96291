//go:build unix

package e2e

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

// execKubeconfig has the shape of the one that a component writes.
const execKubeconfig = `apiVersion: v1
kind: Config
current-context: planton
contexts: [{name: planton, context: {cluster: planton, user: planton}}]
clusters: [{name: planton, cluster: {server: %q, certificate-authority-data: %q}}]
users:
- name: planton
  user:
    exec:
      apiVersion: client.authentication.k8s.io/v1
      command: %q
      args: [kube-exec-credential]
      interactiveMode: Never
      env:
      - {name: PLANTON_KUBE_CREDENTIAL_PROVIDER, value: %q}
      - {name: PLANTON_AKS_ACCESS_TOKEN, value: %q}
`

func TestKubectlUsesTheCredential(t *testing.T) {
	tk.Need(t, "kubectl")
	cluster := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer right" {
			http.Error(w, "Unauthorized", http.StatusUnauthorized)
			return
		}
		fmt.Fprint(w, "welcome")
	}))
	defer cluster.Close()
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cluster.Certificate().Raw})
	authority := base64.StdEncoding.EncodeToString(certificate)
	planton := tk.Build(t, "cmd/planton", "")

	tests := []struct {
		name, provider, token string
		code                  int
		want                  string
	}{
		{"the right token", "azure_aks", "right", 0, "welcome"},
		{"a wrong token", "azure_aks", "wrong", 1, "You must be logged in"},
		{"an unknown provider", "other", "right", 1, `planton: PLANTON_KUBE_CREDENTIAL_PROVIDER is "other"`},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			u := newUser(t)
			kubeconfig := fmt.Sprintf(execKubeconfig, cluster.URL, authority, planton, test.provider, test.token)
			// There is no home, and a setting that any other command would refuse.
			u.env = []string{
				"KUBECONFIG=" + u.write("kubeconfig", kubeconfig),
				"PLANTON_MIRROR=::not a URL",
				"AZURE_TOKEN_CREDENTIALS=EnvironmentCredential", // keeps the chain off the network
			}
			u.exits(test.code, "kubectl get --raw /whoami", test.want)
		})
	}
}
