//go:build unix

package e2e

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
)

// newDeployer returns a user who can deploy site.yaml, and whose Pulumi cannot reach a public host.
func newDeployer(t *testing.T) *user {
	u := newUser(t)
	u.install("pulumi")
	u.release("v1.0.0")
	u.set("PLANTON_MODULE_VERSION=v1.0.0", "HTTPS_PROXY="+answeringProxy(t, http.StatusForbidden))
	return u
}

func answeringProxy(t *testing.T, status int) string {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
	}))
	t.Cleanup(proxy.Close)
	return proxy.URL
}

// wrapPulumi makes the user's pulumi run a line of shell first.
func (u *user) wrapPulumi(line string) {
	path := filepath.Join(u.bin, "pulumi")
	tk.OK(u, os.Remove(path))
	script := "#!/bin/sh\n" + line + "\nexec " + tk.Need(u, "pulumi") + ` "$@"` + "\n"
	tk.WriteFile(u, path, script)
	tk.OK(u, os.Chmod(path, 0o755))
}

// unshare runs the user's commands in namespaces of their own.
func (u *user) unshare(args ...string) {
	u.prefix = append([]string{tk.Need(u, "unshare")}, args...)
	out, err := exec.Command(u.prefix[0], append(args, tk.Need(u, "true"))...).CombinedOutput()
	if err != nil {
		tk.Skip(u, "namespaces are not available: "+string(out))
	}
}

// mountNoexec gives each of the user's commands an empty folder in which nothing may run.
func (u *user) mountNoexec(name string) {
	tk.OK(u, os.MkdirAll(u.path(name), 0o755))
	script := tk.Need(u, "mount") + ` -t tmpfs -o noexec tmpfs "$0" && exec "$@"`
	u.unshare("--map-root-user", "--mount", "/bin/sh", "-c", script, u.path(name))
}

func TestEnvPassesOnAPrivateCA(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		tk.Skip(t, "Pulumi trusts SSL_CERT_FILE only on Linux")
	}
	u := newDeployer(t)
	plugin := pulumidist.Plugin{Kind: "resource", Name: "random", Version: "4.1.0"}
	u.hub.PutPlugin(plugin, fakehub.PluginArchive(plugin, tk.Data(1, 1000)))
	u.certify("server")
	u.certify("earlier")
	u.serve("--tls-cert=server.pem", "--tls-key=server.key")
	u.set("PLANTON_MIRROR="+strings.Replace(u.mirror, "http:", "https:", 1), "SSL_CERT_FILE="+u.path("earlier.pem"))

	printed := u.ok("planton env --shell github --ca-file server.pem")
	u.set(strings.Fields(printed)...)
	u.ok("pulumi plugin install resource random 4.1.0")
	_, bundle, _ := strings.Cut(strings.TrimSpace(printed), "SSL_CERT_FILE=")
	tk.Contains(t, string(tk.Must(os.ReadFile(bundle))), u.read("earlier.pem"))
	tk.Equal(t, "a second time", u.ok("planton env --shell github --ca-file server.pem"), printed)
}

func TestARunPassesOnAPrivateCA(t *testing.T) {
	t.Parallel()
	u := newDeployer(t)
	u.certify("own")
	u.wrapPulumi(`echo "$SSL_CERT_FILE" > ` + u.path("seen"))
	u.ok("planton init -f site.yaml --ca-file own.pem")
	bundle, err := os.ReadFile(strings.TrimSpace(u.read("seen")))
	tk.OK(t, err)
	tk.Contains(t, string(bundle), u.read("own.pem"))
}

func TestANoexecHomeIsNamed(t *testing.T) {
	t.Parallel()
	for folder, variable := range map[string]string{".project-planton": "PLANTON_HOME", ".pulumi": "PULUMI_HOME"} {
		t.Run(variable, func(t *testing.T) {
			u := newDeployer(t)
			u.serve()
			u.mountNoexec(folder)
			out, _ := u.command("planton plan -f site.yaml").CombinedOutput()
			tk.Contains(t, string(out), "mounted noexec", "set "+variable)
			u.exits(1, "planton doctor", "mounted noexec", "set "+variable)
		})
	}
}

func TestAUidWithNoPasswdEntryGetsAUserName(t *testing.T) {
	t.Parallel()
	u := newDeployer(t)
	u.wrapPulumi(`echo "$USER" > ` + u.path("seen"))
	u.set("USER=")
	u.unshare("--map-user=54321")
	_ = u.command("planton init -f site.yaml").Run() // a Pulumi that is built with cgo fails all the same
	tk.Equal(t, "Pulumi's USER", u.read("seen"), "54321\n")
}

func TestAUidThatPulumiCannotLookUpIsNamed(t *testing.T) {
	t.Parallel()
	u := newDeployer(t)
	u.wrapPulumi(`[ "$1" = version ] || { echo "error: user: unknown userid 54321" >&2; exit 1; }`)
	u.unshare("--map-user=54321")
	u.exits(1, "planton plan -f site.yaml", "/etc/passwd", "--pulumi-version")
	tk.Lacks(u, u.exits(1, "planton doctor", "/etc/passwd", "--pulumi-version"), "pulumi login")
}

func TestAHomeThatCannotBeWrittenIsNamed(t *testing.T) {
	t.Parallel()
	u := newDeployer(t)
	tk.OK(t, os.Mkdir(u.path("closed"), 0o555))
	u.unshare("--map-user=54321")
	u.exits(1, "planton fetch localsite --home closed/home", "set PLANTON_HOME")
	u.set("PULUMI_HOME=" + u.path("closed/pulumi"))
	u.exits(1, "planton doctor", "set PULUMI_HOME")
}

func TestPluginsComeFromTheGitHubThatIsSet(t *testing.T) {
	t.Parallel()
	newDeployer(t).ok("planton plan -f site.yaml", "3 to create")
}

func TestPluginsComeFromASourceOfOnesOwn(t *testing.T) {
	t.Parallel()
	u := newDeployer(t)
	u.set("PLANTON_GITHUB_URL=")
	origin := u.hub.URL + "/pulumi/pulumi-files/releases/download/{tag}/{asset}"
	u.write(".project-planton/planton.yaml", "sources: [{name: pulumi/pulumi-files, origins: ['"+origin+"']}]")
	u.ok("planton plan -f site.yaml", "3 to create")
}

const encryptedLogin = `{"$pulumiSecureStore": 1, "backend": "none", "algo": "aes-256-gcm", "nonce": "", "data": ""}`

func TestAnEncryptedLoginIsSeen(t *testing.T) {
	t.Parallel()
	u := newDeployer(t)
	u.set("PULUMI_BACKEND_URL=")
	u.write(".pulumi/credentials.json", encryptedLogin)
	// There is no keyring here, so Pulumi is shown what it would decrypt.
	u.write("decrypted/credentials.json", `{"current": "file://`+u.path("decrypted")+`"}`)
	u.wrapPulumi("export PULUMI_CREDENTIALS_PATH=" + u.path("decrypted"))
	u.ok("planton init -f site.yaml", "Created the stack", "file://"+u.path("decrypted"))
	u.ok("planton doctor", "file://"+u.path("decrypted"))
}

func TestALoginThatCannotBeDecryptedIsNamed(t *testing.T) {
	t.Parallel()
	u := newDeployer(t)
	u.set("PULUMI_BACKEND_URL=")
	u.write(".pulumi/credentials.json", encryptedLogin)
	u.exits(2, "planton init -f site.yaml", "encrypted", "PULUMI_BACKEND_URL")
}

func TestSIGTERMInAnApplyExits130(t *testing.T) {
	t.Parallel()
	u := newDeployer(t)
	u.serve()
	// The provider blocks on writing to a pipe, so the run is sure to be under way.
	tk.OK(t, errors.Join(os.Mkdir(u.path("site"), 0o755), syscall.Mkfifo(u.path("site/index.txt"), 0o600)))
	cmd, output := u.command("planton apply -f site.yaml"), &tk.Log{}
	cmd.Stdout, cmd.Stderr = output, output
	tk.OK(t, cmd.Start())
	tk.Eventually(t, "it is under way", func() bool { return strings.Contains(output.String(), "index.txt creating") })
	tk.OK(t, cmd.Process.Signal(syscall.SIGTERM))
	tk.Eventually(t, "Pulumi hears of it", func() bool { return strings.Contains(output.String(), "cancelling") })
	defer tk.Must(os.OpenFile(u.path("site/index.txt"), os.O_RDWR, 0)).Close()
	_ = cmd.Wait()
	tk.Equal(t, "the exit code", cmd.ProcessState.ExitCode(), 130)
}

func TestPathsForPulumiMeanTheCurrentFolder(t *testing.T) {
	t.Parallel()
	u := newDeployer(t)
	u.serve()
	u.set("PULUMI_EXPERIMENTAL=true")
	u.ok("planton plan -f site.yaml -- --save-plan plan.json --import-file=import.json")
	tk.Equal(t, "files in the current folder", len(u.glob("*.json")), 2)
	u.ok("planton apply -f site.yaml -- --plan plan.json", "3 created")
}

// Pulumi asks its registry about each resource plugin that is not on its built-in lists, unless it is given a server.
func TestStockPulumiInstallsAnUnlistedPluginGivenItsServer(t *testing.T) {
	t.Parallel()
	u := newDeployer(t)
	u.serve("--require-token")
	u.set("PLANTON_TOKEN="+adminToken, "PULUMI_BACKEND_URL=file://"+u.home)
	u.set(strings.Fields(u.ok("planton env --shell github --with-token"))...)
	out, _ := u.command("pulumi plugin install resource files 1.0.0").CombinedOutput()
	tk.Contains(t, string(out), "package files@1.0.0 not found")
	u.ok("pulumi plugin install resource files 1.0.0 --server github://api.github.com/pulumi")
	u.ok("planton env --help", "--server github://api.github.com/OWNER")
}
