//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

// newSetUser has the example kind for both engines, and an empty folder env.
func newSetUser(t *testing.T) *user {
	u := newTofuUser(t)
	u.release("v1.0.0")
	u.install("pulumi")
	u.set("PLANTON_BACKEND_URL=file://" + u.path("state"))
	return u
}

// member writes env/NAME.yaml, which deploys into out/NAME. spec has further fields, in flow style.
func (u *user) member(name, tool, spec string) {
	const format = `apiVersion: example.planton.dev/v1alpha1
kind: LocalSite
metadata: {name: %s, env: dev, annotations: {planton.dev/provisioner: %s}}
spec: {directory: %q, pages: [{name: index}], %s}
`
	u.write("env/"+name+".yaml", fmt.Sprintf(format, name, tool, u.path("out", name), spec))
}

func ownedBy(name, path string) string {
	return fmt.Sprintf("owner: {valueFrom: {kind: LocalSite, name: %s, fieldPath: %s}}", name, path)
}

// statuses runs a line with --json, and returns NAME=STATUS for each resource, and the log.
func (u *user) statuses(code int, line string) (statuses, log string) {
	u.Helper()
	var stderr strings.Builder
	cmd := u.command(line + " --json")
	cmd.Stderr = &stderr
	printed, _ := cmd.Output()
	var summary struct {
		Resources []struct{ Name, Status string }
	}
	if cmd.ProcessState.ExitCode() != code || json.Unmarshal(printed, &summary) != nil {
		u.Fatalf("%s: exit code %d, want %d\n%s\n%s", line, cmd.ProcessState.ExitCode(), code, printed, &stderr)
	}
	var all []string
	for _, resource := range summary.Resources {
		all = append(all, resource.Name+"="+resource.Status)
	}
	return strings.Join(all, " "), stderr.String() + string(printed)
}

func (u *user) expect(code int, line, want string, words ...string) (log string) {
	u.Helper()
	got, log := u.statuses(code, line)
	if got != want {
		u.Fatalf("%s: got %s, want %s\n%s", line, got, want, log)
	}
	tk.Contains(u, log, words...)
	return log
}

func TestASetsWholeLife(t *testing.T) {
	t.Parallel()
	u := newSetUser(t)
	u.set("SITE_PASSWORD=correct-horse")
	u.member("a-last", "pulumi", ownedBy("middle", "status.outputs.title"))
	u.member("first", "pulumi", "password: {fromEnv: SITE_PASSWORD}")
	u.member("middle", "tofu", "title: Middle, "+ownedBy("first", "status.outputs.editKey"))
	u.member("static", "tofu", ownedBy("first", "spec.title"))
	const plan = "planton plan -f env --detailed-exitcode"

	u.expect(2, plan, "first=changed middle=waiting a-last=waiting static=changed", "not known until that is applied")
	tk.Equal(t, "what a plan left in the backend", fmt.Sprint(u.glob("state")), "[]")

	log := u.expect(0, "planton apply -f env", "first=changed middle=changed a-last=changed static=changed")
	key := "key-" + verify.Bytes([]byte("correct-horse")).Digest.Hex()
	tk.Contains(t, u.read("out/middle/index.txt"), "Kept by "+key)
	tk.Contains(t, u.read("out/a-last/site.json"), `"owner": "Middle"`)
	tk.Contains(t, u.read("out/static/index.txt"), "Kept by Hello from planton")
	outputs := u.ok("planton outputs -f env --json", `"dev/LocalSite/middle":{`, `"edit_key":"[secret]"`)
	for _, secret := range []string{key, "correct-horse"} {
		tk.Lacks(t, log+outputs, secret)
		tk.Equal(t, "files with a secret", len(filesWith(t, u.path(".project-planton"), secret)), 0)
	}
	u.expect(0, plan, "first=unchanged middle=unchanged a-last=unchanged static=unchanged")

	u.member("middle", "tofu", "title: Moved, "+ownedBy("first", "status.outputs.edit_key"))
	u.expect(2, plan+" --only middle,a-last --markdown plan.md", "middle=changed a-last=waiting")
	tk.Contains(t, u.read("plan.md"), "dev/LocalSite/a-last")

	// One manifest finds the others in their states, whichever engine has them.
	u.ok("planton apply -f env/middle.yaml", "Reading dev/LocalSite/first, which is not in the set")
	tk.Lacks(t, u.ok("planton apply -f env/a-last.yaml"), key)
	tk.Contains(t, u.read("out/a-last/site.json"), `"owner": "Moved"`)

	u.exits(77, "planton destroy -f env --only middle", "dev/LocalSite/a-last is deployed, and needs")
	u.set("SITE_PASSWORD=")
	u.exits(2, "planton destroy -f env", "nothing was run", "SITE_PASSWORD is not set")
	u.set("SITE_PASSWORD=correct-horse")
	u.expect(0, "planton destroy -f env", "static=changed a-last=changed middle=changed first=changed")
	tk.Equal(t, "files left", len(u.glob("out/*/*")), 0)
	u.ok("planton destroy -f env", "not deployed")
	u.exits(2, "planton plan -f env/middle.yaml", "its state cannot be found", "there are no outputs at")
}

// stepModule runs the script that its title names, when it is created.
const stepModule = `variable "metadata" { type = object({ name = string }) }
variable "spec" { type = object({ title = string, owner = optional(object({ value = string })) }) }

resource "terraform_data" "step" {
  provisioner "local-exec" {
    interpreter = ["/bin/sh"]
    command     = var.spec.title
  }
}

output "title" { value = terraform_data.step.id }
output "directory" { value = "" }
`

func newStepUser(t *testing.T) *user {
	u := newTofuUser(t)
	u.releaseModule("v2.0.0", map[string][]byte{"main.tf": []byte(stepModule)})
	u.install("sleep")
	u.set("PLANTON_MODULE_VERSION=v2.0.0", "PLANTON_BACKEND_URL=file://"+u.path("state"))
	return u
}

// step writes a member that runs a script in the home folder.
func (u *user) step(name, script, spec string) {
	u.member(name, "tofu", fmt.Sprintf("title: %q, %s", u.write(name+".sh", "cd \"$HOME\"\n"+script), spec))
}

func TestAFailureSkipsOnlyItsDependantsAndTheNextRunCarriesOn(t *testing.T) {
	t.Parallel()
	u := newStepUser(t)
	u.step("a", "echo the cause; test -e mended", "")
	u.step("b", ":", ownedBy("a", "status.outputs.title"))
	u.step("c", ":", ownedBy("b", "spec.title"))
	// These two can only finish side by side.
	u.step("x", ": > x; until test -e y; do sleep 0.05; done", "")
	u.step("y", ": > y; until test -e x; do sleep 0.05; done", "")
	u.exits(66, "planton destroy -f env --only c", "none of the set has a state")
	u.exits(66, "planton apply -f env --only b", "dev/LocalSite/a has no outputs, or has not been applied",
		"nothing was run")

	u.expect(1, "planton apply -f env", "a=failed b=skipped c=skipped x=changed y=changed", "the cause", "1 of 5")
	u.write("mended", "")
	u.expect(0, "planton apply -f env", "a=changed b=changed c=changed x=unchanged y=unchanged")

	u.step("c", ":", ownedBy("b", "status.outputs.directory"))
	u.expect(66, "planton apply -f env --only b,c", "b=unchanged c=failed", "directory of dev/LocalSite/b has no value")
}

func TestAnInterruptStopsEveryToolOfASetSafely(t *testing.T) {
	t.Parallel()
	u := newStepUser(t)
	for _, name := range []string{"a", "b"} {
		u.step(name, ": > "+name+"; test -e quick || exec sleep 600", "")
	}
	u.step("c", ":", ownedBy("a", "status.outputs.title"))
	cmd := u.command("planton apply -f env --markdown summary.md")
	log := tk.Must(cmd.StdoutPipe())
	tk.OK(t, cmd.Start())
	tk.Eventually(t, "both have started", func() bool { return len(u.glob("[ab]")) == 2 })
	// As when a terminal closes on "| tee": the log's reader goes, and the whole group is hung up on, twice.
	tk.OK(t, log.Close())
	for range 2 {
		tk.OK(t, syscall.Kill(-cmd.Process.Pid, syscall.SIGHUP))
	}
	_ = cmd.Wait() // its code is checked
	tk.Equal(t, "the exit code", cmd.ProcessState.ExitCode(), 130)
	tk.Contains(t, u.read("summary.md"), "interrupted", "skipped")
	tk.Equal(t, "states that were saved", len(filesWith(t, u.path("state"), "tainted")), 2)

	u.write("quick", "")
	u.expect(0, "planton apply -f env", "a=changed b=changed c=changed")
}

// Upstream's CLI deploys a set with plain tofu, and by default keeps each state below the user's home.
func TestASetThatUpstreamDeployedShowsNoDiff(t *testing.T) {
	t.Parallel()
	u := newStepUser(t)
	u.set("PLANTON_BACKEND_URL=")
	script := u.write("a.sh", ":")
	const former = ".planton/setdeploy/default/localsite/my-site"
	u.write(former+"/main.tf", stepModule)
	u.write(former+"/terraform.tfvars", fmt.Sprintf("metadata = {name = \"My Site\"}\nspec = {title = %q}\n", script))
	u.ok("tofu -chdir=" + former + " apply -auto-approve")
	u.write("env/a.yaml", fmt.Sprintf("{apiVersion: example.planton.dev/v1alpha1, kind: LocalSite, "+
		"metadata: {name: My Site}, spec: {directory: /d, title: %q}}", script))

	u.expect(0, "planton plan -f env --detailed-exitcode", "My Site=unchanged")
	u.exits(77, "planton apply -f env --backend-url file://./state", "would pass over", former)
}
