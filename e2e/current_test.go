//go:build unix

package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/testkit/generation"
)

const currentTag = "v0.6.30"

// catalog offers a finished release with its descriptors, a kind for Terraform alone, and a binary that cannot run.
func (u *user) catalog() {
	u.writeSite()
	u.downloads.PutModule(currentTag, "localsite", fakehub.Zip(map[string][]byte{"main.tf": nil}))
	u.downloads.PutModule(currentTag, "stripeprice", fakehub.Zip(map[string][]byte{"main.tf": nil}))
	u.downloads.PublishComponent(currentTag, "localsite", fakehub.Gzip(generation.Current.Embed(nil)))
	u.downloads.Put("/releases/"+currentTag+"/content/catalog-bundle.zip",
		fakehub.CatalogBundle(currentTag, generation.Described("A folder of pages.")))
}

func (u *user) binariesAskedFor() []string {
	return slices.DeleteFunc(u.downloads.Requests(), func(path string) bool { return !strings.HasSuffix(path, ".gz") })
}

func TestTodaysReleasesNeedNoSettings(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"through a mirror", "directly"} {
		t.Run(way, func(t *testing.T) {
			u := newUser(t)
			u.catalog()
			old := tk.Data(1, 1000)
			u.small("v0.3.26", "localsite", old)
			u.downloads.Announce("v0.6.31") // its modules are not up yet
			if u.set("PLANTON_SOURCE_FALLBACK=false"); way != "directly" {
				u.serve()
			}
			u.ok("planton explain LocalSite", "is "+currentTag, "A folder of pages.",
				`rule: must be "example.planton.dev/v1alpha1"`)
			u.ok("planton explain localsite.spec", "password <string> -sensitive-", "rule: at least 0")
			u.ok("planton schema LocalSite --module-version "+currentTag, `"default": 3600`)
			u.ok("planton validate site.yaml --module-version latest", "valid")
			u.exits(2, "planton validate site.yaml --module-version latest --set spec.maxAge=-1", "spec.maxAge")
			u.exits(66, "planton explain LocalSight", `did you mean "LocalSite"`)
			u.ok("planton kinds", "LocalSite    pulumi, terraform", "stripeprice  terraform")
			tk.Equal(t, "binaries downloaded so far", len(u.binariesAskedFor()), 0)

			u.fetch("LocalSite --module-version latest", generation.Current.Embed(nil))
			u.another().fetch("LocalSite --module-version "+currentTag, generation.Current.Embed(nil))
			u.fetch("LocalSite --module-version v0.3.26", old)
			u.exits(66, "planton fetch LocalSight --module-version latest", `did you mean "localsite"`)
			u.exits(66, "planton fetch LocalSite --module-version 0.6.30", "did you mean v0.6.30")
			unmoved := u.write("unmoved.yaml", "apiVersion: example.project-planton.org/v1\nkind: LocalSite")
			u.exits(66, "planton validate --module-version "+currentTag+" "+unmoved,
				"'apiVersion: example.planton.dev/v1alpha1'")
			u.exits(66, "planton fetch StripePrice --module-version latest", "only a Terraform module")
			u.exits(66, "planton fetch LocalSite --module-version latest --platform windows/arm64",
				"published for "+platform.Host().String())
		})
	}
}

func TestSensitiveValuesStayOutOfWhatIsPrinted(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.install("pulumi")
	u.release("v1.0.0")
	u.serve()
	// The title is no sensitive field, but here it repeats one, as a module's resources may.
	u.write("site.yaml", u.read("site.yaml")+"  password: hunter2\n  title: hunter2\n")
	const version, key = " --module-version v1.0.0", "key-f52fbd32"
	u.ok("planton load site.yaml"+version, "password: '[secret]'")
	u.ok("planton load site.yaml --show-secrets"+version, "password: hunter2")

	printed := u.ok("planton plan -f site.yaml --diff"+version,
		"[secret]") + u.ok("planton apply -f site.yaml --diff"+version, "edit_key   [secret]")
	printed += u.ok("planton outputs -f site.yaml", "edit_key   [secret]")
	printed += u.ok("planton outputs -f site.yaml --json"+version, `"edit_key": "[secret]"`,
		`"directory": "`+u.path("site")+`"`)
	tk.Equal(t, "one output", u.ok("planton outputs -f site.yaml"+version+" -- directory"), u.path("site")+"\n")
	u.exits(2, "planton outputs -f site.yaml -- --shell", "--show-secrets")
	u.ok("planton outputs -f site.yaml --show-secrets", key)
	u.write("bare.yaml", "kind: LocalSite\nspec: {password: hunter2}")
	printed += u.ok("planton outputs -f bare.yaml --stack organization/demo/dev"+version, "edit_key")
	printed += u.ok("planton refresh -f site.yaml"+version+" -- --json", `"edit_key":"[secret]"`)
	u.exits(2, "planton apply -f "+u.write("loaded.yaml", u.ok("planton load site.yaml"+version))+version,
		"load --show-secrets")
	printed += u.ok("planton destroy -f site.yaml" + version)
	tk.Lacks(t, printed, "hunter2")
	tk.Lacks(t, printed, key)
}

func TestDestroyFiresHooksAndSkipsRules(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.install("pulumi")
	u.release("v1.0.0")
	u.set("PLANTON_MODULE_VERSION=v1.0.0", "PULUMI_BACKEND_URL=", "PLANTON_BACKEND_URL=file://./ambient")
	u.serve()
	u.write("site.yaml", strings.Replace(u.read("site.yaml"), "  annotations:\n",
		"  annotations:\n    pulumi.planton.dev/backend.url: file://./steered\n", 1))
	u.ok("planton apply -f site.yaml", "3 created")
	tk.Equal(t, "stacks where the annotation says", len(u.glob("steered/.pulumi/stacks/demo/dev.json")), 1)
	elsewhere := u.another()
	elsewhere.install("pulumi")
	elsewhere.ok("planton outputs -f "+u.path("site.yaml"), "Hello from planton")
	u.ok("planton init -f site.yaml --backend-url file://./flagged", "Created the stack", "flagged")
	u.ok("planton destroy -f site.yaml --set spec.maxAge=-1", "Taking down index.txt", "3 deleted")
	tk.Equal(t, "state where only the variable says", len(u.glob("ambient")), 0)
}
