//go:build unix

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/testkit/generation"
)

// era is one of upstream's generations, as it was published.
type era struct {
	generation.Generation
	tag, apiVersion string
	// place is where its manifests have their steering keys.
	place string
	// repository is set for a release on GitHub, and path for one on a download host. %s is the platform.
	repository, path string
}

var eras = map[string]era{
	"project-planton, early": {generation.Earliest, "v0.3.5", "example.project-planton.org/v1", "labels",
		"project-planton", ""},
	"project-planton": {generation.ProjectPlanton, "v0.3.26", "example.project-planton.org/v1", "labels",
		"project-planton", ""},
	"openmcf on GitHub": {generation.OpenMCF, "v0.3.35", "example.openmcf.org/v1", "labels", "openmcf", ""},
	"openmcf on its host": {generation.OpenMCF, "v0.3.60", "example.openmcf.org/v1", "labels", "",
		"localsite_%s.gz"},
	"planton in June": {generation.ProviderTree, "v0.3.2", "example.planton.dev/v1", "labels", "",
		"localsite_%s.gz"},
	"planton in August": {generation.CatalogTree, "v0.4.0", "example.planton.dev/v1alpha1", "annotations", "",
		"localsite/v1alpha1_%s.gz"},
	"planton today": {generation.Current, "v0.6.30", "example.planton.dev/v1alpha1", "annotations", "",
		"localsite/%s.gz"},
	"planton, renamed again": {generation.Renamed, "v0.7.0", "example.planton.dev/v1alpha1", "annotations", "",
		"localsite/%s.gz"},
}

// livingIn returns a user with a mirror, the era's release, and a manifest whose steering keys are in a given place.
func livingIn(t *testing.T, e era, place string) *user {
	u := newUser(t)
	u.install("pulumi")
	program := fakehub.Gzip(e.Embed(tk.Must(os.ReadFile(tk.Build(t, "internal/test/testkit/component", "")))))
	platform := platform.Host().OS + "_" + platform.Host().Arch
	if e.repository != "" {
		u.hub.Put(tk.Name("plantonhq/"+e.repository+"/"+e.tag+"/pulumi-localsite_"+platform+".gz"), program)
	} else {
		u.downloads.Put("/releases/"+e.tag+"/modules/pulumi/"+fmt.Sprintf(e.path, platform), program)
	}
	u.serve()
	u.set("PLANTON_MODULE_VERSION="+e.tag, "COMPONENT_LOG="+u.path("ran"), "PLANTON_IAC_OPERATION=inherited")
	u.writeSteered(e, place)
	return u
}

func (u *user) writeSteered(e era, place string) {
	domain, _, _ := strings.Cut(strings.TrimPrefix(e.apiVersion, "example."), "/")
	u.write("m.yaml", fmt.Sprintf(`apiVersion: %s
kind: LocalSite
metadata:
  %s:
    pulumi.%[3]s/stack.fqdn: organization/demo/prod
    kubernetes.%[3]s/context: cluster
spec: {directory: /d, extra: {night: off}}
`, e.apiVersion, place, domain))
}

func TestEachGenerationDeploys(t *testing.T) {
	t.Parallel()
	for name, e := range eras {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			current := e.place == "annotations"
			u := livingIn(t, e, map[bool]string{true: "labels", false: "annotations"}[current])
			for _, op := range []string{"apply", "init"} {
				u.exits(2, "planton "+op+" -f m.yaml", "this release ignores", "move it to metadata."+e.place)
			}

			u.writeSteered(e, e.place)
			u.ok("planton apply -f m.yaml", "1 created")
			night := map[bool]string{true: `"night":"off"`, false: `"night":false`}[current]
			tk.Contains(t, u.read("ran"),
				"stack=prod context=cluster operation= helper="+tk.Build(t, "cmd/planton", ""), `"maxAge":3600`, night)

			u.ok("planton destroy -f m.yaml", "1 deleted")
			tk.Equal(t, "the program ran for the destroy", strings.Contains(u.read("ran"), "operation=destroy"),
				current)
		})
	}
}
