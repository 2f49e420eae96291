//go:build unix

package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"

	pulumiworkspace "github.com/pulumi/pulumi/sdk/v3/go/common/workspace"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/tests3"
)

const workspaces = ".project-planton/pulumi/workspaces/*/*/*/"

func TestTheLifeOfAStack(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.install("pulumi")
	u.release("v1.0.0")
	u.serve()
	u.set("PLANTON_MODULE_VERSION=v1.0.0", "IAC_INPUT_YAML=inherited")
	u.write("creds.yaml", "account: 0123")

	u.exits(1, "planton destroy -f site.yaml", "cannot open the stack")
	u.ok("planton plan -f site.yaml", "Created the stack", "3 to create")
	config := u.glob(workspaces + "Pulumi.dev.yaml")[0]
	salt := string(tk.Must(os.ReadFile(config)))
	u.ok("planton pulumi up -f site.yaml --kubernetes-provider-config creds.yaml --kube-context ctx --diff -- "+
		"--message hello", "3 created")
	tk.Contains(t, u.read("site/site.json"), `"title": "Hello from planton"`, `"version": "1.10"`, `"account": "0123"`,
		`"kubeContext": "ctx"`)
	u.ok("planton outputs -f site.yaml --json", `"title": "Hello from planton"`)
	tk.Equal(t, "input files left", len(u.glob(workspaces+"stack-input.yaml")), 0)
	tk.Equal(t, "the salt", string(tk.Must(os.ReadFile(config))), salt)
	project := tk.Must(pulumiworkspace.LoadProject(u.glob(workspaces + "Pulumi.yaml")[0]))
	tk.Equal(t, "the project", fmt.Sprint(project.Name, " ", project.Runtime.Options()["binary"]),
		"demo "+u.glob(".project-planton/pulumi/binaries/*/*/*_" + runtime.GOARCH)[0])

	var runs sync.WaitGroup
	for _, title := range []string{"one", "two"} {
		runs.Go(func() {
			tk.Equal(t, "a run beside another", u.command("planton apply -f site.yaml --set spec.title="+title).Run(),
				nil)
		})
	}
	runs.Wait()
	tk.OK(t, os.Remove(u.path("site/index.txt")))
	u.ok("planton refresh -f site.yaml", "1 deleted")
	failed := u.command("planton apply -f site.yaml --set spec.directory=/dev/null/x")
	if out, _ := failed.CombinedOutput(); failed.ProcessState.ExitCode() <= 0 ||
		bytes.Contains(out, []byte("planton: ")) {
		t.Errorf("Pulumi's failure did not pass through:\n%s", out)
	}
	u.ok("planton delete -f site.yaml", "deleted")
	tk.Equal(t, "files left", len(u.glob("site/*")), 0)
	u.ok("planton pulumi rm -f site.yaml")
	u.exits(66, "planton refresh -f site.yaml", "there is no stack")
}

func TestStateInS3AndAnInterrupt(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.install("pulumi")
	u.release("v1.0.0")
	endpoint := tests3.MinIO(t)
	u.set("PLANTON_MODULE_VERSION=v1.0.0", "PLANTON_BACKEND_URL=s3://"+tests3.Bucket+
		"?s3ForcePathStyle=true&disableSSL=true&endpoint="+strings.TrimPrefix(endpoint, "http://"))
	u.serve()
	// The provider blocks on writing to a pipe, so the run is sure to be under way.
	tk.OK(t, errors.Join(os.Mkdir(u.path("site"), 0o755), syscall.Mkfifo(u.path("site/index.txt"), 0o600)))
	cmd, output := u.command("planton apply -f site.yaml"), &tk.Log{}
	cmd.Stdout, cmd.Stderr = output, output
	tk.OK(t, cmd.Start())
	tk.Eventually(t, "the run is under way", func() bool {
		return strings.Contains(output.String(), "index.txt creating")
	})
	u.ok("planton cache prune --all", "in use")
	tk.OK(t, syscall.Kill(-cmd.Process.Pid, syscall.SIGINT))
	tk.Eventually(t, "Pulumi hears of it", func() bool { return strings.Contains(output.String(), "cancelling") })
	defer tk.Must(os.OpenFile(u.path("site/index.txt"), os.O_RDWR, 0)).Close()
	_ = cmd.Wait()
	tk.Lacks(t, output.String(), "received; terminating")
	tk.Equal(t, "input files left", len(u.glob(workspaces+"stack-input.yaml")), 0)

	tk.OK(t, os.Remove(u.path("site/index.txt")))
	u.ok("planton apply -f site.yaml")
	elsewhere := u.another()
	elsewhere.install("pulumi")
	// The same state, with the bucket from the repository and the store from the machine.
	u.write("planton.yaml", "backend-url: s3://"+tests3.Bucket)
	elsewhere.set("PLANTON_BACKEND_URL=", "PULUMI_BACKEND_URL=", "PLANTON_BACKEND_ENDPOINT="+endpoint)
	elsewhere.ok("planton plan -f "+u.path("site.yaml")+" -- --expect-no-changes", "3 unchanged")
}

func TestSourceMode(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.install("pulumi", "git", "go")
	u.release("v1.0.0")
	u.set("GOCACHE="+strings.TrimSpace(string(tk.Must(exec.Command("go", "env", "GOCACHE").Output()))), "GOPROXY=off",
		"GOTOOLCHAIN=local",
		"GOMODCACHE="+strings.TrimSpace(string(tk.Must(exec.Command("go", "env", "GOMODCACHE").Output()))),
		"GOTELEMETRY=off")
	u.write(".config/go/telemetry/mode", "off")
	const module = "catalog/local/localsite/iac/pulumi"
	tk.OK(t, errors.Join(os.CopyFS(u.path("repo", module), os.DirFS("../examples/localsite")),
		os.CopyFS(u.path("repo/examples/api"), os.DirFS("../examples/api"))))
	for _, name := range []string{"go.mod", "go.sum"} {
		u.write("repo/"+name, string(tk.Must(os.ReadFile("../"+name))))
	}
	for _, line := range []string{"init -q", "add .",
		"-c user.name=test -c user.email=test@example.com commit -qm first", "tag v2.0.0"} {
		u.ok("git -C repo " + line)
	}
	u.serve("--config",
		u.write("mirror.yaml", "sources: [{name: plantonhq/planton, git: 'file://"+u.path("repo")+"'}]"))

	u.ok("planton apply -f site.yaml --module-dir repo/"+module, "3 created")
	tk.Equal(t, "changes to the module", u.ok("git -C repo status --porcelain --ignored"), "")
	u.exits(66, "planton plan -f site.yaml --module-version v2.0.0", "--source-fallback")
	u.ok("planton plan -f site.yaml --module-version v2.0.0 --source-fallback", "Building localsite", "3 unchanged")
	tk.OK(t, os.RemoveAll(u.path("repo")))
	u.ok("planton validate -f site.yaml --module-version v2.0.0 --source-fallback", "valid")
	u.downloads.PublishComponent("v3.0.0", "localsite", []byte("not gzip"))
	tk.Lacks(t, u.exits(65, "planton plan -f site.yaml --module-version v3.0.0 --source-fallback"), "source")

	u.otherRuntime("other")
	u.write("other/Pulumi.yaml", u.read("other/Pulumi.yaml")+"backend: {url: 'file://../own-state'}\n")
	u.write("other/Pulumi.dev.yaml", "config: {'other:country': &c NO, 'other:again': *c}")
	u.set("PULUMI_BACKEND_URL=")
	u.ok("planton apply --module-dir other -f "+u.write("o.yaml",
		"kind: LocalSite\nspec: {directory: "+u.path("o")+"}")+" --stack dev", "passes through", "2 created")
	tk.Equal(t, "files in the module", len(u.glob("other/*")), 3)
	tk.Equal(t, "state in the module's own backend", len(u.glob("own-state/.pulumi/stacks/other/dev.json")), 1)
	tk.Contains(t,
		string(tk.Must(os.ReadFile(u.glob(".project-planton/pulumi/workspaces/*/other/*/Pulumi.dev.yaml")[0]))),
		"'other:again': NO", "encryptionsalt")
}

// otherRuntime makes a Pulumi project that is not a Go one.
func (u *user) otherRuntime(dir string) {
	u.write(dir+"/Pulumi.yaml", "name: other\nruntime: example\n")
	tk.OK(u, errors.Join(os.Symlink(tk.Build(u, "examples/localsite", "v1.0.0"), u.path(dir, "program")),
		os.Symlink(tk.Build(u, "internal/test/testkit/language", ""), filepath.Join(u.bin, "pulumi-language-example"))))
}
