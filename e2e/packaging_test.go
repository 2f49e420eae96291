//go:build linux

package e2e

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/tests3"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// inRepo runs a tool of this machine in the repository.
func inRepo(t *testing.T, env []string, program string, args ...string) string {
	t.Helper()
	cmd := exec.Command(tk.Need(t, program), args...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stderr = tk.Root(), append(tk.AwayFromHome(t), env...), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}

// kubeAPIServer starts a real one, points the user at it, and returns its URL, which is also its tokens' issuer.
func (u *user) kubeAPIServer(flags ...string) string {
	etcd, api := tk.FreeAddress(), tk.FreeAddress()
	tk.Start(u, u.command("etcd --data-dir etcd --listen-client-urls http://"+etcd+" --advertise-client-urls http://"+
		etcd+" --listen-peer-urls http://"+tk.FreeAddress()), etcd)
	u.certify("kube")
	u.write("tokens.csv", "secret,admin,1,system:masters\n")
	line := "kube-apiserver --etcd-servers=http://" + etcd + " --secure-port=" + strings.Split(api, ":")[1] +
		" --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --endpoint-reconciler-type=none" +
		" --tls-cert-file=kube.pem --tls-private-key-file=kube.key" +
		" --service-account-key-file=kube.pem --service-account-signing-key-file=kube.key" +
		" --service-account-issuer=https://" + api +
		" --token-auth-file=tokens.csv --service-cluster-ip-range=10.0.0.0/24"
	tk.Start(u, u.command(line, flags...), api)
	u.set("KUBECONFIG=" + u.write("kubeconfig",
		"{apiVersion: v1, kind: Config, current-context: c, contexts: [{name: c, context: {cluster: c, user: u}}], "+
			"users: [{name: u, user: {token: secret}}], "+
			"clusters: [{name: c, cluster: {server: 'https://"+api+"', certificate-authority: kube.pem}}]}"))
	tk.Eventually(u, "the API server is ready", func() bool {
		return u.command("kubectl get namespace default").Run() == nil
	})
	return "https://" + api
}

func TestTheChartAndComposeRenderWhatTheServerRuns(t *testing.T) {
	t.Parallel()
	u, endpoint, content := newUser(t), tests3.MinIO(t), tk.Data(1, 1000)
	u.small("v1", "a", content)
	values := []string{"deploy/helm/planton-mirror", "--set",
		"config.store=s3://mirror/helm,config.s3-endpoint=" + endpoint + ",config.rate-limit=1000000," +
			"ingress.enabled=true,ingress.host=mirror.example,ingress.tlsSecret=tls," +
			"envSecrets={aws},fileSecrets={keys}"}
	inRepo(t, nil, "helm", append([]string{"lint", "--strict"}, values...)...)
	u.write("rendered.yaml", inRepo(t, nil, "helm", append([]string{"template", "test"}, values...)...))
	u.kubeAPIServer()
	u.ok("kubectl label namespace default pod-security.kubernetes.io/warn=restricted")
	u.ok("kubectl apply --dry-run=server --warnings-as-errors -f rendered.yaml", "deployment.apps/",
		"ingress.networking", "poddisruptionbudget")
	configMap := tk.Must(yamldoc.Read("chart", strings.NewReader(inRepo(t, nil, "helm",
		append([]string{"template", "test", "-s", "templates/configmap.yaml"}, values...)...))))
	u.serve("--config", u.write("config.yaml", configMap.Get("data").Get("config.yaml").Text))
	u.fetch("a --module-version v1", content)

	composed := tk.Must(yamldoc.Read("compose",
		strings.NewReader(inRepo(t,
			[]string{"ADMIN_TOKEN=x", "S3_USER=" + tests3.AccessKey, "S3_PASSWORD=" + tests3.SecretKey},
			"docker-compose", "-f", "deploy/compose.yaml", "config"))))
	other := u.another()
	for _, f := range composed.Get("services").Get("mirror").Get("environment").Fields {
		other.set(f.Key + "=" + strings.Replace(f.Value.Text, "http://s3:9000", endpoint, 1))
	}
	server := other.serve()
	other.fetch("a --module-version v1", content)
	tk.Contains(t, fmt.Sprint(server.Stderr), "s3://mirror/planton")
}

func TestDeployFilesPassTheirOwnTools(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	inRepo(t, nil, "promtool", "check", "rules", "deploy/monitoring/alerts.yaml")
	inRepo(t, nil, "actionlint", "deploy/github-action/example-workflow.yml")
	unit := strings.Replace(string(tk.Must(os.ReadFile("../deploy/systemd/planton-mirror.service"))),
		"/usr/bin/planton-mirror", tk.Build(t, "cmd/planton-mirror", ""), 1)
	tk.OK(t, os.Chmod(u.write("planton-mirror.service", unit), 0o644))
	tk.Lacks(t, u.ok("systemd-analyze verify ./planton-mirror.service"), "planton-mirror")
	u.ok("planton-mirror config check " + filepath.Join(tk.Root(), "deploy/systemd/config.yaml"))

	rules := "groups:\n- name: panels\n  rules:\n"
	for _, panel := range tk.Must(yamldoc.ReadFile("../deploy/monitoring/dashboard.json")).Get("panels").Items {
		rules += fmt.Sprintf("  - {record: panel%d, expr: %q}\n", len(rules),
			strings.ReplaceAll(panel.Get("targets").Items[0].Get("expr").Text, "$__rate_interval", "5m"))
	}
	u.ok("promtool check rules " + u.write("panels.yaml", rules))
	declared := string(tk.Must(os.ReadFile("../mirror/internal/metrics/metrics.go"))) +
		string(tk.Must(os.ReadFile("../mirror/assemble_watch.go")))
	alerts := string(tk.Must(os.ReadFile("../deploy/monitoring/alerts.yaml")))
	metric := regexp.MustCompile(`planton_mirror_(\w+?)(?:_total|_bucket)?\b`)
	for _, m := range metric.FindAllStringSubmatch(rules+alerts, -1) {
		tk.Equal(t, m[0]+" exists", strings.Contains(declared, `"`+m[1]+`"`), true)
	}
}

func TestTheCISnippetsInstallPlanton(t *testing.T) {
	t.Parallel()
	u, archive := newUser(t), fakehub.TarGz(map[string][]byte{"planton": []byte("#!/bin/sh\necho installed\n")})
	name := tk.Name("acme/tools/v1/planton.tar.gz")
	u.hub.Put(name, archive)
	var gitlab string
	pipeline := tk.Must(yamldoc.ReadFile("../deploy/gitlab-ci.yml"))
	for _, line := range pipeline.Get(".planton").Get("before_script").Items {
		gitlab += line.Text + "\n"
	}
	steps := tk.Must(yamldoc.ReadFile("../deploy/github-action/action.yml")).Get("runs").Get("steps")
	action := steps.Items[0].Get("run").Text + `PATH=$(cat "$GITHUB_PATH"):$PATH` + "\n"
	for _, script := range []string{gitlab, action} {
		for sum, works := range map[string]bool{verify.Bytes(archive).Digest.Hex(): true,
			strings.Repeat("a", 64): false} {
			dir, link := t.TempDir(), u.hub.URL+source.DownloadPath(name)
			cmd := exec.Command("bash", "-eo", "pipefail", "-c", script+"planton")
			cmd.Env = append(tk.AwayFromHome(t),
				"URL="+link, "PLANTON_URL="+link, "SHA256="+sum, "PLANTON_SHA256="+sum,
				"RUNNER_TEMP="+dir, "PLANTON_HOME="+dir, "GITHUB_PATH="+dir+"/path", "GITHUB_ENV="+dir+"/env")
			out, _ := cmd.CombinedOutput()
			tk.Equal(t, "installed: "+string(out), bytes.HasSuffix(out, []byte("installed\n")), works)
		}
	}
}
