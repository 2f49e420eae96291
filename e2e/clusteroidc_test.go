//go:build linux

package e2e

import (
	"net"
	"net/http"
	"net/http/httptest"

	"path"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

// kubectl returns what a command prints to standard output.
func (u *user) kubectl(line string) string {
	u.Helper()
	out, err := u.command("kubectl " + line).Output()
	tk.OK(u, err)
	return strings.TrimSpace(string(out))
}

// project does the kubelet's part for the chart's projected volume, below the folder "pod".
func (u *user) project(deployment string) (mountPath string) {
	pod := tk.Must(yamldoc.Read("pod",
		strings.NewReader(u.kubectl("get -o jsonpath={.spec.template.spec} "+deployment))))
	mounts := map[string]string{}
	for _, mount := range pod.Get("containers").Items[0].Get("volumeMounts").Items {
		mounts[mount.Get("name").Text] = mount.Get("mountPath").Text
	}
	for _, volume := range pod.Get("volumes").Items {
		if len(volume.Get("projected").Fields) == 0 {
			continue
		}
		mountPath = mounts[volume.Get("name").Text]
		sources := volume.Get("projected").Get("sources").Items
		token, authority := sources[0].Get("serviceAccountToken"), sources[1].Get("configMap")
		tk.Equal(u, "the authority's ConfigMap", authority.Get("name").Text, "kube-root-ca.crt")
		u.write(path.Join("pod", mountPath, "ca.crt"), u.read("kube.pem"))
		secret := u.kubectl("create token " + pod.Get("serviceAccountName").Text)
		u.write(path.Join("pod", mountPath, token.Get("path").Text), secret)
		return mountPath
	}
	u.Fatal("the pod has no projected volume, and so no token")
	return ""
}

func TestTheChartAcceptsTheClustersServiceAccounts(t *testing.T) {
	t.Parallel()
	u, content := newUser(t), tk.Data(1, 1000)
	u.small("v1", "a", content)
	// As under kubeadm, discovery names another address for the keys than the issuer's.
	var strays atomic.Int64
	elsewhere := httptest.NewUnstartedServer(http.NotFoundHandler())
	elsewhere.Config.ConnState = func(net.Conn, http.ConnState) { strays.Add(1) }
	elsewhere.StartTLS()
	defer elsewhere.Close()
	issuer := u.kubeAPIServer("--authorization-mode=RBAC",
		"--service-account-jwks-uri="+elsewhere.URL+"/openid/v1/jwks")
	tk.Eventually(t, "service accounts may ask for the keys", func() bool {
		return u.command("kubectl get clusterrolebinding system:service-account-issuer-discovery").Run() == nil
	})

	values := u.write("values.yaml", `
config: {store: "s3://mirror/helm", require-token: true}
clusterOIDC:
  issuer: `+issuer+`
  rules:
    - claims: {sub: "system:serviceaccount:default:runner"}`)
	rendered := inRepo(t, nil, "helm", "template", "planton-mirror", "deploy/helm/planton-mirror", "-f", values)
	u.write("rendered.yaml", rendered)
	u.ok("kubectl label namespace default pod-security.kubernetes.io/warn=restricted")
	u.ok("kubectl apply --warnings-as-errors -f rendered.yaml")
	mountPath := u.project("deployment/planton-mirror")
	config := u.kubectl(`get configmap planton-mirror -o jsonpath={.data.config\.yaml}`)
	config = strings.ReplaceAll(config, mountPath, u.path("pod", mountPath))
	u.serve("--store=", "--config", u.write("config.yaml", config))

	signIn := func(account string) {
		u.ok("kubectl create serviceaccount " + account)
		u.set("PLANTON_ID_TOKEN_FILE=" + u.write("id-token",
			u.kubectl("create token --audience planton-mirror "+account)))
	}
	signIn("stranger")
	u.exits(77, "planton fetch a --module-version v1", "no oidc rule accepts system:serviceaccount:default:stranger")
	signIn("runner")
	u.fetch("a --module-version v1", content)
	tk.Equal(t, "connections to the other address", strays.Load(), 0)

	// The issuer does want the token, and a mirror that lacks one says so.
	bare := "{require-token: true, ca-file: kube.pem, oidc: [{issuer: '" + issuer +
		"', audience: a, claims: {sub: a}}]}"
	u.serve("--config", u.write("bare.yaml", bare))
	u.exits(69, "planton-mirror ls", "cannot get the keys", "token-file")
}
