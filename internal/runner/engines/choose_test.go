package engines_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/runner/engines"
	"github.com/planton-mirror/planton-mirror/internal/runner/manifest"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/testproject"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

func TestASetThatUpstreamDeployedStaysWithTofu(t *testing.T) {
	site := testproject.New(t)
	t.Setenv("HOME", t.TempDir())
	tk.WriteFile(t, filepath.Join(os.Getenv("HOME"), contract.SetState("dev", "both", "Left Here")),
		`{"instances": []}`)
	const key, stack = "tofu.planton.dev/backend.key: k", "pulumi.planton.dev/stack.fqdn: a/b/c"
	for _, c := range []struct {
		metadata string
		wish     engines.Wish
		want     contract.Tool
	}{
		{"annotations: {" + key + "}", engines.Wish{}, contract.TofuTool},
		{"annotations: {terraform.planton.dev/backend.key: k}", engines.Wish{}, contract.TerraformTool},
		{"name: left-here, env: dev", engines.Wish{}, contract.TofuTool},
		{"name: left-here, env: prod", engines.Wish{}, ""},
		// These have always been deployed with Pulumi.
		{"annotations: {" + key + "}", engines.Wish{HasStack: true}, ""},
		{"annotations: {" + key + ", " + stack + "}", engines.Wish{}, ""},
	} {
		text := "{apiVersion: x.planton.dev/v1alpha1, kind: Both, metadata: {" + c.metadata + "}}"
		m := tk.Must(manifest.Read(t.Context(), manifest.Input{Manifest: tk.WriteFile(t, "m.yaml", text)}, nil))
		tk.Equal(t, fmt.Sprint(c), tk.Must(engines.NamedTool(site.Project(), m, c.wish)), c.want)
	}
}

func TestWhichToolRunsAManifest(t *testing.T) {
	site := testproject.New(t)
	module := fakehub.Zip(map[string][]byte{"main.tf": nil})
	for _, tag := range []string{"v0.6.30", "v0.6.31"} {
		site.Host.PutModule(tag, "both", module)
		site.Host.PutModule(tag, "stripe", module)
		site.Host.Finish(tag, "terraform")
	}
	site.Host.PublishComponent("v0.6.30", "both", fakehub.Gzip([]byte("program")))
	site.Host.Announce("v0.6.31") // its Pulumi programs are still being published
	tk.WriteFile(t, "module/main.tf", "")

	for _, c := range []struct {
		kind, provisioner, version string
		wish                       engines.Wish
		want                       string
	}{
		{"Both", "", "latest", engines.Wish{}, "pulumi v0.6.30"},
		{"Both", "Tofu", "latest", engines.Wish{}, "tofu v0.6.31"},
		{"Both", "terraform", "v0.6.30", engines.Wish{}, "terraform v0.6.30"},
		{"Both", "pulumi", "v0.6.30", engines.Wish{Tool: contract.TofuTool}, "tofu v0.6.30"},
		{"Both", "", "v0.6.30", engines.Wish{ModuleDir: "module"}, "tofu v0.6.30"},
		{"Stripe", "", "v0.6.30", engines.Wish{}, "tofu v0.6.30"},
		{"Stripe", "pulumi", "v0.6.30", engines.Wish{}, "pulumi v0.6.30"},
		// An unfinished release does not move a resource to another engine.
		{"Both", "", "v0.6.31", engines.Wish{}, "pulumi v0.6.31"},
	} {
		text := fmt.Sprintf("{apiVersion: x.planton.dev/v1alpha1, kind: %s, "+
			"metadata: {annotations: {planton.dev/provisioner: '%s'}}}", c.kind, c.provisioner)
		m := tk.Must(manifest.Read(t.Context(), manifest.Input{Manifest: tk.WriteFile(t, "m.yaml", text)}, nil))
		ref := tk.Must(engines.Choose(t.Context(), site.Project("module-version", c.version), m, c.wish))
		tk.Equal(t, fmt.Sprint(c), fmt.Sprint(cmp.Or(ref.Tool, contract.PulumiTool), " ", ref.Tag), c.want)
	}
}
