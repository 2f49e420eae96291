//go:build unix

// Package e2e tests the two programs as their users run them, with the real Pulumi CLI.
package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/tests3"
	"github.com/planton-mirror/planton-mirror/internal/upstream/componentname"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
)

// user is a person at a machine with an empty home, and with no Go on PATH.
type user struct {
	*testing.T
	home, bin string
	mirror    string // the URL of the last one started
	env       []string
	// prefix runs commands inside a network namespace.
	prefix    []string
	hub       *fakehub.Hub
	downloads *fakehub.Downloads
	registry  *fakehub.Registry
}

const adminToken = "admin-secret"

func newUser(t *testing.T) *user {
	tk.Slow(t, "it runs the built programs")
	u := &user{T: t, home: t.TempDir(), bin: t.TempDir(), hub: fakehub.New(), downloads: fakehub.NewDownloads()}
	u.registry = fakehub.NewRegistry()
	t.Cleanup(u.registry.Close)
	t.Cleanup(u.hub.Close)
	t.Cleanup(u.downloads.Close)
	u.env = append(slices.Clone(tests3.Env), "HOME="+u.home, "PULUMI_HOME="+u.path(".pulumi"), "USER=test",
		"PATH="+u.bin,
		"PULUMI_CONFIG_PASSPHRASE=x", "PULUMI_BACKEND_URL=file://./state",
		"PLANTON_GITHUB_URL="+u.hub.URL, "PLANTON_MIRROR_GITHUB_URL="+u.hub.URL,
		"PLANTON_MIRROR_ADMIN_TOKEN="+adminToken,
		"PLANTON_REGISTRY_URL="+u.registry.URL, "PLANTON_MIRROR_REGISTRY_URL="+u.registry.URL,
		"PLANTON_DOWNLOADS_URL="+u.downloads.URL, "PLANTON_MIRROR_DOWNLOADS_URL="+u.downloads.URL)
	return u
}

// another returns a second machine with the same settings.
func (u *user) another() *user {
	other := *u
	other.home, other.bin = u.TempDir(), u.TempDir()
	other.env = append(slices.Clone(u.env), "HOME="+other.home, "PULUMI_HOME="+other.path(".pulumi"), "PATH="+other.bin)
	return &other
}

func (u *user) set(pairs ...string) { u.env = append(u.env, pairs...) }
func (u *user) path(elements ...string) string {
	return filepath.Join(append([]string{u.home}, elements...)...)
}
func (u *user) write(name, text string) string { return tk.WriteFile(u, u.path(name), text) }
func (u *user) read(name string) string        { return string(tk.Must(os.ReadFile(u.path(name)))) }
func (u *user) glob(pattern string) []string   { return tk.Must(filepath.Glob(u.path(pattern))) }

// install puts programs of this machine on the user's PATH.
func (u *user) install(programs ...string) {
	for _, program := range programs {
		tk.OK(u, os.Symlink(tk.Need(u, program), filepath.Join(u.bin, program)))
	}
}

// command splits a line at spaces, and adds the extra arguments as they are.
func (u *user) command(line string, extra ...string) *exec.Cmd {
	args := append(strings.Fields(line), extra...)
	if strings.HasPrefix(args[0], "planton") {
		args[0] = tk.Build(u, "cmd/"+args[0], "")
	} else {
		args[0] = tk.Need(u, args[0])
	}
	args = append(slices.Clone(u.prefix), args...)
	cmd := exec.Command(args[0], args[1:]...)
	// away from the developer's terminal
	cmd.Dir, cmd.Env, cmd.SysProcAttr = u.home, u.env, &syscall.SysProcAttr{Setsid: true}
	return cmd
}

// exits runs a line, expects an exit code, and returns all that it printed.
func (u *user) exits(code int, line string, words ...string) string {
	u.Helper()
	cmd := u.command(line)
	out, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != code {
		u.Fatalf("%s: exit code %d, want %d\n%s", line, cmd.ProcessState.ExitCode(), code, out)
	}
	tk.Contains(u, string(out), words...)
	return string(out)
}

func (u *user) ok(line string, words ...string) string {
	u.Helper()
	return u.exits(0, line, words...)
}

// serve starts a mirror and points the user at it.
func (u *user) serve(flags ...string) *exec.Cmd {
	address := tk.FreeAddress()
	cmd := u.command("planton-mirror serve --listen "+address+" --data-dir "+u.TempDir(), flags...)
	cmd.Stderr = &tk.Log{}
	tk.Start(u, cmd, address)
	u.mirror = "http://" + address
	u.set("PLANTON_MIRROR=" + u.mirror)
	return cmd
}

var packed sync.Map // key → func() []byte

func once(key string, pack func() []byte) []byte {
	fn, _ := packed.LoadOrStore(key, sync.OnceValue(pack))
	return fn.(func() []byte)()
}

// release offers the example component under a tag, and its provider.
func (u *user) release(tag string) artifact.Name {
	provider, component := tk.Build(u, "examples/files", ""), tk.Build(u, "examples/localsite", tag)
	u.hub.PutPlugin(fakehub.ExamplePlugin, once("provider", func() []byte {
		return fakehub.PluginArchive(fakehub.ExamplePlugin, tk.Must(os.ReadFile(provider)))
	}))
	u.writeSite()
	u.downloads.PublishComponent(tag, "localsite", once(tag, func() []byte {
		return fakehub.Gzip(tk.Must(os.ReadFile(component)))
	}))
	return tk.Must(componentname.Candidates(contract.CurrentSource, tag, "localsite", platform.Host()))[0]
}

// writeSite writes the example manifest.
func (u *user) writeSite() {
	u.write("site.yaml", strings.Replace(string(tk.Must(os.ReadFile("../examples/localsite.yaml"))),
		"/tmp/planton-site", u.path("site"), 1))
}

// releasePulumi offers the real CLI as its official archive.
func (u *user) releasePulumi() {
	pulumi := tk.Need(u, "pulumi")
	archive := once("pulumi", func() []byte {
		return fakehub.TarGz(map[string][]byte{
			"pulumi/pulumi": tk.Must(os.ReadFile(pulumi)), "pulumi/pulumi-language-other": []byte("a language host"),
		})
	})
	name, checksums, _ := pulumidist.CLINames("v3.277.0", platform.Host())
	u.hub.Put(name, archive)
	u.hub.Put(checksums, fmt.Appendf(nil, "%s  %s\n", verify.Bytes(archive).Digest.Hex(), name.Asset()))
}

// examplePlugins tells the mirror of the example's provider, which has no SDK module to give it away.
func (u *user) examplePlugins() string {
	return "--config=" + u.write("mirror.yaml",
		"sources:\n- name: plantonhq/planton\n"+
			"  plugins: [{module: github.com/planton-mirror/planton-mirror, name: files, version: 1.0.0}]\n")
}

// small offers a component that is only bytes.
func (u *user) small(tag, component string, content []byte) artifact.Name {
	return u.hub.PutComponent(tag, component, fakehub.Gzip(content))
}

// fetch runs planton fetch, checks the file, and returns its path and the notices.
func (u *user) fetch(args string, want []byte) (path, notices string) {
	u.Helper()
	out := u.ok("planton fetch --json " + args)
	var f struct {
		Path   string
		Digest artifact.Digest
	}
	tk.OK(u, json.Unmarshal([]byte(out[strings.Index(out, `{"path"`):]), &f))
	tk.Equal(u, "the file", tk.Must(verify.File(f.Path)), verify.Bytes(want))
	tk.Equal(u, "the digest", f.Digest, verify.Bytes(want).Digest)
	return f.Path, out
}

func flipByte(t testing.TB, path string, at int) {
	data := tk.Must(os.ReadFile(path))
	data[at] ^= 1
	tk.WriteFile(t, path, data)
}
