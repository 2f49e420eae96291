//go:build linux

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/test/fakecharts"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

const (
	chartRepository = "https://charts.test/stable"
	chartRegistry   = "oci://registry.test/charts"
	crdFile         = "https://files.test/latest/crds.yaml"
	allowHosts      = "--allow-host=charts.test/stable,registry.test/charts,files.test"
)

const widgetCRD = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.test}
spec:
  group: example.test
  scope: Cluster
  names: {plural: widgets, kind: Widget}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`

const deploymentTemplate = `apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }}, labels: {version: "{{ .Chart.Version }}"}}
spec:
  selector: {matchLabels: {app: {{ .Release.Name }}}}
  template:
    metadata: {labels: {app: {{ .Release.Name }}}}
    spec: {containers: [{name: main, image: "images.test/{{ .Chart.Name }}:{{ .Chart.Version }}"}]}
`

// helmModule installs the same as the component does from the pages in newDownloader's manifest.
const helmModule = `terraform {
  required_providers {
    helm = { source = "hashicorp/helm", version = "~> 3.0" }
    http = { source = "hashicorp/http" }
  }
}
variable "spec" { type = object({ version = optional(string) }) }

resource "helm_release" "web" {
  name       = "module-web"
  repository = "https://charts.test/stable"
  chart      = "web"
  wait       = false
}

resource "helm_release" "db" {
  name       = "module-db"
  repository = "oci://registry.test/charts"
  chart      = "db"
  version    = var.spec.version
  wait       = false
}

data "http" "crds" { url = "https://files.test/latest/crds.yaml" }

output "title" { value = md5(data.http.crds.response_body) }
`

func publishCharts(t *testing.T, internet *fakecharts.Internet, version string) {
	files := map[string]string{"templates/deployment.yaml": deploymentTemplate}
	internet.PutChart(chartRepository, fakecharts.Chart{Name: "web", Version: version, Files: files})
	internet.HelmPush(t, chartRegistry, fakecharts.Chart{Name: "db", Version: version, Files: files})
}

// newDownloader has a component that downloads what its pages name, and can reach the places that publish it.
func newDownloader(t *testing.T) (*user, *fakecharts.Internet) {
	t.Parallel()
	u, internet := newUser(t), fakecharts.New(t)
	u.install("pulumi", "helm", "kubectl")
	program := tk.Must(os.ReadFile(tk.Build(t, "internal/test/testkit/installer", "")))
	plugin := pulumidist.Plugin{Kind: "resource", Name: "kubernetes", Version: "1.0.0"}
	u.hub.PutPlugin(plugin, once("helm provider", func() []byte { return fakehub.PluginArchive(plugin, program) }))
	published := once("installer", func() []byte { return fakehub.Gzip(program) })
	u.downloads.PublishComponent("v1.0.0", "localsite", published)
	u.releasePulumi()
	internet.RunRegistry(t, "registry.test")
	publishCharts(t, internet, "1.0.0")
	internet.Put(crdFile, []byte(widgetCRD))
	u.set(internet.Env()...)
	u.set("SSL_CERT_FILE="+internet.CAFile, "PLANTON_MODULE_VERSION=v1.0.0",
		"PLANTON_BACKEND_URL=file://"+u.path("state"), "PULUMI_BACKEND_URL=")
	return u, internet
}

// writePages writes app.yaml, from pairs of a name and a body.
func (u *user) writePages(pairs ...string) {
	text := "apiVersion: example.planton.dev/v1alpha1\nkind: LocalSite\nmetadata: {name: app}\n" +
		"spec:\n  directory: /unused\n  pages:\n"
	for i := 0; i < len(pairs); i += 2 {
		text += fmt.Sprintf("    - {name: %s, body: %q}\n", pairs[i], pairs[i+1])
	}
	u.write("app.yaml", text)
}

// behindFirewall returns a machine that reaches only loopback, where the mirror and the cluster are.
func (u *user) behindFirewall() (_ *user, refused *tk.Log) {
	refused = &tk.Log{}
	firewall := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(refused, r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	u.Cleanup(firewall.Close)
	in := u.another()
	in.install("pulumi", "helm", "kubectl")
	in.set("HTTPS_PROXY="+firewall.URL, "https_proxy="+firewall.URL, "SSL_CERT_FILE=")
	return in, refused
}

const lockDownloads = "planton lock --downloads --plugin resource-kubernetes-v1.0.0"

func (u *user) deployedVersions() string {
	return u.kubectl("get deployments -o jsonpath={.items[*].metadata.labels.version}")
}

func TestChartsAndFilesCrossAnAirGapForBothEngines(t *testing.T) {
	out, internet := newDownloader(t)
	out.install("tofu")
	out.releaseModule("v1.0.0", map[string][]byte{"main.tf": []byte(helmModule)})
	out.releaseProviders("helm", "http")
	out.hub.PutTofuProgram(tofudist.UsualCLI, tk.Need(t, "tofu"))
	out.kubeAPIServer()
	out.writePages("yaml", crdFile, "release-web", chartRepository+" web -", "release-db", "- "+chartRegistry+"/db 1.x")
	out.write("module.yaml", strings.Replace(tofuSite, "DIRECTORY", "/unused\n  version: 1.0.0", 1))
	set := " -f " + out.path("app.yaml") + " -f " + out.path("module.yaml")

	// With no mirror and no lock, planton takes no part in a download.
	out.ok("planton apply" + set)
	tk.Equal(t, "the charts", out.deployedVersions(), "1.0.0 1.0.0 1.0.0 1.0.0")

	server := out.serve(allowHosts)
	out.set("PLANTON_TOKEN=" + adminToken)
	printed := out.ok(lockDownloads+set, "downloads 3", "Added the chart web 1.0.0", "Added the download "+crdFile)
	tk.Lacks(t, printed, "may not all be pinned")
	publishCharts(t, internet, "1.1.0")
	out.ok("planton-mirror keygen -o site")
	out.ok("planton-mirror export --lock planton.lock --key site.key -o week1")
	tk.OK(t, server.Process.Kill())

	in, refused := out.behindFirewall()
	in.serve("--offline", "--trust-key", out.path("site.pub"))
	in.ok("planton-mirror import " + out.path("week1"))
	in.ok("planton plan --locked --detailed-exitcode" + set)
	in.ok("planton destroy --yes --locked" + set)
	tk.Equal(t, "the charts", out.deployedVersions(), "")
	in.ok("planton apply --locked" + set)
	tk.Equal(t, "the charts", out.deployedVersions(), "1.0.0 1.0.0 1.0.0 1.0.0")
	tk.Equal(t, "the images", in.stdout("planton images --locked"+set), "images.test/db:1.0.0\nimages.test/web:1.0.0\n")

	newer := " -f " + out.path("module.yaml") + " --set spec.version=1.1.0"
	in.exits(1, "planton plan --locked"+newer, "manifests/1.1.0 was cut", "--locked is set")
	in.exits(1, "planton plan"+newer, "offline")
	in.ok("planton-mirror wants", chartRegistry+"/db:1.1.0")
	tk.Equal(t, "hosts that the inside tried", refused.String(), "")
}

// The program reads any answer as YAML, and an empty one as the wish to have no objects.
func TestADownloadThatFailsDeletesNothing(t *testing.T) {
	out, internet := newDownloader(t)
	out.kubeAPIServer()
	out.writePages("yaml", crdFile)
	server := out.serve(allowHosts, "--revalidate-after=0s")
	in, _ := out.behindFirewall()
	apply := "planton apply -f " + out.path("app.yaml")
	hasCRD := func() bool { return out.command("kubectl get crd widgets.example.test").Run() == nil }
	in.ok(apply, "2 created")

	failWith := func(status int) {
		empty := func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }
		internet.Handle(crdFile, http.HandlerFunc(empty))
	}
	failWith(http.StatusForbidden)
	in.ok(apply, "2 unchanged", "403")
	failWith(http.StatusNotFound)
	in.fails(apply, "The connection for "+crdFile+" was cut", "404")
	tk.Equal(t, "the CRD outlives an absent file", hasCRD(), true)
	tk.OK(t, server.Process.Kill())
	tk.OK(t, os.RemoveAll(in.glob(".project-planton/pulumi/references")[0]))
	in.fails(apply, "The connection for "+crdFile+" was cut")
	tk.Equal(t, "the CRD outlives the mirror", hasCRD(), true)

	// The same answer does delete it where nothing stands between.
	out.set("PLANTON_MIRROR=")
	out.ok(apply, "1 deleted")
	tk.Eventually(t, "the CRD is gone", func() bool { return !hasCRD() })
}

func TestALockOfDownloadsFollowsItsManifests(t *testing.T) {
	u, internet := newDownloader(t)
	u.writePages("chart", chartRepository+" web -", "image", "busybox")
	u.serve()
	u.exits(77, lockDownloads+" -f app.yaml", "LocalSite app", "--allow-host charts.test/stable")
	u.serve(allowHosts, "--revalidate-after=0s")
	u.ok(lockDownloads+" -f app.yaml", "downloads 1")
	tk.Equal(t, "states", len(u.glob("state/*")), 0)

	publishCharts(t, internet, "1.1.0")
	u.ok("planton lock -f app.yaml", "downloads 1")
	u.ok("planton apply --locked -f app.yaml", "web:1.0.0")
	u.ok("planton lock --check")
	u.downloads.Finish("v1.0.0", "pulumi")
	u.ok("planton lock --upgrade --only LocalSite", "Moved the download web from 1.0.0 to 1.1.0")
	u.ok("planton images -f app.yaml --format hauler", "docker.io/library/busybox:latest", "images.test/web:1.1.0",
		"Operators may pull more")

	u.writePages("chart", chartRepository+" web 1.0.0", "yaml", crdFile)
	u.exits(77, "planton lock --check", crdFile+" is not locked", "To mend it, run: planton lock")
	u.fails("planton plan --locked -f app.yaml", crdFile+" was cut", "--locked is set")

	u.writePages("chart", chartRepository+" web OUTPUT", "release", chartRepository+" web OWNER")
	u.write("app.yaml", u.read("app.yaml")+"  owner: {valueFrom: {kind: LocalSite, name: b, fieldPath: spec.title}}\n")
	u.ok("planton lock -f app.yaml", "Dropped the chart web 1.1.0", "downloads 0",
		"The downloads of LocalSite app may not all be pinned: the chart chart depends on an output",
		"the version of the chart for release depends on a value that is known only at deploy time")
	u.ok("planton lock --downloads=false -f app.yaml")
	tk.Lacks(t, u.read("planton.lock"), "downloads")
}
