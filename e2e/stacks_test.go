//go:build unix

package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/tests3"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// Each step is on a machine with an empty home and no manifest.
func TestStatesOutliveTheirManifests(t *testing.T) {
	t.Parallel()
	u := newTofuUser(t)
	u.write("module.yaml", strings.Replace(u.read("site.yaml"), u.path("site"), u.path("pages"), 1))
	u.release("v1.0.0")
	u.write("site.yaml", strings.Replace(u.read("site.yaml"), "pulumi.planton.dev/stack.fqdn", "note", 1))
	u.install("pulumi")
	store := tests3.MinIO(t)
	u.serve(u.examplePlugins())
	backend := "s3://" + tests3.Bucket + "/top?s3ForcePathStyle=true&endpoint=" + store
	u.set("PLANTON_BACKEND_URL=" + backend)
	u.ok("planton apply -f site.yaml --set spec.password=correct-horse")
	u.ok("planton apply -f module.yaml", "1 added")
	const stack, state = "organization/localsite/default.hello", "default/localsite/hello.tfstate"
	fresh := func() *user {
		other := u.another()
		other.install("pulumi", "tofu")
		return other
	}

	tests3.Put(t, store, "top/.pulumi/locks/"+stack+"/1.json", []byte(`{"pid": 1}`))
	tests3.Put(t, store, "top/"+state+".tflock", []byte(`{"ID": "the-lock", "Who": "another job"}`))
	tests3.Put(t, store, "top/a b+c%41é.tfstate", []byte(`{"version": 4}`))
	listed := u.another().stdout("planton stacks")
	rows := []string{stack + ` +pulumi +[1-9] +20\S+ +yes`, state + ` +tofu +1 +20\S+ +yes`, `a b\+c%41é.* 0 `}
	for _, row := range rows {
		tk.Equal(t, "rows like "+row, len(regexp.MustCompile(row).FindAllString(listed, -1)), 1)
	}
	fresh().ok("planton unlock --stack " + stack)
	fresh().exits(1, "planton unlock other-lock --stack "+state)
	fresh().ok("planton unlock --stack "+state, "which another job took")
	u.ok("planton unlock -f module.yaml", "is not locked")
	tk.Lacks(t, u.stdout("planton stacks"), "yes")
	// A parameter that planton does not know leaves the list to Pulumi.
	u.exits(2, "planton stacks --backend-url "+backend+"&dualstack=false", "dualstack", "--provisioner pulumi")
	u.ok("planton stacks --provisioner pulumi --backend-url "+backend+"&dualstack=false", stack)

	for _, name := range []string{stack, state} {
		outputs := fresh().outputs("--stack " + name)
		tk.Equal(t, "the title", outputs["title"], "Hello from planton")
		tk.Equal(t, "the sensitive output", outputs["edit_key"], "[secret]")
		tk.Lacks(t, fresh().ok("planton outputs --show-secrets --stack "+name, "edit_key"), "[secret]")
		fresh().exits(66, "planton destroy --stack x"+name, "the nearest: "+name)
	}
	u.releasePulumi()
	u.hub.PutTofuProgram(tofudist.UsualCLI, tk.Need(t, "tofu"))
	u.ok("planton lock -f site.yaml -f module.yaml")
	fresh().exits(77, "planton destroy --stack "+stack, "the delete hook farewell", "--force")
	locked := " --locked --lock-file " + u.path("planton.lock")
	fresh().ok("planton destroy --force --stack "+stack+locked, "hooks are skipped", "deleted")
	fresh().ok("planton destroy --backend-key "+state+locked+" --json", "1 destroyed", `"delete"`)
	tk.Equal(t, "pages", fmt.Sprint(u.glob("site/*"), u.glob("pages/*")), "[] []")
	tk.Equal(t, "empty states", strings.Count(u.stdout("planton stacks --json"), `"resources":0`), 3)
	u.ok("planton pulumi delete --stack " + stack)
	tk.Lacks(t, u.stdout("planton stacks"), stack)

	u.set("AWS_SECRET_ACCESS_KEY=wrong")
	u.exits(77, "planton stacks", "SignatureDoesNotMatch")
}

// Upstream's CLI does not mark in the state what only the schema calls sensitive.
func TestOutputsOfAnUnknownKindAreNotShown(t *testing.T) {
	t.Parallel()
	u := newTofuUser(t)
	u.set("PLANTON_BACKEND_URL=file://./state")
	const format = `{"version": 4, "lineage": "a", "serial": 1, "terraform_version": "1.6.0", "outputs": {
		"edit_key": {"value": "hunter2", "type": "string"}, %q: {"value": "plain", "type": "string"}}}`
	for _, key := range []string{"site", "team/site", "prod/localsite/site"} {
		u.write("state/"+key+".tfstate", fmt.Sprintf(format, "title"))
	}
	u.write("state/prod/localsite/other.tfstate", fmt.Sprintf(format, "undeclared"))
	printed := u.ok("planton outputs --stack prod/localsite/site.tfstate", "plain") +
		u.exits(2, "planton outputs --stack site.tfstate", "--kind KIND", "--show-secrets") +
		u.exits(2, "planton outputs --stack team/site.tfstate", "--kind KIND") +
		u.exits(2, "planton outputs --stack prod/localsite/other.tfstate", "no output undeclared") +
		u.exits(66, "planton outputs --stack site.tfstate --kind LocalSight") +
		u.ok("planton outputs --stack site.tfstate --kind LocalSite", "plain")
	tk.Lacks(t, printed, "hunter2")
	tk.Equal(t, "one output", u.stdout("planton outputs --stack site.tfstate --kind none -- edit_key"), "hunter2\n")
}

func TestADestroyFromStateKeepsToItsCluster(t *testing.T) {
	t.Parallel()
	u := newTofuUser(t)
	u.releaseModule("v1.0.0", map[string][]byte{"main.tf": []byte(namespaceModule)})
	u.releaseProviders("kubernetes")
	u.kubeAPIServer()
	u.set("PLANTON_BACKEND_URL=file://" + u.path("state"))
	u.ok("planton apply -f site.yaml", "1 added")
	const key = "default/localsite/hello.tfstate"

	// This machine remembers the cluster, and another does not.
	misled := *u
	elsewhere := strings.Replace(u.read("kubeconfig"), "127.0.0.1", "127.0.0.2", 1)
	misled.env = append(slices.Clone(u.env), "KUBECONFIG="+u.write("elsewhere", elsewhere))
	misled.exits(77, "planton destroy --stack "+key, "last applied")
	fresh := u.another()
	fresh.install("tofu")
	fresh.exits(77, "planton destroy --stack "+key, "does not say which Kubernetes cluster", "--kube-context")

	// To a state from another cluster, this one lacks the namespace.
	foreign := strings.ReplaceAll(u.read("state/"+key), `"hello"`, `"foreign"`)
	u.write("state/foreign.tfstate", foreign)
	fresh.exits(77, "planton destroy --kube-context c --stack foreign.tfstate", "finds none of its resources")
	tk.Equal(t, "the state", u.read("state/foreign.tfstate"), foreign)
	fresh.ok("planton destroy --kube-context c --stack foreign.tfstate --force")
	tk.Lacks(t, u.read("state/foreign.tfstate"), "foreign")
}
