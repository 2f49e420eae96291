//go:build unix

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/tests3"
)

// changes runs a command on site.yaml, and checks its exit code, and its steps and changed outputs. It returns the log.
func (u *user) changes(code int, command, want string) string {
	u.Helper()
	var log bytes.Buffer
	operation, flags, _ := strings.Cut(command, " ")
	cmd := u.command("planton " + operation + " -f site.yaml --json " + flags)
	cmd.Stderr = &log
	printed, _ := cmd.Output()
	var summary struct {
		Resources []struct {
			Steps          []struct{ Action, Name string }
			ChangedOutputs []string
		}
	}
	if cmd.ProcessState.ExitCode() != code || json.Unmarshal(printed, &summary) != nil {
		u.Fatalf("%s: exit code %d, want %d and JSON\n%s%s", command, cmd.ProcessState.ExitCode(), code, &log, printed)
	}
	var words []string
	for _, step := range summary.Resources[0].Steps {
		words = append(words, step.Action+" "+step.Name)
	}
	slices.Sort(words)
	tk.Equal(u, command, strings.Join(append(words, summary.Resources[0].ChangedOutputs...), ", "), want)
	return log.String()
}

// unlock runs the command that a lock's message advises, on a machine that has no manifest and names no backend.
func (u *user) unlock(message, tool string) {
	u.Helper()
	advice := regexp.MustCompile(`(?m)^ +(planton unlock .*)$`).FindStringSubmatch(message)
	if advice == nil {
		u.Fatalf("no command is advised in:\n%s", message)
	}
	other := u.another()
	other.install(tool)
	other.set("PLANTON_BACKEND_URL=", "PULUMI_BACKEND_URL=")
	other.ok(strings.ReplaceAll(advice[1], `"`, ""))
}

func newPulumiUser(t *testing.T) *user {
	t.Parallel()
	u := newUser(t)
	u.install("pulumi")
	u.release("v1.0.0")
	u.set("PLANTON_MODULE_VERSION=v1.0.0")
	return u
}

func TestPulumiInAPipeline(t *testing.T) {
	u := newPulumiUser(t)
	store := tests3.MinIO(t)
	u.set("PLANTON_BACKEND_URL=s3://" + tests3.Bucket + "?s3ForcePathStyle=true&endpoint=" + store)
	u.write("site.yaml", u.read("site.yaml")+"  password: correct-horse\n")
	const everything = "create index.txt, create site.json, directory, edit_key, title"
	u.changes(2, "plan --detailed-exitcode --no-create-stack", everything)
	tk.Equal(t, "what a plan leaves", fmt.Sprint(tests3.Keys(t, store)), "[]")
	u.changes(0, "apply", everything)
	u.changes(2, "plan --detailed-exitcode --set spec.password=another-horse", "edit_key")

	u.write("site/index.txt", "defaced")
	tk.OK(t, os.Remove(u.path("site/site.json")))
	const drift = "create site.json, update index.txt"
	u.changes(2, "plan --detailed-exitcode --refresh --no-create-stack", drift)
	u.changes(0, "plan --detailed-exitcode", "") // so the state has not learned of it

	tests3.Put(t, store, ".pulumi/locks/organization/demo/dev/dead.json", []byte(`{"username": "another job"}`))
	message := u.exits(77, "planton apply -f site.yaml --lock-timeout 1ms", "another job", "still locked")
	tk.Lacks(t, message, "pulumi cancel")
	var log tk.Log
	waiting := u.command("planton apply -f site.yaml --refresh --lock-timeout 5m")
	waiting.Stdout, waiting.Stderr = &log, &log
	tk.OK(t, waiting.Start())
	t.Cleanup(func() { _ = waiting.Process.Kill() }) // it has ended, unless the test has failed
	tk.Eventually(t, "it waits", func() bool { return strings.Contains(log.String(), "waiting up to 5m") })
	u.unlock(message, "pulumi")
	tk.OK(t, waiting.Wait())
	tk.Lacks(t, log.String(), "error")
	tk.Contains(t, u.read("site/index.txt"), "no Go toolchain")

	u.changes(0, "destroy", "delete index.txt, delete site.json, directory, edit_key, title")
	tk.Equal(t, "files with the password", len(filesWith(t, u.path(".project-planton"), "correct-horse")), 0)
}

func TestOutputsThatAreSecretOrUnknownChangeOnlyWhenTheyDo(t *testing.T) {
	u := newPulumiUser(t)
	exporter := tk.Must(os.ReadFile(tk.Build(t, "internal/test/testkit/exporter", "")))
	u.downloads.PublishComponent("v2.0.0", "localsite", fakehub.Gzip(exporter))
	temporary := t.TempDir()
	u.set("PLANTON_MODULE_VERSION=v2.0.0", "EXPORTER_FILE="+u.path("file"), "EXPORTER_SECRET=first-secret")
	u.set("TMPDIR=" + temporary)
	u.changes(0, "apply", "create file, id, nested, token, unset, unset_secret")
	tk.Lacks(t, u.changes(0, "plan --detailed-exitcode", ""), "--plan", "first-secret")

	u.set("EXPORTER_SECRET=second-secret")
	tk.Lacks(t, u.changes(2, "plan --detailed-exitcode", "token"), "second-secret")
	u.changes(0, "apply", "token")
	tk.Equal(t, "what is left", fmt.Sprint(tk.Must(filepath.Glob(filepath.Join(temporary, "planton-*")))), "[]")
}

func TestAPlanCreatesNoStackInPulumiCloud(t *testing.T) {
	u := newPulumiUser(t).withoutPassphrase()
	cloud := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		tk.Equal(t, "the method for "+r.URL.Path, r.Method, http.MethodGet)
		if r.URL.Path != "/api/user" {
			w.WriteHeader(http.StatusNotFound)
			return
		}
		_, _ = io.WriteString(w, `{"githubLogin": "me"}`)
	}))
	t.Cleanup(cloud.Close)
	u.set("PULUMI_BACKEND_URL="+cloud.URL, "PULUMI_ACCESS_TOKEN=pul-test")
	u.changes(0, "plan --no-create-stack --stack acme/demo/dev", "create index.txt, create site.json, directory, title")
	tk.Equal(t, "stacks' files", len(u.glob(workspaces+"Pulumi.dev.yaml")), 0)
}

func TestTofuInAPipeline(t *testing.T) {
	t.Parallel()
	u := newTofuUser(t)
	const everything = `create page["index"], directory, edit_key, title`
	u.changes(2, "plan --detailed-exitcode --no-create-stack --backend-url file://./state", everything)
	tk.Equal(t, "folders for state", len(u.glob("state")), 0)

	store := tests3.MinIO(t)
	u.set("PLANTON_BACKEND_URL=s3://" + tests3.Bucket + "/states?endpoint=" + store)
	u.changes(0, "plan --no-create-stack -- -out saved.plan", everything)
	tk.Equal(t, "what a plan leaves", fmt.Sprint(tests3.Keys(t, store)), "[]")
	u.changes(0, "apply -- saved.plan", everything)
	u.changes(0, "plan --detailed-exitcode", "")
	u.changes(2, "plan --detailed-exitcode --set spec.password=another-horse", "edit_key")

	tk.OK(t, os.Remove(u.path("site/index.txt")))
	u.changes(2, "plan --detailed-exitcode --refresh", `create page["index"]`)
	u.changes(0, "refresh", `delete page["index"]`)

	tests3.Put(t, store, "states/default/localsite/hello.tfstate.tflock", []byte(`{"ID": "a-1", "Who": "another job"}`))
	u.unlock(u.exits(77, "planton apply -f site.yaml --lock-timeout 1ms", "another job", "still locked"), "tofu")

	u.write("site/blocked.txt/file", "")
	u.write("site.yaml", u.read("site.yaml")+"    - {name: blocked, body: a folder is in its place}\n")
	u.changes(1, "apply", `create page["index"]`)
}
