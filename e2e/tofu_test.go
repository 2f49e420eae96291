//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/testkit/generation"
	"github.com/planton-mirror/planton-mirror/internal/test/testproject"
	"github.com/planton-mirror/planton-mirror/internal/test/tests3"
)

const tofuSite = `apiVersion: example.planton.dev/v1alpha1
kind: LocalSite
metadata:
  name: hello
  annotations:
    planton.dev/provisioner: tofu
spec:
  directory: DIRECTORY
  password: correct-horse
  pages:
    - name: index
      body: '${file("/etc/passwd")} %{ if true }'
`

// exampleModule returns the files of examples/module, and more.
func exampleModule(more map[string][]byte) map[string][]byte {
	files := maps.Clone(more)
	if files == nil {
		files = map[string][]byte{}
	}
	for _, path := range tk.Must(filepath.Glob("../examples/module/*.tf")) {
		files[filepath.Base(path)] = tk.Must(os.ReadFile(path))
	}
	return files
}

// releaseModule offers a module of the kind LocalSite under a tag, with its schema.
func (u *user) releaseModule(tag string, files map[string][]byte) {
	u.downloads.PutModule(tag, "localsite", fakehub.Zip(files))
	catalog := fakehub.CatalogBundle(tag, generation.Described("A site."))
	u.downloads.Put("/releases/"+tag+"/content/catalog-bundle.zip", catalog)
	u.downloads.Finish(tag, "terraform")
	u.downloads.Finish(tag, "pulumi")
}

// releaseProviders offers real providers of HashiCorp's.
func (u *user) releaseProviders(names ...string) {
	for _, name := range names {
		program, version := tk.Provider(u, name)
		u.registry.PublishProgram("hashicorp/"+name, version, program)
	}
}

// newTofuUser has the example's manifest and tofu, and fails the test if anything asks for a host but loopback.
func newTofuUser(t *testing.T) *user {
	u := newUser(t)
	trap := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("a request left the test, for %s", r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(trap.Close)
	u.set("HTTP_PROXY="+trap.URL, "HTTPS_PROXY="+trap.URL, "PLANTON_MODULE_VERSION=v1.0.0")
	u.write("site.yaml", strings.Replace(tofuSite, "DIRECTORY", u.path("site"), 1))
	u.releaseModule("v1.0.0", exampleModule(nil))
	u.releaseProviders("local")
	u.install("tofu")
	return u
}

func (u *user) outputs(flags string) (values map[string]string) {
	u.Helper()
	printed, err := u.command("planton outputs --json " + flags).Output()
	tk.OK(u, err)
	tk.OK(u, json.Unmarshal(printed, &values))
	return values
}

func TestAModulesWholeLife(t *testing.T) {
	t.Parallel()
	u := newTofuUser(t)
	u.serve()
	u.exits(2, "planton apply -f site.yaml", "no backend", "--backend-url")
	u.set("PLANTON_BACKEND_URL=file://./state")
	u.exits(66, "planton destroy -f site.yaml", "there is no state at")

	u.ok("planton init -f site.yaml", "Ready to plan", "default/localsite/hello.tfstate")
	u.registry.Requests()
	u.exits(2, "planton plan -f site.yaml -- -detailed-exitcode -out saved.plan", "1 to add")
	printed := u.ok("planton apply -f site.yaml -- saved.plan", "1 added", "edit_key = <sensitive>")
	tk.Lacks(t, printed, "correct-horse")
	tk.Equal(t, "the page", u.read("site/index.txt"), "Hello from planton\n\n${file(\"/etc/passwd\")} %{ if true }\n")
	tk.Equal(t, "requests of warm runs to the registry", len(u.registry.Requests()), 0)
	tk.Equal(t, "copies of the provider", len(filesWith(t, u.home, "terraform-provider-local/internal")), 1)
	tk.Equal(t, "files with the password", len(filesWith(t, u.path(".project-planton"), "correct-horse")), 0)

	// A runner keeps nothing that matters, and needs no provider to read outputs.
	fresh := u.another()
	fresh.install("tofu")
	from := "-f " + u.path("site.yaml") + " --backend-url file://" + u.path("state")
	want := map[string]string{"directory": u.path("site"), "title": "Hello from planton", "edit_key": "[secret]"}
	tk.Equal(t, "the outputs", fmt.Sprint(fresh.outputs(from)), fmt.Sprint(want))
	key := verify.Bytes([]byte("hello:correct-horse")).Digest.Hex()
	tk.Equal(t, "the secret output", fresh.outputs(from + " --show-secrets")["edit_key"], key)
	tk.Equal(t, "providers for outputs", len(fresh.glob(".project-planton/tofu/providers/*")), 0)

	u.ok("planton tofu plan -f site.yaml --set spec.maxAge=5", "No changes", "spec.maxAge")
	tk.OK(t, os.Remove(u.path("site/index.txt")))
	u.ok("planton refresh -f site.yaml")
	u.ok("planton apply -f site.yaml", "1 added")
	u.ok("planton tofu plan --destroy -f site.yaml", "1 to destroy")
	u.exits(2, "planton tofu destroy -f site.yaml", "--auto-approve")
	u.ok("planton tofu destroy --auto-approve -f site.yaml", "1 destroyed")
	tk.Equal(t, "pages", len(u.glob("site/*")), 0)
}

func TestAProviderThatTheModuleDroppedStillDeletesItsResources(t *testing.T) {
	t.Parallel()
	u := newTofuUser(t)
	u.releaseProviders("random")
	u.releaseModule("v0.9.0", exampleModule(map[string][]byte{"pet.tf": []byte(`resource "random_pet" "a" {}`)}))
	u.ok("planton apply -f site.yaml --backend-url file://./state --module-version v0.9.0", "2 added")

	fresh := u.another()
	fresh.install("tofu")
	fresh.ok("planton apply -f "+u.path("site.yaml")+" --backend-url file://"+u.path("state"), "1 destroyed")
}

// The state is made as upstream's CLI makes it: by plain tofu, with the settings that its keys stand for.
func TestAStateThatUpstreamMadeShowsNoDiff(t *testing.T) {
	t.Parallel()
	u := newTofuUser(t)
	store := tests3.MinIO(t)
	plain := exampleModule(map[string][]byte{"backend.tf": []byte("terraform {\n  backend \"s3\" {}\n}\n")})
	u.releaseModule("v1.0.0", plain)
	for name, text := range plain {
		u.write(name, string(text))
	}
	u.write("terraform.tfvars", u.stdout("planton tofu load-tfvars site.yaml"))
	u.ok("planton fetch LocalSite --provisioner tofu --plugins")
	u.ok("tofu init -plugin-dir .project-planton/tofu/providers -backend-config=bucket=" + tests3.Bucket +
		" -backend-config=key=team/site.tfstate -backend-config=region=auto" +
		` -backend-config=endpoints={s3="` + store + `"} -backend-config=use_path_style=true` +
		" -backend-config=skip_credentials_validation=true -backend-config=skip_region_validation=true" +
		" -backend-config=skip_metadata_api_check=true -backend-config=skip_requesting_account_id=true")
	u.ok("tofu apply -auto-approve", "1 added")

	const keys = `provisioner: tofu
    tofu.planton.dev/backend.type: s3
    tofu.planton.dev/backend.key: team/site.tfstate`
	u.write("site.yaml", strings.Replace(u.read("site.yaml"), "provisioner: tofu", keys, 1))
	u.set("PLANTON_BACKEND_BUCKET="+tests3.Bucket, "PLANTON_BACKEND_REGION=auto")
	flags := " -f site.yaml --backend-endpoint " + store
	u.ok("planton plan"+flags, "No changes")
	// The state has yet to learn that an output is sensitive, which only the schema says.
	u.ok("planton refresh" + flags)
	u.ok("planton plan" + flags + " -- -detailed-exitcode")
	u.exits(66, "planton destroy"+flags+" --backend-key other", "there is no state at s3://mirror/other")
	u.exits(66, "planton outputs"+flags+" --backend-key other", "there is no state at s3://mirror/other")

	// Another job's lock is obeyed, until it is released.
	lock := `{"ID":"the-lock","Operation":"OperationTypeApply","Who":"another job"}`
	tests3.Put(t, store, "team/site.tfstate.tflock", []byte(lock))
	u.exits(1, "planton apply"+flags, "another job", "planton unlock --stack team/site.tfstate")
	u.ok("planton tofu force-unlock the-lock" + flags)
	u.ok("planton destroy"+flags, "1 destroyed")
}

func (u *user) stdout(line string) string {
	u.Helper()
	printed, err := u.command(line).Output()
	tk.OK(u, err)
	return string(printed)
}

func TestTerraformIsTheOneOnPathWithItsOwnRegistry(t *testing.T) {
	t.Parallel()
	u := newTofuUser(t)
	u.set("PLANTON_BACKEND_URL=file://./state")
	builtIn := map[string][]byte{
		"variables.tf": exampleModule(nil)["variables.tf"],
		"main.tf":      []byte(`resource "terraform_data" "a" { input = var.spec.title }`),
	}
	u.releaseModule("v2.0.0", builtIn)
	u.exits(66, "planton terraform plan -f site.yaml --module-version v2.0.0", "never downloads it")
	u.install("terraform")
	u.ok("planton terraform apply --yes -f site.yaml --module-version v2.0.0", "Terraform will perform", "1 added")

	u.serve()
	u.exits(77, "planton terraform plan -f site.yaml", "registry.terraform.io")
}

func TestAUsersOwnModuleIsLeftAsItWas(t *testing.T) {
	t.Parallel()
	u := newTofuUser(t)
	u.write("own.yaml", "apiVersion: acme.example/v1\nkind: Note\nmetadata: {name: a}\nspec: {text: hi}\n")
	u.write("infra/shared/main.tf", `variable "text" {}
output "loud" { value = upper(var.text) }`)
	u.write("infra/note/main.tf", `variable "spec" {}
variable "author" {}
module "shared" {
  source = "../shared"
  text   = var.spec.text
}
output "note" { value = "${module.shared.loud} ${var.author}" }`)
	before := testproject.FilesIn(u.path("infra"))
	flags := " -f own.yaml --module-dir infra/note --backend-url file://./state"

	u.exits(2, "planton apply"+flags, "author", "TF_VAR_author")
	u.write("author.tfvars", `author = "me"`)
	u.ok("planton apply"+flags+" -- -var-file author.tfvars", `note = "HI me"`)
	tk.Equal(t, "the output", u.outputs(flags)["note"], "HI me")
	tk.Equal(t, "the user's files", testproject.FilesIn(u.path("infra")), before)

	// That is where upstream's CLI keeps the state, by default.
	tk.OK(t, os.Rename(u.path("state/default/note/a.tfstate"), u.path("infra/note/terraform.tfstate")))
	u.exits(77, "planton apply"+flags, "--backend-type local --backend-key infra/note/terraform.tfstate")
	u.ok("planton plan -f own.yaml --module-dir infra/note --backend-type local "+
		"--backend-key infra/note/terraform.tfstate -- -var-file author.tfvars", "No changes")
}
