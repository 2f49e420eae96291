//go:build unix

package e2e

import (
	"strings"
	"testing"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/tests3"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

const namespaceModule = `terraform {
  required_providers {
    kubernetes = { source = "hashicorp/kubernetes", version = "~> 2.35" }
  }
}

provider "kubernetes" {}

variable "metadata" { type = object({ name = string }) }
variable "spec" { type = object({ title = string }) }

resource "kubernetes_namespace_v1" "site" {
  metadata {
    name        = var.metadata.name
    annotations = { title = var.spec.title }
  }
}

output "title" { value = kubernetes_namespace_v1.site.metadata[0].annotations.title }
`

// Each machine has an empty home and nothing on PATH. The inside's origins are gone, and so is the outside mirror.
func TestALockedModuleDeploysToAClusterAndAgainFromABundle(t *testing.T) {
	t.Parallel()
	out := newTofuUser(t)
	out.releaseModule("v1.0.0", map[string][]byte{"main.tf": []byte(namespaceModule)})
	out.releaseProviders("kubernetes")
	out.hub.PutTofuProgram(tofudist.UsualCLI, tk.Need(t, "tofu"))
	out.kubeAPIServer()
	server := out.serve()
	out.set("PLANTON_TOKEN="+adminToken, "PLANTON_MODULE_VERSION=",
		"PLANTON_BACKEND_URL=s3://"+tests3.Bucket+"/states?endpoint="+tests3.MinIO(t))
	out.ok("planton lock -f site.yaml --module-version v1.0.0", "modules 1, providers 1, files 5")
	manifest := " --locked -f " + out.path("site.yaml")

	out.another().ok("planton apply"+manifest, "1 added")
	title := "get namespace hello -o jsonpath={.metadata.annotations.title}"
	tk.Equal(t, "the title", out.kubectl(title), "Hello from planton")

	out.ok("planton-mirror keygen -o site")
	out.ok("planton-mirror export --lock planton.lock --key site.key -o week1")
	tk.OK(t, server.Process.Kill())
	out.hub.Close()
	out.downloads.Close()
	out.registry.Close()

	in := out.another()
	in.serve("--offline", "--trust-key", out.path("site.pub"))
	in.ok("planton-mirror import "+out.path("week1"), "added")
	in.ok("planton apply --set spec.title=Inside"+manifest, "1 changed")
	tk.Equal(t, "the title", out.kubectl(title), "Inside")

	alone := in.another()
	alone.set("PLANTON_MIRROR=")
	alone.ok("planton cache import --trust-key " + out.path("site.pub") + " " + out.path("week1"))
	alone.ok("planton apply --set spec.title=Alone"+manifest, "1 changed")
	elsewhere := strings.Replace(out.read("kubeconfig"), "127.0.0.1", "127.0.0.2", 1)
	alone.set("KUBECONFIG=" + out.write("elsewhere", elsewhere))
	alone.exits(77, "planton destroy"+manifest, "last applied", "--kube-context")
	tk.Equal(t, "the output", alone.outputs(manifest)["title"], "Alone")
}
